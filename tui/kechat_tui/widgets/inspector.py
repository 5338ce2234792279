"""Why the bot answered a turn as it did."""

from collections.abc import Iterator
from typing import Any

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content

import kechat
from kechat_tui.plain import MUTED, duration, model_label, one_line, plain
from kechat_tui.widgets.text_block import TextBlock

_BAR_CELLS = 6
_LEAST_RUNNER_UP = 0.005

# A title, what stands beside it, and the lines below it.
Section = tuple[str, str, list[Content]]


class Inspector(VerticalScroll):
    def __init__(self) -> None:
        super().__init__()
        self._turn: kechat.ChatTurn | None = None
        self._answering = False
        self._body = TextBlock()

    def compose(self) -> ComposeResult:
        yield self._body

    def show(self, turn: kechat.ChatTurn | None, place: str, answering: bool) -> None:
        self.border_title = place or "Inspector"
        stale = answering != self._answering or not (answering or turn is self._turn)
        self._turn, self._answering = turn, answering
        if stale:
            self._draw()

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        if self._turn is None:
            self._body.put(plain("Send a message to see what the bot makes of it.", MUTED))
        elif self._answering:
            self._body.put(plain("Replying…", MUTED))
        else:
            width = max(self.scrollable_content_region.width - 1, 20)
            roomy = _report(self._turn, width, runners_up=2, between="\n\n")
            fits = roomy.get_height({}, width) <= self.size.height
            self._body.put(
                roomy if fits else _report(self._turn, width, runners_up=1, between="\n")
            )


def _report(turn: kechat.ChatTurn, width: int, runners_up: int, between: str) -> Content:
    return Content(between).join(
        Content("\n").join([_heading(title, beside), *lines])
        for title, beside, lines in _sections(turn, width, runners_up)
    )


def _heading(title: str, beside: str) -> Content:
    return Content.assemble(one_line(title, "bold $text-accent"), "  ", one_line(beside))


def _sections(turn: kechat.ChatTurn, width: int, runners_up: int) -> Iterator[Section]:
    for term, guess in turn.guesses.items():  # first, since the user has asked for it
        parts = [plain(f"{part}: ", MUTED) + plain(text or "none") for part, text in guess.items()]
        yield "The model's guess", term, parts
    yield "Route", turn.reply.route or "stopped", []
    for part in ("intent", "topic"):
        if choice := turn.analysis.get(part):
            lines = _choice(choice, width, runners_up)
            if part == "intent" and turn.taught:
                lines.append(plain(f"You taught: {turn.taught}", "$text-success"))
            yield part.title(), "unsure" if choice["abstained"] else "", lines
    if (tags := turn.analysis.get("tags")) is not None:
        yield _listing("Tags", [_score(tag, score, width) for tag, score in tags.items()])
    if (names := turn.analysis.get("mentions")) is not None:
        yield _listing("Mentions", [_mention(name, width) for name in names])
    for reply in turn.replies:
        if len(turn.replies) > 1:
            yield "Model", model_label(reply.model or ""), []
        if reply.model:
            yield _listing("Notes", [plain(note) for note in reply.notes])
        if reply.truncated:
            yield "History", "older text did not fit", []
        if reply.timings:
            stages = [
                _row(one_line(stage, MUTED), plain(duration(time), MUTED), width)
                for stage, time in reply.timings.items()
                if stage != "total"
            ]
            yield "Time", duration(reply.timings.get("total", 0)), stages


def _listing(title: str, lines: list[Content]) -> Section:
    return title, "" if lines else "none", lines


def _choice(choice: dict[str, Any], width: int, runners_up: int) -> list[Content]:
    ranked = sorted(choice["scores"].items(), key=lambda item: -item[1])
    others = [one for one in ranked if one[0] != choice["label"] and one[1] >= _LEAST_RUNNER_UP]
    return [
        _score(choice["label"], choice["score"], width, chosen=not choice["abstained"]),
        *(_score(label, score, width, chosen=False) for label, score in others[:runners_up]),
    ]


def _score(label: str, score: float, width: int, chosen: bool = True) -> Content:
    filled = round(max(0.0, min(score, 1.0)) * _BAR_CELLS)
    style = "" if chosen else MUTED
    bar = Content.assemble(
        ("━" * filled, "$text-success" if chosen else MUTED),
        ("─" * (_BAR_CELLS - filled), "$foreground 20%"),
        plain(f" {score:.2f}", style),
    )
    return _row(one_line(label, style), bar, width)


def _mention(name: dict[str, Any], width: int) -> Content:
    kind = one_line(name["type"] or "").truncate(width // 3, ellipsis=True)
    if kind and name["score"] is not None:
        kind += f" {name['score']:.2f}"
    source = plain(" (glossary)" if name["definition"] else "", MUTED)
    return _row(one_line(name["text"], "underline") + source, kind, width)


def _row(left: Content, right: Content, width: int) -> Content:
    return left.truncate(width - right.cell_length - 1, ellipsis=True, pad=True) + " " + right
