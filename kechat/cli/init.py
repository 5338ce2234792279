import shlex
from pathlib import Path
from typing import Annotated

import typer

import kechat
from kechat.cli.console import JsonFlag, say, say_json


def command(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    as_json: JsonFlag = False,
) -> None:
    """Copy the example bot, to edit."""
    files = kechat.init(folder)
    if as_json:
        say_json({"files": [str(file) for file in files]})
    else:
        say(f"Wrote {', '.join(file.name for file in files)} in {folder}.")
        say(f"Train it with: kechat train {shlex.quote(str(folder / 'recipe.yaml'))}")
