"""The keys and commands."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from kechat_tui.commands import COMMANDS
from kechat_tui.screens.dialogs import Dialog

_KEYS = {
    "Enter": "Send",
    "Ctrl+J, Shift+Enter": "New line",
    "Up, Down": "Go through what you sent before",
    "Esc": "Stop the reply, or leave an edit",
    "Ctrl+Up, Ctrl+Down, a click": "Choose a turn",
    "PageUp, PageDown": "Scroll",
    "Tab": "Complete a command, or move to the turns",
    "Ctrl+P": "Search the commands",
    "Ctrl+C": "Copy a selection; else stop, clear or quit",
}
_NOTE = (
    "Commands with a letter act on the chosen turn, which is the last unless you choose another. "
    "The letter is their key once Tab has moved to the turns."
)


class HelpScreen(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("f1,q", "answer")]

    def compose(self) -> ComposeResult:
        keys = [_row(key, meaning) for key, meaning in _KEYS.items()]
        commands = [
            _row(f"{command.usage:<20}{command.key.title() or command.letter}", command.title)
            for command in COMMANDS.values()
        ]
        with self.frame("Help", "Up, Down scroll · Esc closes"), VerticalScroll():
            yield Static(Content("\n").join([*keys, "", *commands]))
            yield Static(_NOTE, classes="hint")


def _row(keys: str, meaning: str) -> Content:
    return Content.assemble((f"{keys:<29}", "$text-primary"), meaning)
