"""Arguments of the verbs that open a bot."""

from pathlib import Path
from typing import Annotated

import typer

Bot = Annotated[str, typer.Argument(metavar="BOT", help="A bot file, or its folder.")]
Handlers = Annotated[
    Path | None,
    typer.Option(metavar="FILE.py", help="A Python file with the functions that routes call."),
]
