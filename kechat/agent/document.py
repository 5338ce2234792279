"""A YAML file as plain data in which every value is text, and the line that each part is on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from kechat.corpus.rows import clean_text
from kechat.corpus.text_file import open_text
from kechat.corpus.yaml_file import MAX_CHARS, parse_yaml
from kechat.errors import UserError
from kechat.models.hub import is_path

Keys = Sequence[str | int]


class Document:
    """`007`, `1.50` and `true` stay as they were typed. Only an empty value is None."""

    def __init__(self, text: str, path: Path) -> None:
        self.text, self.path = text, path
        parse_yaml(text, str(path))  # explains bad syntax, and refuses what is too large
        self.root: Node | None = YAML().compose(text.replace("\xa0", " "))
        self.data = self.root and plain(self.root)

    @classmethod
    def read(cls, path: Path) -> "Document":
        with open_text(path) as file:
            return cls(file.read(MAX_CHARS + 1), path)

    def line(self, keys: Keys) -> int:
        """The line of the deepest of these nested keys. Those that it lacks are skipped."""
        node, line = self.root, 0
        for key in keys:
            if found := child(node, key):
                line, node = found[0].start_mark.line, found[1]
        return line + 1

    def error(self, keys: Keys, message: str) -> UserError:
        return UserError(f"{self.path}, line {self.line(keys)}: {message}")

    @contextmanager
    def blaming(self, keys: Keys) -> Iterator[None]:
        """Say which line led to a mistake that other code finds."""
        try:
            yield
        except UserError as error:
            raise self.error(keys, str(error)) from None

    def existing(self, keys: Keys, name: str | None) -> Path | None:
        """A path that the file gives, relative to the file."""
        path = (self.path.parent / Path(name).expanduser()).absolute() if name else None
        if path and not path.exists():
            raise self.error(keys, f"{path} does not exist. Paths are relative to this file.")
        return path

    def model(self, keys: Keys, name: str) -> str:
        """A model's folder, or else its Hub name."""
        is_local = is_path(name) or (self.path.parent / name).exists()
        return str(self.existing(keys, name)) if is_local else name


def child(node: Node | None, key: str | int) -> tuple[Node, Node] | None:
    """Where an entry starts, and its value. In a list, a text finds the item with that name."""
    if isinstance(node, MappingNode):
        return next((pair for pair in node.value if plain(pair[0]) == key), None)
    if not isinstance(node, SequenceNode):
        return None
    if isinstance(key, int):
        return (node.value[key],) * 2 if key < len(node.value) else None
    for item in node.value:
        if isinstance(item, MappingNode) and (pair := child(item, key)):
            return pair
        if plain(item) == key:
            return item, item
    return None


def plain(node: Node) -> Any:
    if isinstance(node, SequenceNode):
        return [plain(item) for item in node.value]
    if isinstance(node, MappingNode):
        return {str(plain(k)): None if _is_bare(v, "null") else plain(v) for k, v in node.value}
    return None if _is_bare(node, "", "~") else clean_text(node.value)


def _is_bare(node: Node, *words: str) -> bool:
    return isinstance(node, ScalarNode) and not node.style and node.value in words
