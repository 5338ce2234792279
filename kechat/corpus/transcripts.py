"""Exports that have a row for each message, as help desks write them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from kechat.corpus.rows import Row

_SUBJECTS = ("conversation", "dialogue", "dialog", "chat", "ticket", "thread", "session")
_ID_COLUMNS = (*(f"{subject}_id" for subject in _SUBJECTS), *_SUBJECTS)
_ROLE_COLUMNS = ("role", "speaker", "sender", "author", "from")
_TEXT_COLUMNS = ("content", "text", "message", "utterance", "body")
_ORDER_COLUMNS = ("turn", "timestamp", "created_at", "sent_at", "time", "date")

MESSAGE_LAYOUT = [_ROLE_COLUMNS, _TEXT_COLUMNS]
_OWN_SHAPES = ("messages", "conversations", "reply", "response", "answer")


def gathered(rows: Iterable[Row]) -> Iterator[Row]:
    """Rows that are single messages come out as one `messages` row for each conversation."""
    conversations: dict[str, list[Row]] = {}
    key = ""
    for row in rows:
        if row.first_of(_OWN_SHAPES) or not all(map(row.first_of, MESSAGE_LAYOUT)):
            yield row
            continue
        column = row.first_of(_ID_COLUMNS)
        if not column:
            raise row.error(
                "each row is one message, so a 'conversation' column must say which go together."
            )
        key = row.text(column, required=not key) or key  # people write it on the first row only
        conversations.setdefault(key, []).append(row)
    for messages in conversations.values():
        yield Row(messages[0].source, messages[0].place, {"messages": _in_order(messages)})


def _in_order(rows: list[Row]) -> list[Row]:
    """By their numbers or ISO times if they all have one, since exports often run backwards."""
    if column := rows[0].first_of(_ORDER_COLUMNS):
        for parse in (float, datetime.fromisoformat):
            with suppress(ValueError, TypeError):
                times: list[Any] = [parse(row.text(column, required=False)) for row in rows]
                step = -1 if times[0] > times[-1] else 1  # which settles ties
                rows = [rows[i] for i in sorted(range(len(rows))[::step], key=times.__getitem__)]
                break
    return list(map(_message, rows))


def _message(row: Row) -> Row:
    role, content = (row.fields.get(row.first_of(names) or "") for names in MESSAGE_LAYOUT)
    fields = {"role": role, "content": content, "knowledge": row.fields.get("knowledge")}
    return Row(row.source, row.place, fields)
