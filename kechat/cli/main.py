"""The `kechat` command: its verbs, and how a mistake ends it."""

import os
import sys

import typer

from kechat.cli.console import printable
from kechat.errors import UserError

app = typer.Typer(
    help="Small, local chatbots that cope with names they have never seen.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        app(prog_name="kechat")
    except (UserError, OSError) as error:
        print(f"kechat: {printable(error)}", file=sys.stderr)
        sys.exit(2)
