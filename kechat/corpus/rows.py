"""One record of a user's file, and its fields as text."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from kechat.errors import UserError

_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Row:
    """One record, with normalised field names, and where it came from."""

    source: str
    place: str
    fields: Mapping[str, Any]

    def error(self, message: str) -> UserError:
        return UserError(f"{self.source}, {self.place}: {message}")

    def part(self, value: Any, what: str) -> "Row":
        """An object, as a row that reports errors at this row's place."""
        if not isinstance(value, Mapping):
            raise self.error(f"{what} should be an object like {{...}}, not {value!r:.40}.")
        return Row(self.source, self.place, {column_name(k): v for k, v in value.items()})

    def first_of(self, names: Iterable[str]) -> str | None:
        """The first of these fields that the row has."""
        return next((name for name in names if name in self.fields), None)

    def text(self, name: str, *, required: bool = True) -> str:
        text = self._as_text(name, self.fields.get(name))
        if required and not text:
            problem = "empty" if name in self.fields else "missing"
            raise self.error(f"'{name}' is {problem}. Fill it in, or remove the row.")
        return text

    def texts(self, name: str, separators: str = "|;") -> list[str]:
        """A list field. In a table it is a JSON list, or items between `separators`."""
        value = self.fields.get(name)
        if isinstance(value, tuple | set):
            value = list(value)
        elif isinstance(value, str) and value.lstrip().startswith(('["', "[]")):
            value = parse_json(value, self.source, self.place)
        elif isinstance(value, str) and value.startswith("['") and value.endswith("]"):
            value = [item[1:-1] for item in _QUOTED.findall(value)]  # as pandas saves a list
        if not isinstance(value, list):
            text = self._as_text(name, value)
            separator = next((mark for mark in separators if mark in text), "\n")
            value = text.split(separator)
        return [text for item in value if (text := self._as_text(name, item))]

    def items(self, name: str) -> list[Any]:
        """A list of anything. In a table it is a JSON list."""
        value = self.fields.get(name) or []
        if isinstance(value, str):
            value = parse_json(value, self.source, self.place)
        if not isinstance(value, list):
            raise self.error(f"'{name}' should be a list like [...], not {value!r:.40}.")
        return value

    def _as_text(self, name: str, value: Any) -> str:
        if isinstance(value, list | Mapping):
            raise self.error(f"'{name}' should be text, not {value!r:.40}.")
        return "" if value is None else clean_text(str(value))


def clean_text(text: str) -> str:
    """The same text however it was saved: one form for accents, spaces and line ends."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _LONE_SURROGATE.sub("\ufffd", text))
        text = text.replace("\xa0", " ").strip("\ufeff\u200b")
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


@lru_cache(maxsize=1024)
def column_name(cell: object) -> str:
    return re.sub(r"[\s_-]+", "_", clean_text(str(cell)).casefold())


def record_rows(source: str, records: Iterable[Any]) -> Iterator[Row]:
    """Rows from objects that are already in memory."""
    for number, record in enumerate(records, 1):
        yield Row(source, f"row {number}", {}).part(record, "each row")


def parse_json(text: str, source: str, place: str | None = None) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{source}, {place or f'line {error.lineno}'}: not valid JSON "
            f"({error.msg}, at column {error.colno})."
        ) from None
    except (RecursionError, ValueError):
        raise UserError(f"{source}: the JSON is nested too deeply, or a number is huge.") from None
