"""From pydantic's report on a bot file to one sentence with its line."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from kechat.agent import schema
from kechat.agent.document import Document
from kechat.errors import UserError, did_you_mean

_EXPECTED = {
    "string_type": "text",
    "tuple_type": "a text or a list",
    "dict_type": "keys and values",
    "model_type": "keys and values",
    "bool_parsing": "true or false",
}
_OTHER_NAMES = {"entity": "mention", "entity_type": "mention", "text": "say", "handler": "call"}


def explained(error: ValidationError, document: Document) -> UserError:
    problem = min(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
    return document.error(problem["loc"], _sentence(problem))


def _sentence(problem: Mapping[str, Any]) -> str:
    keys, kind, found = problem["loc"], problem["type"], problem["input"]
    key = next((part for part in reversed(keys) if isinstance(part, str)), "the file")
    if kind == "extra_forbidden":
        known = list(_part_at(keys[:-1]).model_fields)
        hint = did_you_mean(_OTHER_NAMES.get(key, key), known)
        return f"'{key}' is not a key here.{hint or f' Use {_listed(known)}.'}"
    if kind == "value_error":
        return f"'{key}' {problem['ctx']['error']}."
    if kind == "missing":
        return f"'{key}' is missing."
    if kind == "string_too_short" or found is None:
        return "a name or a text is empty. Fill it in, or remove it."
    if keys == ("routes",):
        return "'routes' should be a list. Start each route with '- '."
    if kind in ("string_type", "tuple_type") and isinstance(found, dict):
        return f"'{key}' should be text. Put text that has ': ' or starts with '{{' in quotes."
    expected = f"should be {_EXPECTED[kind]}" if kind in _EXPECTED else problem["msg"]
    return f"'{key}' is {found!r:.60}, but it {expected.removeprefix('Input ')}."


def _part_at(keys: tuple[Any, ...]) -> type[schema.Part]:
    if not keys:
        return schema.BotSpec
    if keys[0] != "routes":
        return schema.LabelSpec
    inner: dict[str, type[schema.Part]] = {
        "when": schema.When,
        "ask": schema.Ask,
        "generate": schema.Generate,
    }
    return inner[keys[2]] if len(keys) > 2 else schema.Route


def _listed(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} or {names[-1]}"
