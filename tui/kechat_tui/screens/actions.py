"""What each command does. It returns a notice for the user, or raises `UserError`."""

import asyncio
from textwrap import shorten
from typing import TYPE_CHECKING

import kechat
from kechat_tui.commands import COMMANDS, Command
from kechat_tui.plain import visible
from kechat_tui.screens import filing
from kechat_tui.screens.chats import ChatsScreen
from kechat_tui.screens.dialogs import Confirm, Pick
from kechat_tui.screens.help import HelpScreen
from kechat_tui.widgets.composer import Revision

if TYPE_CHECKING:
    from kechat_tui.screens.chat import ChatScreen

_HISTORY_LENGTH = 500


class Actions:
    def __init__(self, screen: "ChatScreen") -> None:
        self._screen, self._session, self._app = screen, screen.session, screen.app
        self._quitting = False

    async def run(self, command: Command, argument: str) -> str | None:
        act = getattr(self, f"_{command.name}")
        return await (act(argument.strip()) if command.argument else act())

    async def fill_history(self) -> None:
        bot = self._session.conversation.chat.bot
        self._screen.composer.remember(self._session.chats.user_texts(bot, _HISTORY_LENGTH))

    async def send(self, text: str) -> None:
        self._screen.transcript.follow()
        await self._session.send(text)

    async def revise(self, revision: Revision, text: str) -> str | None:
        if revision.of_reply:
            self._session.correct(revision.key, text)
            return "Corrected. Later replies and exports go by your words."
        await self._answer_again(self._session.conversation.turn(revision.key), text)
        return None

    async def escape(self) -> None:
        if not (self._session.stop() or self._screen.composer.end_revision()):
            self._screen.transcript.follow()
            self._screen.composer.focus()

    async def _retry(self) -> None:
        turn = self._last_turn()
        await self._answer_again(turn, turn.text)

    async def _edit(self) -> None:
        self._session.stop()
        turn = self._last_turn()
        self._screen.composer.revise(Revision(turn.key, of_reply=False), turn.text)

    async def _inspect(self) -> None:
        self._screen.inspector.display = not self._screen.inspector.display

    async def _copy(self) -> str:
        if not (text := self._chosen_turn().reply.content):
            raise kechat.UserError("That turn has no reply to copy.")
        self._app.copy_to_clipboard(visible(text))
        return "Copied the reply."

    async def _correct(self, text: str) -> str | None:
        turn = self._chosen_turn()
        revision = Revision(turn.key, of_reply=True)
        if text:
            return await self.revise(revision, text)
        self._screen.composer.revise(revision, turn.reply.content)
        return None

    async def _intent(self, name: str) -> str | None:
        turn = self._chosen_turn()
        if not (intents := await self._session.bot.ask(lambda agent: agent.intents)):
            raise kechat.UserError("This bot has no intents. They go under `intents` in its file.")
        scores = (turn.analysis.get("intent") or {}).get("scores", {})
        likeliest = sorted(intents, key=lambda intent: -scores.get(intent, 0))
        pick = Pick(f"The intent of “{shorten(turn.text, 44, placeholder='…')}”", likeliest)
        if not (intent := name or await self._app.push_screen_wait(pick)):
            return None
        await self._session.teach(turn, intent)
        again = self._session.conversation.index(turn.key) == len(self._turns) - 1
        return f"Learnt that as {intent}." + (" Ctrl+R answers it again." if again else "")

    async def _define(self, entry: str) -> str:
        # A colon with a space after it comes first, so that a term may hold one: `std::map`.
        term, _, definition = (
            part.strip() for part in entry.partition(": " if ": " in entry else ":")
        )
        if not (term and definition):
            raise kechat.UserError("Type it as /define TERM: TEXT, with a colon after the term.")
        file = await self._session.define(term, definition)
        return f"Defined {term} in {file.name}."

    async def _guess(self, term: str) -> None:
        turn = self._chosen_turn()
        if not term:
            if not turn.analysed and self._session.bot.phase == "ready":
                await self._session.analyse(turn)
            mentions = self._chosen_turn().analysis.get("mentions") or []
            if not (names := list(dict.fromkeys(name["text"] for name in mentions))):
                raise kechat.UserError("No name was found in that message. Type /guess TERM.")
            pick = Pick("The name to guess at", names)
            term = names[0] if len(names) == 1 else await self._app.push_screen_wait(pick) or ""
        if term:
            await self._session.guess(turn, term)
            self._screen.inspector.display = True

    async def _keep(self) -> None:
        turn = self._chosen_turn()
        if len(turn.replies) == 1:
            raise kechat.UserError("That turn has one reply. Start with --compare MODEL for two.")
        self._session.conversation.change(turn.key, kept=1 - turn.kept)

    async def _chats(self, words: str) -> None:
        session = self._session
        chat = await self._app.push_screen_wait(ChatsScreen(session.chats, words))
        was = session.conversation.chat
        session.conversation.read_details()
        if was.id is not None and session.conversation.chat.id is None:  # it has been deleted
            await self._new()
        if chat and not (chat.id == was.id and session.answering):
            another_bot = session.open(chat)
            self._show_other_chat()
            if another_bot:
                await self.fill_history()
                await self._reload()

    async def _new(self) -> None:
        self._session.start_new()
        self._show_other_chat()

    async def _rename(self, title: str) -> None:
        await filing.rename(self._app, self._session.chats, self._saved_chat(), title)
        self._session.conversation.read_details()

    async def _export(self, file: str) -> str:
        return await filing.export(self._app, self._session.chats, [self._saved_chat()], file)

    async def _reload(self) -> str:
        self._session.stop()
        self._screen.changed()
        await self._session.bot.change_to(self._session.conversation.chat)
        return "Loaded the bot again."

    async def _palette(self) -> None:
        names = {one.summary: name for name, one in COMMANDS.items() if name != "palette"}
        if summary := await self._app.push_screen_wait(Pick("Commands", list(names))):
            self._screen.action_command(names[summary])

    async def _help(self) -> None:
        self._app.push_screen(HelpScreen())

    async def _quit(self) -> None:
        if self._session.lessons and not self._quitting:
            self._quitting = True
            self._session.stop()
            self._screen.status.say("Quitting once your lesson is saved. Ctrl+Q quits without it.")
            while self._session.lessons:
                await asyncio.sleep(0.05)
        self._app.exit()

    async def _answer_again(self, turn: kechat.ChatTurn, text: str) -> None:
        confirm = Confirm("Answer again", "A new reply will replace your correction. Go on?")
        corrected = any(reply.correction is not None for reply in turn.replies)
        if not corrected or await self._app.push_screen_wait(confirm):
            self._session.stop()
            self._screen.transcript.follow()
            await self._session.send_again(turn.key, text)

    def _show_other_chat(self) -> None:
        self._screen.composer.end_revision()
        self._screen.transcript.follow()
        self._screen.composer.focus()

    @property
    def _turns(self) -> list[kechat.ChatTurn]:
        return self._session.conversation.turns

    def _last_turn(self) -> kechat.ChatTurn:
        if not self._turns:
            raise kechat.UserError("The chat is empty. Send a message first.")
        return self._turns[-1]

    def _chosen_turn(self) -> kechat.ChatTurn:
        last, chosen = self._last_turn(), self._screen.transcript.chosen
        turn = last if chosen is None or chosen >= len(self._turns) else self._turns[chosen]
        if self._session.is_answering(turn):
            self._session.require_idle()
        return turn

    def _saved_chat(self) -> kechat.Chat:
        self._last_turn()
        return self._session.conversation.chat
