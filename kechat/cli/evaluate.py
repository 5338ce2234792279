from pathlib import Path
from typing import Annotated, Literal

import typer

import kechat
from kechat.cli.arguments import Glossaries, Model, NoNotes
from kechat.cli.console import JsonFlag, say_json, say_table
from kechat.evaluation.table import result_table


def command(
    model: Model,
    files: Annotated[list[str], typer.Argument(help="Dialogues. Each file is scored apart.")],
    baseline: Annotated[
        str | None, typer.Option(metavar="MODEL", help="A model to compare with.")
    ] = None,
    glossary: Glossaries = None,
    no_notes: NoNotes = False,
    gold_knowledge: Annotated[
        bool, typer.Option("--gold-knowledge", help="Give each reply's 'knowledge' as its note.")
    ] = False,
    rename: Annotated[
        bool, typer.Option("--rename", help="Give each entity an invented name first.")
    ] = False,
    generate: Annotated[
        bool, typer.Option("--generate", help="Decode replies too, for F1 and distinct-n.")
    ] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a report.")
    ] = None,
    precision: Annotated[
        Literal["fp32", "bf16"],
        typer.Option(help="bf16 is faster where the hardware has it, but not exact."),
    ] = "fp32",
    as_json: JsonFlag = False,
) -> None:
    """Measure a model's perplexity, and its replies if asked."""
    result = kechat.evaluate(
        model,
        files,
        baseline=baseline,
        glossary=glossary or (),
        notes=not no_notes,
        gold_knowledge=gold_knowledge,
        rename=rename,
        generate=generate,
        report=report,
        precision=precision,
    )
    if as_json:
        say_json(result)
    else:
        say_table(*result_table(result))
