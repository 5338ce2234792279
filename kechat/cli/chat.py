import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import kechat
from kechat.cli.arguments import Glossaries
from kechat.cli.bots import Handlers
from kechat.cli.console import say
from kechat.corpus.sources import is_remote
from kechat.errors import UserError


def command(
    bot: Annotated[
        str | None,
        typer.Argument(help="A bot file, its folder or a model. Without it, the example bot."),
    ] = None,
    compare: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Show a second model's replies beside.")
    ] = None,
    handlers: Handlers = None,
    glossary: Glossaries = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the latest chat: BOT's, or else any bot's.")
    ] = False,
    export: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write BOT's chats, or all, to a .md or .jsonl and end."),
    ] = None,
) -> None:
    """Talk to a bot in the terminal, see why it answers as it does, and teach it."""
    chats = kechat.Chats()
    if export:
        written = chats.export(_saved(chats, bot, handlers)[::-1], export)
        say(f"Wrote {written} chat{'s' * (written != 1)} to {export}.")
        return
    for file in glossary or ():
        if not (is_remote(file) or Path(file).expanduser().exists()):
            raise UserError(f"{file}: no such file.")
    chat = _saved(chats, bot, handlers)[0] if resume else kechat.Chat(bot, name="")
    chat = replace(
        chat,
        glossary=tuple(map(_from_anywhere, glossary or chat.glossary)),
        compare=_from_anywhere(compare) if compare else chat.compare,
    )
    open_agents = partial(_open_agents, handlers=handlers)
    agents = open_agents(chat)
    chat = replace(chat, bot=agents[0].source, name=agents[0].name)
    chats.user_texts(chat.bot, limit=1)  # a file that cannot be read is refused here
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise UserError("`kechat chat` needs a terminal. To chat over a pipe, use `kechat reply`.")

    from kechat_tui import ChatApp, launch

    launch(ChatApp(chats, chat, open_agents, agents))


def _open_agents(chat: "kechat.Chat", handlers: Path | None) -> list["kechat.Agent"]:
    agent = kechat.Agent(chat.bot, handlers=handlers, glossary=chat.glossary)
    if chat.compare and not agent.model:
        raise UserError(f"{agent.name} has no reply model to compare {chat.compare} with.")
    return [agent, agent.with_model(chat.compare)] if chat.compare else [agent]


def _saved(chats: "kechat.Chats", bot: str | None, handlers: Path | None) -> list["kechat.Chat"]:
    found = chats.find(bot=kechat.Agent(bot, handlers=handlers).source if bot else None)
    if not found:
        raise UserError(f"There is no saved chat{f' with {bot}' if bot else ''} yet.")
    return found


def _from_anywhere(name: str) -> str:
    """A path is made absolute, so that the chat resumes from any folder. A Hub name stays."""
    path = Path(name).expanduser()
    return str(path.resolve()) if path.exists() else name
