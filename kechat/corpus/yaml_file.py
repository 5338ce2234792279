"""Reading users' YAML: version 1.2, so `no` is a word and `2e-5` a number."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events

from kechat.corpus.text_file import open_text
from kechat.errors import UserError

MAX_CHARS = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000


def read_yaml(path: Path) -> Any:
    """Mappings come back with the line of each key: see `line_of`."""
    with open_text(path) as file:
        return parse_yaml(file.read(MAX_CHARS + 1), str(path))


def parse_yaml(text: str, source: str) -> Any:
    if len(text) > MAX_CHARS:
        raise UserError(f"{source} is longer than {MAX_CHARS:,} characters.")
    text = text.replace("\xa0", " ")  # pasted from a web page
    try:
        _check_size(text, source)
        return YAML().load(text)
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = str(getattr(error, "problem", error)).partition("\n")[0]
        where = f"{source}, line {mark.line + 1}" if mark else source
        raise UserError(f"{where}: not valid YAML ({problem}).") from None


def _check_size(text: str, source: str) -> None:
    """Count as if aliases were written out, before anything is built."""
    sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    count = 0
    for event in YAML().parse(text):
        count += sizes.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
        if isinstance(event, events.CollectionStartEvent):
            open_collections.append((event.anchor, count))
        elif isinstance(event, events.CollectionEndEvent):
            anchor, at_start = open_collections.pop()
            sizes[anchor] = count - at_start
        if len(open_collections) > MAX_DEPTH or count > MAX_VALUES:
            raise UserError(
                f"{source} is nested more than {MAX_DEPTH} deep, or has over {MAX_VALUES:,} values."
            )


def line_of(document: Any, keys: tuple[Any, ...]) -> int | None:
    """The line of the deepest of these nested keys that the document has."""
    line = None
    for key in keys:
        if not (isinstance(document, dict) and key in document and hasattr(document, "lc")):
            break
        line = (document.lc.data or {}).get(key, [line or 0])[0] + 1
        document = document[key]
    return line
