"""From a recipe's name or path, and `key=value` changes, to a checked Recipe."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from kechat.corpus.sources import is_remote
from kechat.corpus.yaml_file import line_of, parse_yaml, read_yaml
from kechat.errors import UserError, did_you_mean
from kechat.storage import bundled_folder
from kechat.training.recipe import Recipe, Settings

_PATH_KEYS = {"model", "output", "glossary", "data.train", "data.valid"}
_LIST_KEYS = {"glossary", "data.train", "data.valid", "trackers"}
_WORD_KEYS = {"notes", "train_on", "precision"}


def bundled_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled_folder("recipes").glob("*.yaml"))}


def recipe_keys(
    settings: type[Settings] = Recipe, prefix: str = ""
) -> Iterator[tuple[str, FieldInfo]]:
    """Every key, dotted, with its field."""
    for name, field in settings.model_fields.items():
        yield prefix + name, field
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, Settings):
                yield from recipe_keys(kind, f"{prefix}{name}.")


def load_recipe(name: str | Path, changes: Sequence[str] | Mapping[str, Any] = ()) -> Recipe:
    """Paths in the file are relative to the file; those in `changes`, to the working folder."""
    bundled = bundled_recipes()
    is_file = Path(name).is_file()
    if not is_file and str(name) not in bundled:
        raise UserError(
            f"{name} is neither a recipe file nor a bundled recipe ({', '.join(bundled)})."
            + did_you_mean(str(name), bundled)
        )
    path = Path(name) if is_file else bundled[str(name)]
    document = read_yaml(path)
    if not isinstance(document, Mapping):
        raise UserError(f"{path} should hold keys and values, such as `model: facebook/bart-base`.")
    home = path.parent if is_file else Path()
    values: dict[str, Any] = {"output": str(home / "runs" / path.stem), "data": {}}
    for key, value in _flatten(document):
        _set(values, key, _placed(key, value, home))
    changed = dict(
        _flatten(changes if isinstance(changes, Mapping) else dict(map(_parse, changes)))
    )
    for key, value in changed.items():
        _set(values, key, _placed(key, value, Path()))
    try:
        return Recipe.model_validate(values)
    except ValidationError as error:
        problem = min(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
        keys = tuple(part for part in problem["loc"] if isinstance(part, str))
        key = ".".join(keys)
        line = line_of(document, keys) or line_of(document, (key,))
        on_command_line = any(f"{typed}.".startswith(f"{key}.") for typed in changed)
        where = "" if on_command_line else f"{name}, line {line}: " if line else f"{name}: "
        raise UserError(where + _explain(key, problem)) from None


def _explain(key: str, problem: Mapping[str, Any]) -> str:
    if problem["type"] == "extra_forbidden":
        known = [name for name, _ in recipe_keys()]
        by_last_part = [name for name in known if name.endswith(f".{key}")]
        key_meant = {"lr": "learning_rate", "steps": "max_steps"}.get(key, key)
        return f"'{key}' is not a recipe key.{did_you_mean([*by_last_part, key_meant][0], known)}"
    if problem["type"] in ("missing", "too_short"):
        return f"'{key}' is not set. Add it to the recipe, or pass {key}=... after its name."
    expected = "should hold keys and values" if problem["type"] == "model_type" else problem["msg"]
    return f"'{key}' is {problem['input']!r:.60}, but it {expected.removeprefix('Input ')}."


def _parse(change: str) -> tuple[str, Any]:
    key, equals, text = change.partition("=")
    if not equals:
        raise UserError(f"'{change}' should be key=value, such as max_steps=100.")
    key = key.strip().replace("-", "_")
    # A path is taken as typed: "runs/007" or "a #1.csv" would not survive YAML.
    if key in _PATH_KEYS and text != "null" and not (text.startswith("[") and text.endswith("]")):
        is_list = key in _LIST_KEYS and "," in text and not Path(text).exists()
        return key, [part.strip() for part in text.split(",")] if is_list else text
    return key, parse_yaml(text, f"'{change}'")


def _flatten(values: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from _flatten(value, f"{prefix}{key}.")
        else:  # through JSON, the parser's own kinds of string, number and list become plain ones
            yield f"{prefix}{key}", json.loads(json.dumps(value, default=str, skipkeys=True))


def _placed(key: str, value: Any, home: Path) -> Any:
    if isinstance(value, list):
        return [_placed(key, item, home) for item in value]
    if key in _WORD_KEYS and isinstance(value, str):
        return value.lower()
    if key not in _PATH_KEYS and isinstance(value, str) and re.fullmatch(r"[\d.e-]+", value):
        return parse_yaml(value, key)  # a number in quotation marks
    if key not in _PATH_KEYS or not isinstance(value, str | int) or value == "":
        return value
    path = home / Path(str(value)).expanduser()
    is_hub_model = key == "model" and not path.exists() and not str(value).startswith(".")
    keeps_name = is_hub_model or is_remote(str(value)) or (key, value) == ("data.valid", "auto")
    return str(value if keeps_name else path)


def _set(values: dict[str, Any], key: str, value: Any) -> None:
    """`null` empties a list, turns off what can be off, and gives any other key its default."""
    field = dict(recipe_keys()).get(key)
    *parents, last = key.split(".")
    for parent in parents:
        if not isinstance(values.get(parent), dict):
            values[parent] = {}
        values = values[parent]
    if value is None and key in _LIST_KEYS:
        values[last] = []
    elif value is None and field and type(None) not in get_args(field.annotation):
        values.pop(last, None)
    else:
        values[last] = value
