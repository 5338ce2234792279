"""The caller's functions that `call` routes name."""

import inspect
import sys
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from kechat.errors import UserError

Handler = Callable[..., Any]
CONTEXT = ("text", "messages", "analysis")  # what a handler may take besides a route's values

_MODULE = "kechat_handlers"


def read_handlers(given: Mapping[str, Handler] | str | Path | None) -> dict[str, Handler]:
    """A file is run, and its public functions are the handlers."""
    if not isinstance(given, str | Path):
        return dict(given or {})
    path = Path(given).expanduser()
    if not path.is_file():
        raise UserError(f"{path}: no such file. --handlers takes a Python file.")
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = str(path)
    sys.path.append(str(path.resolve().parent))  # so that it can import its neighbours
    with _blaming(str(path), str(path)):
        SourceFileLoader(_MODULE, str(path)).exec_module(module)
    return {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("_") and callable(value) and not inspect.isclass(value)
    }


def parameters(handler: Handler) -> dict[str, bool]:
    """The names that it takes, and whether each is required."""
    return {
        name: one.default is one.empty
        for name, one in inspect.signature(handler).parameters.items()
        if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
    }


def objection(handler: Handler, offered: Collection[str]) -> str | None:
    """Why it could not be called with these names."""
    if not callable(handler) or inspect.iscoroutinefunction(handler):
        return "should be a plain function"
    for name, is_required in parameters(handler).items():
        if is_required and name not in offered:
            return (
                f"takes '{name}', which this route lacks. Ask for it, or use {', '.join(offered)}"
            )
    return None


def call(
    name: str, handler: Handler, asked: Mapping[str, str], others: Mapping[str, Any]
) -> str | None:
    """It gets what it names; `**kwargs` gets the asked values too. None passes the turn on."""
    kinds = [one.kind for one in inspect.signature(handler).parameters.values()]
    named = parameters(handler)
    arguments = {key: value for key, value in {**others, **asked}.items() if key in named}
    if inspect.Parameter.VAR_KEYWORD in kinds:
        arguments = {**asked, **arguments}
    home = getattr(getattr(handler, "__code__", None), "co_filename", "")
    with _blaming(f"The handler '{name}'", home):
        result = handler(**arguments)
    if not isinstance(result, str | None):
        raise UserError(f"The handler '{name}' should return text or None, not {result!r:.40}.")
    return result


@contextmanager
def _blaming(culprit: str, file: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the user's own code
        frames = [one for one in traceback.extract_tb(error.__traceback__) if one.filename == file]
        where = f" ({file}, line {frames[-1].lineno})" if frames else ""
        reason = str(error).strip().partition("\n")[0]
        raise UserError(f"{culprit} failed{where}: {type(error).__name__}: {reason}") from error
