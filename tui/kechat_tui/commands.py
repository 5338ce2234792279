"""The one list of commands, behind `/name`, the keys, the palette and the help screen."""

import re
from dataclasses import dataclass
from difflib import get_close_matches

import kechat


@dataclass(frozen=True)
class Command:
    name: str
    title: str
    argument: str = ""  # in brackets if it may be left out
    key: str = ""
    footer: str = ""
    letter: str = ""  # its key while the turns have the focus

    @property
    def usage(self) -> str:
        return f"/{self.name} {self.argument}".strip()

    @property
    def summary(self) -> str:
        return f"{self.usage:<20}{self.key.title() or self.letter:<9}{self.title}"

    @property
    def needs_argument(self) -> bool:
        return bool(self.argument) and not self.argument.startswith("[")


COMMANDS = {
    command.name: command
    for command in [
        Command("retry", "Regenerate the last reply", key="ctrl+r", footer="Retry"),
        Command("edit", "Edit your last message", key="ctrl+l", footer="Edit"),
        Command("inspect", "Show or hide the inspector", key="ctrl+t", footer="Inspect"),
        Command("copy", "Copy the reply", letter="c"),
        Command("correct", "Correct the reply", "[TEXT]", letter="e"),
        Command("intent", "Correct the turn's intent", "[NAME]", letter="i"),
        Command("define", "Add a term to the glossary", "TERM: TEXT"),
        Command("guess", "Ask the model what a name means", "[TERM]", letter="g"),
        Command("keep", "Go on from the other model's reply", letter="k"),
        Command("chats", "Find and resume a chat", "[WORDS]", key="ctrl+o", footer="Chats"),
        Command("new", "Start a new chat", key="ctrl+n", footer="New"),
        Command("rename", "Rename this chat", "[TITLE]"),
        Command("export", "Export this chat (.md or .jsonl)", "[FILE]", key="ctrl+s"),
        Command("reload", "Load the bot and its handlers again", key="f5"),
        Command("palette", "Search the commands", key="ctrl+p", footer="Commands"),
        Command("help", "Show the keys and commands", key="f1", footer="Help"),
        Command("quit", "Quit", key="ctrl+q", footer="Quit"),
    ]
}

_TYPED = re.compile(r"/([A-Za-z]+)(?:\s+(.*))?", re.DOTALL)


def parse(text: str) -> tuple[Command | None, str]:
    """A command and its argument, or None and a message. `/usr/bin` and `//copy` are messages."""
    if not (match := _TYPED.fullmatch(text)):
        escaped = text.startswith("//") and _TYPED.fullmatch(text[1:])
        return None, text[1:] if escaped else text
    name, argument = match[1].lower(), match[2] or ""
    if name not in COMMANDS:
        hints = [f"Did you mean /{near}?" for near in get_close_matches(name, COMMANDS, n=1)]
        hint = hints[0] if hints else "F1 lists the commands."
        raise kechat.UserError(f"/{name:.30} is no command. {hint} To send it, start with //.")
    command = COMMANDS[name]
    if argument and not command.argument:
        raise kechat.UserError(f"/{name} takes nothing after it.")
    return command, argument


def completion(text: str) -> str:
    """The rest of the first command that starts with `text`."""
    names = (f"/{name}" for name in COMMANDS) if len(text) > 1 else ()
    return next((name[len(text) :] for name in names if name.startswith(text)), "")
