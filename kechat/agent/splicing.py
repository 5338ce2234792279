"""Changing one value of a YAML text, and leaving every other character as it was.

A round trip through the parser would keep comments, but not indentation or line breaks.
"""

import json
import re
from typing import Any

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

_NEEDS_NO_QUOTES = re.compile(r"[^\W\d][\w '?!./-]*")
_NOT_PRINTABLE = re.compile("[\x7f-\xa0\u2028\u2029\ufeff\ufffe\uffff]")
_STEP = "  "


def inline(value: Any) -> str:
    """Text, lists and mappings in a form that is valid on one line, in any place."""
    if isinstance(value, list):
        return f"[{', '.join(map(inline, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{inline(key)}: {inline(one)}' for key, one in value.items())}}}"
    is_word = value.lower() not in ("true", "false", "null") and value == value.strip()
    if is_word and _NEEDS_NO_QUOTES.fullmatch(value):
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return _NOT_PRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted)


def replaced(text: str, key: Node, node: Node, value: Any) -> str:
    """`key` is the node's key in a mapping, or else the node itself."""
    if _is_empty(node):
        colon = re.compile(r"[ \t]*:?").match(text, key.end_mark.index)
        assert colon
        return f"{text[: key.end_mark.index]}: {inline(value)}{text[colon.end() :]}"
    return text[: node.start_mark.index] + inline(value) + text[_end(text, node) :]


def appended(text: str, node: MappingNode | SequenceNode, value: Any) -> str:
    """A list gets one more item. A mapping gets the one entry that `value` has."""
    is_list = isinstance(node, SequenceNode)
    entry = inline(value) if is_list else inline(value)[1:-1]
    if node.flow_style:
        if not node.value:
            at = node.end_mark.index - 1
            return text[:at] + entry + text[at:]
        at = _last_end(text, node)
        return f"{text[:at]}, {entry}{text[at:]}"
    first = node.value[0] if is_list else node.value[0][0]
    column = first.start_mark.column
    if is_list:
        dash = text.rindex("-", 0, first.start_mark.index)
        column, entry = dash - text.rfind("\n", 0, dash) - 1, f"- {entry}"
    elif not column and isinstance(inner := next(iter(value.values())), dict):
        entry = f"{inline(next(iter(value)))}:{_newline(text)}{_STEP}{inline(inner)[1:-1]}"
    at = _line_end(text, _end(text, node))
    return f"{text[:at]}{_newline(text)}{' ' * column}{entry}{text[at:]}"


def removed(text: str, node: SequenceNode, place: int) -> str:
    """Comments stay, also one beside the item."""
    item = node.value[place]
    start, end = item.start_mark.index, _end(text, item)
    if not node.flow_style:
        start = text.rindex("-", 0, start)
    elif comma := re.compile(r"\s*,[ \t]*").match(text, end):
        end = comma.end()
    elif comma := re.search(r",\s*\Z", text[:start]):
        start = comma.start()
    line_start, line_end = text.rfind("\n", 0, start), _line_end(text, end)
    if not (text[line_start + 1 : start] + text[end:line_end]).strip():
        start, end = line_start - text.endswith("\r", 0, line_start), line_end
    return text[:start] + text[end:]


def _is_empty(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.value and not node.style


def _end(text: str, node: Node) -> int:
    """The parser's own end of a block lies after the comments and blank lines that follow it."""
    if not isinstance(node, MappingNode | SequenceNode) or node.flow_style:
        return node.start_mark.index + len(
            text[node.start_mark.index : node.end_mark.index].rstrip()
        )
    return _last_end(text, node)


def _last_end(text: str, node: Node) -> int:
    if isinstance(node, SequenceNode):
        return _end(text, node.value[-1])
    key, value = node.value[-1]
    if _is_empty(value):
        return key.end_mark.index + text.startswith(":", key.end_mark.index)
    return _end(text, value)


def _line_end(text: str, start: int) -> int:
    found = re.compile(r"\r?\n|\Z").search(text, start)
    assert found
    return found.start()


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
