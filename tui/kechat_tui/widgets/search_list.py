"""A list under a search box. Typing goes to the box, and the arrows to the list."""

from collections.abc import Iterable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Input, OptionList

from kechat_tui.plain import visible


class SearchList(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move('cursor_up')", show=False),
        Binding("down", "move('cursor_down')", show=False),
        Binding("pageup", "move('page_up')", show=False, priority=True),
        Binding("pagedown", "move('page_down')", show=False, priority=True),
    ]

    class Searched(Message):
        """`words` has changed."""

    class Chosen(Message):
        """The user picked the `highlighted` row, if there is one."""

    def __init__(self, placeholder: str, words: str = "") -> None:
        super().__init__()
        self._box = Input(visible(words), placeholder, select_on_focus=False)
        self._list = OptionList(markup=False)
        self._list.can_focus = False
        self._searched: str | None = None

    @property
    def words(self) -> str:
        return self._box.value

    @property
    def highlighted(self) -> int | None:
        return self._list.highlighted

    def compose(self) -> ComposeResult:
        yield self._box
        yield self._list

    def show(self, rows: Iterable[Content], highlighted: int = 0) -> None:
        self._list.set_options(rows).highlighted = highlighted
        self._list.refresh()

    async def action_move(self, how: str) -> None:
        if self._list.option_count and self._list.scrollable_content_region:
            await self._list.run_action(how)

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        """Keys that came during one search make one more search, not one each."""
        if self.words != self._searched:
            self._searched = self.words
            self.post_message(self.Searched())

    def on_input_submitted(self) -> None:
        self.post_message(self.Chosen())

    def on_option_list_option_selected(self) -> None:
        self.post_message(self.Chosen())
