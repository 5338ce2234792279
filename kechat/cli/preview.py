from typing import Annotated

import typer

import kechat
from kechat.cli.arguments import Changes, RecipeName
from kechat.cli.console import JsonFlag, say, say_json


def command(
    recipe: RecipeName,
    changes: Changes = None,
    examples: Annotated[int, typer.Option(min=0, help="How many to show an objective.")] = 3,
    as_json: JsonFlag = False,
) -> None:
    """Show what the model will see, for each objective."""
    result = kechat.preview(recipe, changes or (), examples=examples)
    if as_json:
        say_json(result)
        return
    say(
        f"{result['turns']} turns, from {result['dialogues_read']} of {result['dialogues']} "
        "training dialogues."
    )
    for task, found in result["objectives"].items():
        say(
            f"\n{task}: covers {found['coverage']:.0%} of turns. Cut to fit: "
            f"{found['inputs_cut']:.1%} of inputs, {found['targets_cut']:.1%} of targets."
        )
        if not found["coverage"] and task != "drills":
            say("  No turn has a word that the glossary or WordNet knows: nothing to learn from.")
        for example in found["examples"]:
            say()
            for part, text in example.items():
                if text:
                    say(f"  {part}: " + text.replace("\n", "\n" + " " * 10))
