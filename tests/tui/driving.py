"""Using the client as a person does: keys in, the screen's text out."""

import asyncio
import time
from contextlib import asynccontextmanager

from kechat_tui import ChatApp
from scripted import PATIENCE
from textual import events

import kechat


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        lines = self.app.screen._compositor.render_strips()
        return "\n".join(line.text for line in lines)

    @property
    def draft(self):
        return self.app.chat_screen.composer.text

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.pilot.pause()

    async def enter(self, text):
        await self.paste(text)
        await self.press("enter")

    async def say(self, text):
        """Send a message, and wait for the end of its reply."""
        await self.enter(text)
        await self.replied()

    async def replied(self):
        await self.until(lambda: not self.app.chat_screen.session.answering)
        await self.pilot.pause()

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def stops_seeing(self, text):
        await self.until(lambda: text not in self.screen)

    async def until(self, holds, patience=PATIENCE):
        deadline = time.monotonic() + patience
        while not holds():
            assert time.monotonic() < deadline, f"It did not happen:\n{self.screen}"
            await asyncio.sleep(0.01)


@asynccontextmanager
async def running(chats, *agents, chat=None, size=(80, 24), open_agents=None):
    chat = chat or kechat.Chat(
        agents[0].source, agents[0].name, compare=agents[1].model if agents[1:] else None
    )
    app = ChatApp(chats, chat, open_agents or (lambda chat: list(agents)))
    async with app.run_test(size=size) as pilot:
        await pilot.pause()
        yield User(pilot)


def saved(chats, agent, *texts):
    """A chat from an earlier day."""
    turns = [
        kechat.ChatTurn(text, (kechat.ChatReply(f"Re {text}.", finished=True, route="generate"),))
        for text in texts
    ]
    return chats.start(kechat.Chat(agent.source, agent.name), turns)
