from typing import Annotated

import typer

import kechat
from kechat.cli.console import JsonFlag, say, say_json


def command(
    bot: Annotated[
        str | None, typer.Argument(help="A bot file or its folder. Without it, the example bot.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Refine a bot's intents and topics on its saved chats, with ULR."""
    report = kechat.refine(bot)
    if as_json:
        say_json(report)
        return
    for section, result in report.items():
        say(f"{section}: {result['texts']} messages fit them; {result['changed']} changed label.")
        for note in result["notes"]:
            say(f"  {note}")
    say("The messages are in refinement.json beside the bot file. Delete it to undo this.")
