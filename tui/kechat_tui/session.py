"""What a user can do with a chat and its bot, apart from how it is drawn."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import kechat
from kechat_tui.answering import Answering
from kechat_tui.bot import Bot, T
from kechat_tui.conversation import Conversation


class Session:
    def __init__(
        self, chats: kechat.Chats, chat: kechat.Chat, bot: Bot, on_change: Callable[[], None]
    ) -> None:
        self.chats = chats
        self.bot = bot
        self.conversation = Conversation(chats, chat)
        self.answering: Answering | None = None
        self.lessons = 0  # definitions and examples that the agent has yet to save
        self._on_change = on_change
        self._guesses = 0
        self._analysing = False
        self._unanalysable: set[str] = set()

    @property
    def work(self) -> str:
        """What the user is waiting for, if anything."""
        under_way = {
            "Loading": self.bot.phase == "loading",
            "Learning": self.lessons,
            "Guessing": self._guesses,
            "Replying (Esc stops)": self.answering,
            "Analysing": self._analysing,
        }
        return next((work for work, on in under_way.items() if on), "")

    def close(self) -> None:
        with suppress(kechat.UserError):  # no screen is left to show it on
            self.stop()
        self.bot.close()

    def open(self, chat: kechat.Chat) -> bool:
        """Go to a saved or a new chat. Returns whether its bot is another, and so must load."""
        self.stop()
        was, self.conversation = self.conversation.chat, Conversation(self.chats, chat)
        return (was.bot, was.glossary, was.compare) != (chat.bot, chat.glossary, chat.compare)

    def start_new(self) -> None:
        self.open(replace(self.conversation.chat, id=None, title=""))

    async def send(self, text: str) -> None:
        self.require_idle()
        turn = kechat.ChatTurn(text)
        self.conversation.add(turn)
        await self._answer(turn, None)

    async def send_again(self, key: str, text: str) -> None:
        """Answer a turn afresh: its own text regenerates the reply, and any other replaces it."""
        self.require_idle()
        earlier = self.conversation.turn(key)
        turn = kechat.ChatTurn(text, key=key)
        if text == earlier.text:
            turn = replace(turn, taught=earlier.taught, guesses=earlier.guesses)
        # A regenerated reply stays in the file until its successor starts.
        self.conversation.change(key, save=text != earlier.text, **vars(turn))
        await self._answer(turn, earlier)

    def stop(self) -> bool:
        """Returns whether there was a reply to stop."""
        answering, self.answering = self.answering, None
        if answering:
            answering.stop()
        return answering is not None

    def require_idle(self) -> None:
        if self.answering:
            raise kechat.UserError("The bot is still replying. Esc stops it.")

    def is_answering(self, turn: kechat.ChatTurn) -> bool:
        return self.answering is not None and self.answering.key == turn.key

    def correct(self, key: str, text: str) -> None:
        """Later replies and exports go by the correction. The bot's own words are kept."""
        turn = self.conversation.turn(key)
        replies = list(turn.replies)
        as_it_was = turn.reply.finished and text == turn.reply.text
        replies[turn.kept] = replace(turn.reply, correction=None if as_it_was else text)
        self.conversation.change(key, replies=tuple(replies))

    async def define(self, term: str, definition: str) -> Path:
        """Returns the file that now has the term."""
        return await self._learn(lambda agent: agent.define(term, definition))

    async def teach(self, turn: kechat.ChatTurn, intent: str) -> None:
        conversation = self.conversation
        await self._learn(lambda agent: agent.teach(turn.text, intent))
        _note(conversation, turn, taught=intent)

    async def guess(self, turn: kechat.ChatTurn, term: str) -> None:
        conversation = self.conversation
        self._guesses += 1
        self._on_change()
        try:
            guess = await self.bot.ask(lambda agent: agent.guess(turn.text, term), turn.kept)
        finally:
            self._guesses -= 1
        guesses = conversation.turn(turn.key).guesses | {term: asdict(guess)}
        _note(conversation, turn, guesses=guesses)

    def can_analyse(self, turn: kechat.ChatTurn) -> bool:
        """Analysis waits for a moment when the models have nothing else to do."""
        busy = self.answering or self._analysing or self.lessons or self.bot.phase != "ready"
        return not (busy or turn.analysed or turn.key in self._unanalysable)

    async def analyse(self, turn: kechat.ChatTurn) -> None:
        """Fill in the parts that routing did not need. Those that it went by stay as they were."""
        conversation = self.conversation
        self._analysing = True
        self._on_change()
        try:
            fresh = await self.bot.analyse(conversation.messages(turn.key))
            index = conversation.index(turn.key)
            now = None if index is None else conversation.turns[index]
            if now and not self.is_answering(now):
                routed = {part: found for part, found in now.analysis.items() if found is not None}
                _note(conversation, turn, analysis=fresh.as_json() | routed, analysed=True)
        except kechat.UserError:
            self._unanalysable.add(turn.key)
            raise
        finally:
            self._analysing = False

    async def _answer(self, turn: kechat.ChatTurn, earlier: kechat.ChatTurn | None) -> None:
        before = self.conversation.before(turn.key)
        self.conversation.change(turn.key, save=False, state=before[-1].state if before else {})
        answering = Answering(self.conversation, turn.key, earlier, self._on_change)
        self.answering = answering
        self._on_change()
        try:
            await answering.run(self.bot)
        except asyncio.CancelledError:  # the client is closing
            self.close()
            raise
        finally:
            if self.answering is answering:
                self.answering = None

    async def _learn(self, lesson: Callable[[kechat.Agent], T]) -> T:
        self.lessons += 1
        self._on_change()
        try:
            return await self.bot.ask(lesson)
        finally:
            self.lessons -= 1


def _note(conversation: Conversation, turn: kechat.ChatTurn, **findings: Any) -> None:
    """Save what was found out about a message, unless it has been edited meanwhile."""
    index = conversation.index(turn.key)
    if index is not None and conversation.turns[index].text == turn.text:
        conversation.change(turn.key, **findings)
