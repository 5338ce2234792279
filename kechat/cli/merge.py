from typing import Annotated

import typer

import kechat
from kechat.cli.arguments import Out
from kechat.cli.console import JsonFlag, say, say_json


def command(
    run: Annotated[str, typer.Argument(help="A run that was trained with LoRA.")],
    out: Out,
    as_json: JsonFlag = False,
) -> None:
    """Fold a LoRA adapter into its model."""
    folder = kechat.merge(run, out)
    if as_json:
        say_json({"output": str(folder)})
    else:
        say(f"{folder} holds the merged model.")
