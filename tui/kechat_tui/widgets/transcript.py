"""The turns of the chat. It is one widget that draws only the lines in view, however many."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip
from textual.visual import Visual

import kechat
from kechat_tui.commands import COMMANDS
from kechat_tui.widgets.turn_lines import turn_lines

_MARGIN = 2
_MARKED, _UNMARKED = Content.styled("▎ ", "$accent"), Content("  ")


@dataclass(frozen=True)
class _Block:
    turn: kechat.ChatTurn
    answering: bool
    lines: list[Content]


class Transcript(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "step(-1)", show=False),
        Binding("down", "step(1)", show=False),
        Binding("home", "select(0)", show=False),
        Binding("end", "select(-1)", show=False),
        *(
            Binding(command.letter, f"screen.command('{name}')", name.title())
            for name, command in COMMANDS.items()
            if command.letter
        ),
        # The footer has no room for both kinds, so these hide the screen's own.
        *(
            Binding(command.key, f"screen.command('{name}')", show=False)
            for name, command in COMMANDS.items()
            if command.key
        ),
    ]

    class Selected(Message):
        """The user chose another turn."""

    def __init__(self) -> None:
        super().__init__()
        self._blocks: list[_Block] = []
        self._starts = [0]  # each block's first line, then the number of lines
        self._width = self._height = 0
        self.chosen: int | None = None  # None follows the last turn
        self._marking = False

    @property
    def selected(self) -> int:
        last = len(self._blocks) - 1
        return last if self.chosen is None else min(self.chosen, last)

    def show(self, turns: Sequence[kechat.ChatTurn], answering: str | None, marking: bool) -> None:
        """`answering` is the key of the turn under way. `marking` shows which is selected."""
        self._marking = marking
        self._arrange([(turn, turn.key == answering) for turn in turns])

    def follow(self) -> None:
        """Go to the last turn, and stay with it as it grows."""
        self.chosen = None
        self.scroll_to(y=self.max_scroll_y, animate=False, force=True)

    def action_step(self, by: int) -> None:
        self.action_select(max(0, min(self.selected + by, len(self._blocks) - 1)))

    def action_select(self, index: int) -> None:
        if not self._blocks:
            return
        index %= len(self._blocks)
        self.chosen = None if index == len(self._blocks) - 1 else index
        start, end = self._starts[index : index + 2]
        region = Region(0, start, 1, min(end - start, self.size.height))
        self.scroll_to_region(region, animate=False, immediate=True)
        self.refresh()
        self.post_message(self.Selected())

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and self.text_selection is None:
            line = self.scroll_offset.y + offset.y
            if line < self._starts[-1]:
                self.action_select(bisect_right(self._starts, line) - 1)

    def focus_on_click(self) -> bool:
        return False  # a click chooses a turn, and typing goes on in the box

    def on_resize(self) -> None:
        self._arrange([(block.turn, block.answering) for block in self._blocks])

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        spans = ((y, selection.get_span(y)) for y in range(self._starts[-1]))
        picked = [self._line(y)[1].plain[self._within(span)] for y, span in spans if span]
        return "\n".join(picked), "\n"

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        width = self.scrollable_content_region.width
        if y >= self._starts[-1] or width <= 0:
            return Strip.blank(width, self.rich_style)
        index, line = self._line(y)
        if self.text_selection and (span := self.text_selection.get_span(y)):
            picked = self._within(span)
            line = line.stylize("reverse", picked.start, picked.stop)
        gap = y == self._starts[index]
        marked = index == self.selected and not gap and (self._marking or self.has_focus)
        line = (_MARKED if marked else _UNMARKED) + line
        strips = Visual.to_strips(self, line, width, 1, self.visual_style, apply_selection=False)
        return strips[0].crop_extend(0, width, self.rich_style).apply_offsets(0, y)

    def _line(self, y: int) -> tuple[int, Content]:
        index = bisect_right(self._starts, y) - 1
        return index, self._blocks[index].lines[y - self._starts[index]]

    @staticmethod
    def _within(span: tuple[int, int]) -> slice:
        start, end = span
        return slice(max(start - _MARGIN, 0), None if end < 0 else max(end - _MARGIN, 0))

    def _arrange(self, turns: list[tuple[kechat.ChatTurn, bool]]) -> None:
        """Lay out what has changed. The view follows new text only if it was at the bottom."""
        height = max(self._height, self.size.height)  # it may just have grown or shrunk
        following = not self._height or self.scroll_y >= self.virtual_size.height - height
        top = bisect_right(self._starts, self.scroll_offset.y) - 1
        below_top = self.scroll_offset.y - self._starts[top]
        width = self.scrollable_content_region.width - _MARGIN - 1
        known = {id(block.turn): block for block in self._blocks if width == self._width}
        self._blocks = [
            block
            if (block := known.get(id(turn))) and block.answering == answering
            else _Block(turn, answering, [Content(), *_lines(turn, width, answering)])
            for turn, answering in turns
        ]
        self._starts = [0, *accumulate(len(block.lines) for block in self._blocks)]
        self._width, self._height = width, self.size.height
        self.virtual_size = Size(max(width, 0), self._starts[-1])
        place = self._starts[min(top, len(self._blocks))] + below_top
        self.scroll_to(y=self.max_scroll_y if following else place, animate=False, force=True)
        self.refresh()


def _lines(turn: kechat.ChatTurn, width: int, answering: bool) -> list[Content]:
    """Before its first layout, the widget has no width to wrap at."""
    return turn_lines(turn, width, answering) if width > 0 else []
