"""The application: what holds on every screen."""

import os
import sys
from functools import partial
from typing import ClassVar

from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.screen import Screen

import kechat
from kechat_tui.bot import OpenAgents
from kechat_tui.clipboard import copy_to_desktop
from kechat_tui.plain import visible
from kechat_tui.screens.chat import ChatScreen
from kechat_tui.stray_output import ProgressStream


class ChatApp(App[None]):
    TITLE = "kechat"
    CSS_PATH = "kechat.tcss"
    ENABLE_COMMAND_PALETTE = False  # Textual's own crashes on a second quick Enter
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+q", "quit", "Quit", priority=True)]

    def __init__(
        self,
        chats: kechat.Chats,
        chat: kechat.Chat,
        open_agents: OpenAgents,
        agents: list[kechat.Agent] | None = None,
    ) -> None:
        """`open_agents` gives a chat's agent, and a second to compare. `agents` are `chat`'s."""
        super().__init__()
        self.chat_screen = ChatScreen(chats, chat, open_agents, agents)
        self.progress = ProgressStream(self.chat_screen.report_progress)
        self.animation_level = "none"
        if "TEXTUAL_THEME" not in os.environ:
            self.theme = "tokyo-night"

    def get_default_screen(self) -> Screen:
        return self.chat_screen

    def on_mount(self) -> None:
        sys.stderr = self.progress  # Textual puts the real one back when the app ends

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Paste):
            # Textual's inputs would pass a pasted escape code on to the terminal.
            event.text = visible(event.text.replace("\r\n", "\n").replace("\r", "\n"))
        await super().on_event(event)

    def copy_to_clipboard(self, text: str) -> None:
        super().copy_to_clipboard(text)
        if not self.is_headless:
            self.run_worker(partial(copy_to_desktop, text), thread=True)

    async def action_quit(self) -> None:
        self.chat_screen.action_command("quit")

    def action_help_quit(self) -> None:
        """Ctrl+C, when there is no selection to copy."""
        if self.screen is self.chat_screen:
            self.chat_screen.interrupt()
