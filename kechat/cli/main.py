"""The `kechat` command: its verbs, and how a mistake ends it."""

import atexit
import gc
import io
import os
import sys

import typer

from kechat.cli import (
    chat,
    classify,
    evaluate,
    guess,
    init,
    merge,
    preview,
    refine,
    reply,
    route,
    split,
    train,
)
from kechat.cli.console import printable
from kechat.errors import UserError

app = typer.Typer(
    help="Small, local chatbots that cope with names they have never seen.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("init")(init.command)
app.command("split")(split.command)
app.command("preview")(preview.command)
app.command("train")(train.command)
app.command("merge")(merge.command)
app.command("eval")(evaluate.command)
app.command("guess")(guess.command)
app.command("reply")(reply.command)
app.command("chat")(chat.command)
app.command("route")(route.command)
app.command("refine")(refine.command)
app.add_typer(classify.app, name="classify")


def main() -> None:
    # torch and transformers import a million objects, which the collector would go over many
    # times as they load, and again at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="kechat")
    except (UserError, OSError) as error:
        file = getattr(error, "filename", None)
        message = f"{file}: {error.strerror}." if file and isinstance(error, OSError) else error
        print(f"kechat: {printable(message)}", file=sys.stderr)
        sys.exit(2)
