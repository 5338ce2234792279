"""Small questions. Each is dismissed with its answer, or with None on Esc."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from kechat_tui.plain import one_line, plain, visible
from kechat_tui.widgets.search_list import SearchList

T = TypeVar("T")


class Dialog(ModalScreen[T]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+c", "answer", "Back")]

    def action_answer(self, answer: T | None = None) -> None:
        if self.is_active:  # a second quick key finds it gone
            self.dismiss(answer)

    def frame(self, title: str, keys: str) -> Vertical:
        frame = Vertical(classes="frame")
        frame.border_title, frame.border_subtitle = one_line(title), plain(keys)
        return frame


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "answer(True)"), Binding("n", "answer")]

    def __init__(self, title: str, question: str) -> None:
        super().__init__()
        self._title, self._question = title, question

    def compose(self) -> ComposeResult:
        with self.frame(self._title, "Y yes · N no"):
            yield Static(plain(self._question))


class Prompt(Dialog[str]):
    def __init__(self, title: str, hint: str, value: str) -> None:
        super().__init__()
        self._title, self._hint, self._value = title, hint, value

    def compose(self) -> ComposeResult:
        with self.frame(self._title, "Enter confirms · Esc cancels"):
            yield Input(visible(self._value))
            yield Static(plain(self._hint), classes="hint")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.action_answer(event.value.strip())


class Pick(Dialog[str]):
    def __init__(self, title: str, choices: Sequence[str]) -> None:
        super().__init__()
        self._title, self._choices = title, choices
        self._shown: list[str] = []
        self._list = SearchList("Type to narrow the list")

    def compose(self) -> ComposeResult:
        with self.frame(self._title, "Enter picks · Esc cancels"):
            yield self._list

    def on_search_list_searched(self) -> None:
        words = self._list.words.casefold().split()
        self._shown = [c for c in self._choices if all(word in c.casefold() for word in words)]
        self._list.show(plain(choice.replace("\n", " ")) for choice in self._shown)

    def on_search_list_chosen(self) -> None:
        if self._list.highlighted is not None:
            self.action_answer(self._shown[self._list.highlighted])
