import sys
from collections.abc import Iterator
from typing import Annotated

import typer

import kechat
from kechat.cli.arguments import Glossaries, Model, NoNotes
from kechat.cli.console import JsonFlag, printable, say, say_json


def command(
    model: Model,
    text: Annotated[
        str | None, typer.Argument(help="What you say. Without it, each line of stdin is a turn.")
    ] = None,
    glossary: Glossaries = None,
    no_notes: NoNotes = False,
    as_json: JsonFlag = False,
) -> None:
    """Get a reply, or chat over stdin and stdout."""
    generator = kechat.Generator(model, glossary=glossary or (), notes=not no_notes)
    messages = []
    for line in _typed_lines() if text is None else [text]:
        messages.append({"role": "user", "content": line})
        answer = generator.reply(messages, on_text=None if as_json else _show)
        messages.append({"role": "assistant", "content": answer.reply})
        if as_json:
            analysis = {"truncated": answer.truncated}
            say_json(
                {
                    "reply": answer.reply,
                    "route": "generate",
                    "notes": answer.notes,
                    "analysis": analysis,
                }
            )
        else:
            say()


def _show(text: str) -> None:
    print(printable(text), end="", flush=True)


def _typed_lines() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            print("> ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return
        if line.strip():
            yield line
