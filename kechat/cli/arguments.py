"""Arguments that several verbs share."""

from pathlib import Path
from typing import Annotated

import typer

from kechat.models.hub import is_path, model_folder


def _existing(name: str) -> str:
    """Answer a mistyped path before torch loads."""
    if is_path(name):
        model_folder(name)
    return name


Model = Annotated[
    str, typer.Argument(callback=_existing, help="A run folder, a model folder or a Hub name.")
]
RecipeName = Annotated[
    str,
    typer.Argument(
        help="A YAML file, or default, plain-bart, kg-bart, ke-bart, ke-blender, ke-lora."
    ),
]
Changes = Annotated[
    list[str] | None,
    typer.Argument(metavar="[KEY=VALUE]...", help="Changes to the recipe, such as max_steps=100."),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder to write.")]
Glossaries = Annotated[
    list[str] | None,
    typer.Option("--glossary", metavar="FILE", help="A glossary to use. May be given again."),
]
NoNotes = Annotated[bool, typer.Option("--no-notes", help="Give the model no notes.")]
