"""A chat's agents, called on threads so that the screen never waits for a model."""

import asyncio
import gc
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, TypeVar

import kechat

T = TypeVar("T")
Messages = list[dict[str, str]]
OpenAgents = Callable[[kechat.Chat], list[kechat.Agent]]


class Bot:
    """Calls run in the order made, so a reply knows all that was taught before it.

    Only the inspector's analysis has a thread of its own. Any failure is a `UserError`.
    """

    def __init__(
        self,
        chat: kechat.Chat,
        agents: list[kechat.Agent] | None,
        open_agents: OpenAgents,
        on_progress: Callable[[str], None],
    ) -> None:
        self._chat, self.agents, self._loaded = chat, agents or [], False
        self._open_agents = open_agents
        self._on_progress = on_progress
        # Textual's own thread workers would make quitting wait for the model.
        self._main, self._aside = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.phase: Literal["loading", "ready", "failed"] = "loading"

    async def load(self) -> None:
        await self.ask(lambda agent: None)

    async def change_to(self, chat: kechat.Chat) -> None:
        """Open a chat's bot afresh, with its handlers, and load it."""

        def change() -> None:
            self._chat, self.agents, self._loaded = chat, [], False
            gc.collect()  # so that two bots' models are never in memory together
            self._ready()

        self.phase = "loading"
        await _call(self._main, change)

    async def reply(
        self, side: int, messages: Messages, cancel: threading.Event, **options: Any
    ) -> kechat.Response | None:
        """None if it was cancelled while it waited: no handler runs for such a message."""

        def reply() -> kechat.Response | None:
            agent = self._ready()[side]
            return None if cancel.is_set() else agent.reply(messages, cancel=cancel, **options)

        return await _call(self._main, reply)

    async def ask(self, question: Callable[[kechat.Agent], T], side: int = 0) -> T:
        """Put it to the second agent if `side` says so and there still is one."""
        return await _call(self._main, lambda: question(self._ready()[: side + 1][-1]))

    async def analyse(self, messages: Messages) -> kechat.Analysis:
        agents = self.agents
        return await _call(self._aside, lambda: agents[0].analyse(messages))

    def close(self) -> None:
        for thread in (self._main, self._aside):
            thread.shutdown(wait=False, cancel_futures=True)

    def _ready(self) -> list[kechat.Agent]:
        """After a failure, each call tries again with the files as they now are."""
        if not self._loaded:
            self.phase = "loading"
            try:
                self.agents = self.agents or self._open_agents(self._chat)
                self._on_progress("")
                for agent in self.agents:
                    agent.load(self._on_progress)
            except BaseException:
                self.phase, self.agents = "failed", []
                raise
            self._loaded, self.phase = True, "ready"
        return self.agents


async def _call(thread: ThreadPoolExecutor, job: Callable[[], T]) -> T:
    def guarded() -> T:
        try:
            return job()
        except kechat.UserError:
            raise
        except BaseException as error:  # a handler may raise anything, even SystemExit
            raise kechat.UserError(f"{type(error).__name__}: {error}".rstrip(": ")) from error

    return await asyncio.wrap_future(thread.submit(guarded))
