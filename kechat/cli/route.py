from collections.abc import Iterator
from itertools import islice
from typing import Annotated

import typer

import kechat
from kechat.agent.records import Analysis
from kechat.cli.arguments import Glossaries
from kechat.cli.bots import Bot, Handlers
from kechat.cli.console import JsonFlag, say, say_json

_RIVALS = 2


def command(
    bot: Bot,
    text: Annotated[str, typer.Argument(help="What a user might say.")],
    handlers: Handlers = None,
    glossary: Glossaries = None,
    as_json: JsonFlag = False,
) -> None:
    """Show what a bot makes of a message, and the route that it would take."""
    agent = kechat.Agent(bot, handlers=handlers, glossary=glossary or ())
    analysis, route = agent.analyse(text), agent.route(text)
    if as_json:
        say_json({"route": route, "analysis": analysis.as_json()})
    else:
        for title, line in [*_lines(analysis), ("route", route)]:
            say(f"{title:8} {line}")


def _lines(analysis: Analysis) -> Iterator[tuple[str, str]]:
    for title, choice in ("intent", analysis.intent), ("topic", analysis.topic):
        if choice:
            best, *rest = (f"{k} {v:.2f}" for k, v in islice(choice.scores.items(), 1 + _RIVALS))
            first, rest = ("unsure", [best, *rest]) if choice.abstained else (best, rest)
            yield title, f"{first}  ({', '.join(rest)})" if rest else first
    if analysis.tags is not None:
        yield "tags", ", ".join(f"{k} {v:.2f}" for k, v in analysis.tags.items()) or "none"
    for name in analysis.mentions or ():
        kind = f": {name.type} {name.score:.2f}" if name.type else ""
        yield "mention", f"{name.text}{kind}  ({name.definition or 'not in the glossary'})"
