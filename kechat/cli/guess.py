from dataclasses import asdict
from typing import Annotated

import typer

import kechat
from kechat.cli.arguments import Model
from kechat.cli.console import JsonFlag, say, say_json


def command(
    model: Model,
    text: Annotated[str, typer.Argument(help="A sentence that has the term.")],
    term: Annotated[str, typer.Argument(help="The word or name to explain.")],
    as_json: JsonFlag = False,
) -> None:
    """Ask a model what a word means, going by its sentence."""
    guess = asdict(kechat.Generator(model, notes=False).guess(text, term))
    if as_json:
        say_json(guess)
    else:
        say("\n".join(f"{name}: {value}" for name, value in guess.items() if value))
