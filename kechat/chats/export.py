"""Chats as Markdown to read, or as dialogues to train on."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from kechat.chats.records import Chat, ChatTurn
from kechat.corpus.dialogues import Dialogue, Turn, write_dialogues
from kechat.corpus.rows import clean_text
from kechat.errors import UserError
from kechat.storage import write_text

_INLINE_MARKUP = re.compile(r"[\\`*_\[\]<>&~|#$]")
_BLOCK_MARKUP = re.compile(r"^(?:\d+(?=[.)])|(?=[-+=]))")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def export(chats: Iterable[tuple[Chat, list[ChatTurn]]], path: Path) -> int:
    path = path.expanduser()
    if path.suffix.lower() not in (".md", ".jsonl"):
        raise UserError(f"{path}: end the name in .md (Markdown) or .jsonl (dialogues).")
    if path.exists():
        raise UserError(f"{path} already exists. Choose another name.")
    try:
        if path.suffix.lower() == ".md":
            pages = ["\n\n".join(_blocks(chat, turns)) + "\n" for chat, turns in chats]
            if pages:
                write_text(path, "\n".join(pages))
                return len(pages)
        elif dialogues := [d for _, turns in chats if (d := _dialogue(turns)).turns]:
            write_dialogues(path, dialogues)
            return len(dialogues)
    except OSError as error:
        raise UserError(f"Could not write {path}: {error.strerror}.") from error
    raise UserError("There is nothing to export: no chat has a finished reply.")


def _dialogue(turns: list[ChatTurn]) -> Dialogue:
    """A stopped reply is left out, since it would teach a model to stop in mid-sentence."""
    said = []
    for turn in turns:
        said.append(Turn("user", turn.text))
        if turn.reply.whole and (content := clean_text(turn.reply.content)):
            said.append(Turn("assistant", content))
    while said and said[-1].role == "user":
        said.pop()
    return Dialogue(tuple(said))


def _blocks(chat: Chat, turns: list[ChatTurn]) -> Iterator[str]:
    yield f"# {_literal(chat.title)}"
    yield _literal(f"{chat.name}, {datetime.fromtimestamp(chat.updated):%Y-%m-%d %H:%M}")
    for turn in turns:
        yield from ("**You**", _literal(turn.text))
        for reply in turn.replies:
            compared = len(turn.replies) > 1
            marks = {
                "kept": compared and reply is turn.reply,
                "corrected": reply.correction is not None,
                "stopped": not reply.whole,
            }
            speaker = _literal((compared and reply.model) or chat.name)
            yield f"**{speaker}**" + "".join(f" ({mark})" for mark, on in marks.items() if on)
            yield _literal(reply.content)


def _literal(text: str) -> str:
    """Markdown that shows as `text`: no link, image, tag or heading comes of it."""
    text = _CONTROL.sub(lambda match: repr(match[0])[1:-1], clean_text(text))
    lines = []
    for line in _INLINE_MARKUP.sub(r"\\\g<0>", text).expandtabs(4).split("\n"):
        words = line.strip(" ")
        indent = "&nbsp;" * line.index(words) if words else ""
        lines.append(indent + _BLOCK_MARKUP.sub(r"\g<0>\\", words))
    return re.sub(r"(?<=[^\n])\n(?=[^\n])", "  \n", "\n".join(lines))
