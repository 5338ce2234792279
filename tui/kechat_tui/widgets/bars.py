"""The line at the top that says who is talking, and the one below that says what goes on."""

import time
from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content

import kechat
from kechat_tui.plain import MUTED, model_label, one_line, plain
from kechat_tui.widgets.text_block import TextBlock

_PHASES = {"loading": "$text-warning", "ready": "$text-success", "failed": "$text-error"}
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_FRAMES_A_SECOND = 5


class TitleBar(Horizontal):
    def compose(self) -> ComposeResult:
        yield TextBlock(id="title")
        yield TextBlock(id="phase")

    def show(self, chat: kechat.Chat, models: Sequence[str], phase: str) -> None:
        title = Content.assemble(one_line(chat.name, "bold"), "  ", one_line(chat.title, "dim"))
        names = one_line(" vs ".join(map(model_label, models)), "dim")
        self.query_one("#title", TextBlock).put(title)
        self.query_one("#phase", TextBlock).put(
            Content.assemble(
                names.truncate(max(self.app.size.width // 2, 2), ellipsis=True),
                (f"  ● {phase}", _PHASES[phase]),
            )
        )


class StatusLine(TextBlock):
    """A notice stays until the next thing that the user does. Work under way shows below it."""

    def __init__(self) -> None:
        super().__init__()
        self._notice = Content()
        self._work = self._detail = ""
        self._started = 0.0

    def on_mount(self) -> None:
        self._spinner = self.set_interval(1 / _FRAMES_A_SECOND, self._draw, pause=True)

    def say(self, notice: str = "", *, error: bool = False) -> None:
        self._notice = plain(notice[:600], "$text-error" if error else "$text-success")
        self._draw()

    def working(self, work: str) -> None:
        if work != self._work:
            self._work, self._detail, self._started = work, "", time.monotonic()
            (self._spinner.resume if work else self._spinner.pause)()
            self._draw()

    def progress(self, detail: str) -> None:
        """With no work under way there is nothing that it could be the progress of."""
        self._detail = detail

    def _draw(self) -> None:
        lines = [self._notice] if self._notice else []
        seconds = time.monotonic() - self._started
        if self._work and seconds >= 1 / _FRAMES_A_SECOND:  # or quick work would flicker
            frame = _SPINNER[int(seconds * _FRAMES_A_SECOND) % len(_SPINNER)]
            clock = f"{seconds:.0f} s" if seconds >= 2 else ""
            work = "" if self._detail.startswith(self._work) else self._work
            line = f"{frame} " + " · ".join(filter(None, [work, self._detail, clock]))
            lines.append(one_line(line, MUTED).truncate(self.size.width or 80, ellipsis=True))
        self.put(Content("\n").join(lines))
