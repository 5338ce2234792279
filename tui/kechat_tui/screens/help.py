"""The keys and commands."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from kechat_tui.commands import COMMANDS
from kechat_tui.screens.dialogs import Dialog

_KEY_CELLS = 29
_KEYS = {
    "Enter": "Send",
    "Ctrl+J, Shift+Enter": "New line",
    "Up, Down": "Go through what you sent before",
    "Esc": "Stop the reply, or leave an edit",
    "Ctrl+Up, Ctrl+Down, a click": "Choose a turn",
    "PageUp, PageDown": "Scroll",
    "Tab": "Complete a command, or move to the turns",
    "Ctrl+C": "Copy a selection; else stop, clear or quit",
}
_NOTE = (
    "Commands with a letter act on the chosen turn, which is the last unless you choose another. "
    "The letter is their key once Tab has moved to the turns."
)


class HelpScreen(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("f1,q", "answer")]

    def compose(self) -> ComposeResult:
        keys = [f"{key:<{_KEY_CELLS}}{meaning}" for key, meaning in _KEYS.items()]
        lines = [*keys, "", *(command.summary for command in COMMANDS.values())]
        rows = (Content(line).stylize("$text-primary", 0, _KEY_CELLS) for line in lines)
        with self.frame("Help", "Up, Down scroll · Esc closes"), VerticalScroll():
            yield Static(Content("\n").join(rows))
            yield Static(_NOTE, classes="hint")
