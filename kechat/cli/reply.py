import sys
from collections.abc import Iterator
from typing import Annotated

import typer

import kechat
from kechat.cli.arguments import Glossaries, NoNotes
from kechat.cli.bots import Handlers
from kechat.cli.console import JsonFlag, printable, say, say_json


def command(
    bot: Annotated[
        str,
        typer.Argument(
            metavar="BOT|MODEL",
            help="A bot file or its folder; or a run folder, a model folder or a Hub name.",
        ),
    ],
    text: Annotated[
        str | None, typer.Argument(help="What you say. Without it, each line of stdin is a turn.")
    ] = None,
    handlers: Handlers = None,
    glossary: Glossaries = None,
    no_notes: NoNotes = False,
    as_json: JsonFlag = False,
) -> None:
    """Get a reply, or chat over stdin and stdout."""
    agent = kechat.Agent(bot, handlers=handlers, glossary=glossary or (), notes=not no_notes)
    messages, state = [], None
    for line in _typed_lines() if text is None else [text]:
        messages.append({"role": "user", "content": line})
        response = agent.reply(messages, state=state, on_text=None if as_json else _show)
        messages.append({"role": "assistant", "content": response.reply})
        state = response.state
        if as_json:
            say_json(response.as_json())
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
