"""One turn being answered: its text as it streams in, and how it ends."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import kechat
from kechat_tui.bot import Bot
from kechat_tui.conversation import Conversation
from kechat_tui.plain import model_label

_SECONDS_BETWEEN_SAVES = 1.0


class ComparisonFailed(kechat.UserError):
    """The second model gave no reply. The message was sent, and the first reply stands."""


class Answering:
    def __init__(
        self,
        conversation: Conversation,
        key: str,
        earlier: kechat.ChatTurn | None,
        on_change: Callable[[], None],
    ) -> None:
        """`earlier` is the turn as it stood before it was edited or regenerated."""
        self.key = key
        self._conversation = conversation
        self._earlier = earlier
        self._on_change = on_change
        self._cancel = threading.Event()
        self._next_save = 0.0
        self._again = earlier is not None and earlier.text == self._turn.text

    @property
    def _turn(self) -> kechat.ChatTurn:
        return self._conversation.turn(self.key)

    async def run(self, bot: Bot) -> None:
        """If the first reply fails, the chat is as it was before."""
        state = self._turn.state
        try:
            response = await self._reply(bot, 0, state)
        except kechat.UserError:
            self._undo()
            raise
        # Only a model's reply is compared: a handler must not run twice.
        if response and response.generated and len(bot.agents) > 1:
            waiting = kechat.ChatReply(model=bot.agents[1].model)
            self._conversation.change(self.key, replies=(*self._turn.replies, waiting))
            self._on_change()
            try:
                await self._reply(bot, 1, state, response.route)
            except kechat.UserError as error:
                raise ComparisonFailed(f"{model_label(waiting.model)}: {error}") from error

    def stop(self) -> None:
        """Keep what has come so far, without waiting for the model to notice."""
        self._cancel.set()
        if self._again and not self._turn.reply.text:
            self._undo()
        else:
            self._save()

    async def _reply(
        self, bot: Bot, side: int, state: dict, route: str | None = None
    ) -> kechat.Response | None:
        def on_text(piece: str) -> None:
            loop.call_soon_threadsafe(self._append, side, piece)

        loop = asyncio.get_running_loop()
        messages = self._conversation.messages(self.key)
        try:
            response = await bot.reply(
                side,
                messages,
                self._cancel,
                state=state,
                on_text=on_text,
                vary=self._again,
                route=route,
            )
        except kechat.UserError:
            if not self._cancel.is_set():
                raise
            return None
        if response is None or self._cancel.is_set():
            return None
        reply = kechat.ChatReply(
            response.reply,
            finished=not response.cancelled,
            model=bot.agents[side].model if response.generated else None,
            route=response.route,
            notes=response.notes,
            timings=response.timings,
            truncated=response.truncated,
        )
        self._put(side, reply)
        if side == 0:
            analysis = response.analysis.as_json()
            self._conversation.change(self.key, save=False, state=response.state, analysis=analysis)
        self._save()
        return response

    def _append(self, side: int, piece: str) -> None:
        if self._cancel.is_set():
            return
        reply = self._turn.replies[side]
        self._put(side, replace(reply, text=reply.text + piece))
        if time.monotonic() >= self._next_save:
            self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES
            with suppress(kechat.UserError):  # the last save reports it
                self._save()
        self._on_change()

    def _put(self, side: int, reply: kechat.ChatReply) -> None:
        replies = self._turn.replies
        self._conversation.change(
            self.key, save=False, replies=(*replies[:side], reply, *replies[side + 1 :])
        )

    def _save(self) -> None:
        self._conversation.change(self.key, **vars(self._turn))

    def _undo(self) -> None:
        if self._earlier is None:
            self._conversation.remove(self.key)
        else:
            self._conversation.change(self.key, **vars(self._earlier))
