import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import kechat
from kechat.cli.console import JsonFlag, say, say_json


def command(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    from_rasa: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Convert this Rasa bot, in place of the example."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Copy the example bot, to edit."""
    if from_rasa:
        _convert(from_rasa, folder, as_json)
    elif as_json:
        say_json({"files": [str(file) for file in kechat.init(folder)]})
    else:
        say(f"Wrote {', '.join(file.name for file in kechat.init(folder))} in {folder}.")
        say(f"Talk to it with: kechat chat {shlex.quote(str(folder))}")
        say(f"Train its own model with: kechat train {shlex.quote(str(folder / 'recipe.yaml'))}")


def _convert(source: Path, folder: Path, as_json: bool) -> None:
    done = kechat.import_rasa(source, folder)
    if as_json:
        say_json({"files": [str(done.file)]} | asdict(done) | {"file": str(done.file)})
        return
    say(f"Wrote {done.file}: {done.intents} intents, {done.examples} examples, and these routes.")
    for intent, responses in done.routes.items():
        say(f"  {intent}: {', '.join(responses)}")
    if done.left_out:
        say("Not carried over, or not in full:")
    for reason, names in done.left_out.items():
        say(f"  {reason}: {', '.join(names)}")
    say(f"Talk to it with: kechat chat {shlex.quote(str(folder))}")
