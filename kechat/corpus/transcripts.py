"""Exports that have a row for each message, as help desks write them."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

from kechat.corpus.rows import Row

_SUBJECTS = ("conversation", "dialogue", "dialog", "chat", "ticket", "thread", "session")
_ID_COLUMNS = (*(f"{subject}_id" for subject in _SUBJECTS), *_SUBJECTS)
_ROLE_COLUMNS = ("role", "speaker", "sender", "author", "from")
_TEXT_COLUMNS = ("content", "text", "message", "utterance", "body")
_ORDER_COLUMNS = ("turn", "timestamp", "created_at", "sent_at", "time", "date")

MESSAGE_LAYOUT = [_ROLE_COLUMNS, _TEXT_COLUMNS]


def gathered(rows: Iterable[Row], is_whole: Callable[[Row], bool]) -> Iterator[Row]:
    """Rows that are single messages come out as one `messages` row for each conversation."""
    conversations: dict[str, list[Row]] = {}
    key = ""
    for row in rows:
        if not row.first_of(_ROLE_COLUMNS) or is_whole(row):
            yield row
            continue
        if not row.first_of(_TEXT_COLUMNS):
            raise row.error("a message's words should be in a 'content' or 'text' column.")
        column = row.first_of(_ID_COLUMNS)
        if not column:
            raise row.error(
                "each row is one message, so a 'conversation' column must say which go together."
            )
        key = row.text(column, required=not key) or key  # people write it on the first row only
        conversations.setdefault(unicodedata.normalize("NFKC", key), []).append(row)
    for messages in conversations.values():
        ordered = list(map(_message, _in_order(messages)))
        yield Row(messages[0].source, messages[0].place, {"messages": ordered})


def _in_order(rows: list[Row]) -> list[Row]:
    """By their numbers or times if they all have one, since exports often run backwards."""
    column = rows[0].first_of(_ORDER_COLUMNS) or ""
    values = [unicodedata.normalize("NFKC", row.text(column, required=False)) for row in rows]
    if not all(values):
        return rows
    orders = _orders(values, [float]) or _orders(values, [datetime.fromisoformat])
    orders = orders or _orders(values, [partial(_as_time, dayfirst=first) for first in (0, 1)])
    if len(orders) != 1:
        raise rows[0].error(
            f"cannot tell this conversation's order from a '{column}' such as '{values[0]:.40}'. "
            "Write times like 2026-03-02 09:00, or remove the column to keep the file's order."
        )
    return [rows[place] for place in orders.pop()]


def _orders(values: list[str], readings: list[Callable[[str], Any]]) -> set[tuple[int, ...]]:
    """The order that each way of reading the values gives, where it can read them."""
    orders = set()
    for read in readings:
        with suppress(ValueError, TypeError, OverflowError):
            times = list(map(read, values))
            places = range(len(times))[:: -1 if times[0] > times[-1] else 1]  # this settles ties
            orders.add(tuple(sorted(places, key=times.__getitem__)))
    return orders


def _as_time(text: str, dayfirst: int) -> datetime:
    from dateutil import parser

    return parser.parse(text, dayfirst=bool(dayfirst) and not text[:4].isdigit(), ignoretz=True)


def _message(row: Row) -> Row:
    role, content = (row.fields.get(row.first_of(names) or "") for names in MESSAGE_LAYOUT)
    fields = {"role": role, "content": content, "knowledge": row.fields.get("knowledge")}
    return Row(row.source, row.place, fields)
