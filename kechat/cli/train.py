import os
from typing import Annotated

import typer

import kechat
from kechat.cli.arguments import Changes, RecipeName
from kechat.cli.console import JsonFlag, say, say_json


def command(
    recipe: RecipeName,
    changes: Changes = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the last checkpoint.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier run.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Fine-tune a model. Also: accelerate launch -m kechat train RECIPE."""
    result = kechat.train(recipe, changes or (), resume=resume, overwrite=overwrite)
    if os.environ.get("RANK", "0") != "0":
        return
    if as_json:
        say_json(result)
        return
    say(f"{result['output']} holds the model from step {result['kept_step']} of {result['steps']}.")
    if result["perplexity"]:
        before, after = result["perplexity_before"], result["perplexity"]
        say(f"Validation perplexity went from {before:.2f} to {after:.2f}.")
