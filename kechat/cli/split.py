from typing import Annotated

import typer

import kechat
from kechat.cli.arguments import Glossaries, Out
from kechat.cli.console import JsonFlag, say, say_json, say_table


def command(
    file: Annotated[str, typer.Argument(help="Dialogues.")],
    out: Out,
    glossary: Glossaries = None,
    valid: Annotated[float, typer.Option(help="The share of dialogues to validate on.")] = 0.05,
    seen: Annotated[float, typer.Option(help="The share to test on seen entities.")] = 0.1,
    unseen: Annotated[float, typer.Option(help="The share to test on unseen entities.")] = 0.1,
    seed: Annotated[int, typer.Option(help="Another seed gives another split.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Split dialogues so that no entity of unseen occurs in train."""
    result = kechat.split(
        file, out, glossary=glossary or (), valid=valid, seen=seen, unseen=unseen, seed=seed
    )
    sizes = {name: len(dialogues) for name, dialogues in result.parts.items()}
    if as_json:
        say_json({"sizes": sizes, "held_out": result.held_out})
        return
    say_table(["File", "Dialogues"], ([out / f"{name}.jsonl", n] for name, n in sizes.items()))
    if "mixed" in sizes:
        say("mixed.jsonl names held-out entities beside others. Keep it out of training.")
    say(f"Held out ({len(result.held_out)}): {', '.join(result.held_out)}")
