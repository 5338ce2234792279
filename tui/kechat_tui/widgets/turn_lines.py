"""How a turn looks in the transcript, as lines of a given width."""

from functools import lru_cache
from itertools import zip_longest

from textual.content import Content

import kechat
from kechat_tui.plain import MUTED, duration, model_label, one_line, plain

_NARROWEST_COLUMN = 24
_BETWEEN_COLUMNS = Content.styled(" │ ", "$foreground 25%")
_PROMPT, _INDENT = Content.styled("› ", "bold $text-primary"), Content("  ")


def turn_lines(turn: kechat.ChatTurn, width: int, answering: bool) -> list[Content]:
    width = max(width - len(_INDENT), 2)
    names = tuple((name["start"], name["end"]) for name in turn.analysis.get("mentions") or ())
    first, *rest = _wrapped(turn.text, width, "bold $text-primary", names)
    rest += _replies(turn, width, answering)
    return [_PROMPT + first, *(_INDENT + line for line in rest)]


def _replies(turn: kechat.ChatTurn, width: int, answering: bool) -> list[Content]:
    if len(turn.replies) == 1:
        return _reply(turn.reply, width, answering)
    half = (width - len(_BETWEEN_COLUMNS)) // 2
    beside = half >= _NARROWEST_COLUMN
    width = half if beside else width
    left, right = (
        [_heading(reply, side == turn.kept, width), *_reply(reply, width, answering)]
        for side, reply in enumerate(turn.replies)
    )
    if not beside:
        return left + right
    return [
        Content.assemble(one.truncate(width, pad=True), _BETWEEN_COLUMNS, other)
        for one, other in zip_longest(left, right, fillvalue=Content())
    ]


def _heading(reply: kechat.ChatReply, kept: bool, width: int) -> Content:
    mark, style = ("●", "$text-success") if kept else ("○", MUTED)
    return one_line(f"{mark} {model_label(reply.model or '')}", style).truncate(
        width, ellipsis=True
    )


def _reply(reply: kechat.ChatReply, width: int, answering: bool) -> list[Content]:
    if answering and not reply.finished:
        return list(_wrapped(f"{reply.text}▍", width))
    facts = [
        reply.route,
        "total" in reply.timings and duration(reply.timings["total"]),
        reply.correction is not None and "corrected",
        not reply.whole and "stopped",
        reply.finished and not reply.content.strip() and "empty reply",
    ]
    footnote = one_line(" · ".join(fact for fact in facts if fact), MUTED).truncate(
        width, ellipsis=True
    )
    return [*(_wrapped(reply.content, width) if reply.content else ()), footnote]


@lru_cache(maxsize=4096)
def _wrapped(
    text: str, width: int, style: str = "", underlined: tuple[tuple[int, int], ...] = ()
) -> tuple[Content, ...]:
    content = plain(text, style)
    for start, end in underlined:
        content = content.stylize("underline", start, end)
    if content.cell_length <= width and content.plain.isprintable():
        return (content,)
    return tuple(content.wrap(width))
