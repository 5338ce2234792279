"""Dialogues, and the shapes of row that they come in."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kechat.bulk import in_bulk
from kechat.corpus.rows import Row
from kechat.corpus.sources import Source, source_rows
from kechat.corpus.tables import Layouts
from kechat.corpus.transcripts import MESSAGE_LAYOUT, gathered
from kechat.corpus.wizard import is_wizard, wizard_messages
from kechat.errors import UserError
from kechat.storage import atomic_file

MAX_MESSAGE_CHARS = 100_000

_ROLES = {
    **dict.fromkeys(["user", "human", "customer", "prompter", "client", "visitor"], "user"),
    **dict.fromkeys(["assistant", "gpt", "chatgpt", "bot", "model", "ai"], "assistant"),
    **dict.fromkeys(["agent", "support", "staff", "operator"], "assistant"),
    **dict.fromkeys(["system", "developer"], "system"),
}
_TOOL_ROLES = {"tool", "function", "function_call", "observation"}
_LIST_COLUMNS = ("messages", "conversations", "conversation")
_PROMPT_COLUMNS = ("prompt", "question", "instruction", "user", "input", "context")
_REPLY_COLUMNS = ("reply", "response", "answer", "completion", "assistant", "output", "bot")


@dataclass(frozen=True, slots=True)
class Turn:
    role: str
    content: str
    knowledge: str = ""


@dataclass(frozen=True, slots=True)
class Dialogue:
    turns: tuple[Turn, ...]
    entities: tuple[str, ...] | None = None  # None: the row does not say

    def reply_indexes(self, *, both_speakers: bool = False) -> list[int]:
        """The turns that can be predicted: those that come after something was said."""
        spoken = [index for index, turn in enumerate(self.turns) if turn.role != "system"]
        return [i for i in spoken[1:] if both_speakers or self.turns[i].role == "assistant"]


@in_bulk()
def read_dialogues(source: Source) -> list[Dialogue]:
    layouts: Layouts = [[_PROMPT_COLUMNS, _REPLY_COLUMNS], [_LIST_COLUMNS], MESSAGE_LAYOUT]
    dialogues = [_dialogue(row) for row in gathered(source_rows(source, layouts), _is_whole)]
    if not dialogues:
        raise UserError(f"{source} holds no dialogues.")
    return dialogues


def write_dialogues(path: Path, dialogues: Iterable[Dialogue]) -> None:
    with atomic_file(path) as draft, draft.open("w", encoding="utf-8") as file:
        for dialogue in dialogues:
            row: dict[str, Any] = {
                "messages": [
                    {"role": turn.role, "content": turn.content}
                    | ({"knowledge": turn.knowledge} if turn.knowledge else {})
                    for turn in dialogue.turns
                ]
            }
            if dialogue.entities is not None:
                row["entities"] = dialogue.entities
            file.write(json.dumps(row, ensure_ascii=False) + "\n")


def parse_turns(row: Row, messages: Iterable[Any]) -> Iterator[Turn]:
    """Turns from `role`/`content` or `from`/`value` objects. Tool calls and blanks are dropped."""
    for value in messages:
        message = value if isinstance(value, Row) else row.part(value, "each message")
        keys = ("from", "value") if "from" in message.fields else ("role", "content")
        speaker = message.text(keys[0]).lower()
        if speaker in _TOOL_ROLES:
            continue
        if speaker not in _ROLES:
            raise message.error(
                f"the role '{speaker:.40}' is unknown. Use user, assistant or system."
            )
        if keys[1] not in message.fields and "tool_calls" not in message.fields:
            raise row.error(f"a message has no '{keys[1]}'.")
        if isinstance(parts := message.fields.get(keys[1]), list):
            texts = (
                row.part(p, "each part of a message").text("text", required=False) for p in parts
            )
            content = "\n".join(filter(None, texts))
        else:
            content = message.text(keys[1], required=False)
        if len(content) > MAX_MESSAGE_CHARS:
            raise message.error(f"a message is longer than {MAX_MESSAGE_CHARS:,} characters.")
        if content:
            yield Turn(_ROLES[speaker], content, message.text("knowledge", required=False))


def _is_whole(row: Row) -> bool:
    """Whether it is a dialogue in itself. A `conversation` is a list, or else a mere id."""
    if is_wizard(row) or (row.first_of(_PROMPT_COLUMNS) and row.first_of(_REPLY_COLUMNS)):
        return True
    return any(str(row.fields.get(column)).lstrip().startswith("[") for column in _LIST_COLUMNS)


def _dialogue(row: Row) -> Dialogue:
    if is_wizard(row):
        return Dialogue(tuple(parse_turns(row, wizard_messages(row))), (row.text("chosen_topic"),))
    column = row.first_of(_LIST_COLUMNS)
    turns = tuple(parse_turns(row, row.items(column) if column else _pair(row)))
    listed = row.fields.get("entities") not in (None, "")
    return Dialogue(turns, tuple(row.texts("entities")) if listed else None)


def _pair(row: Row) -> list[Mapping[str, Any]]:
    prompt, reply = row.first_of(_PROMPT_COLUMNS), row.first_of(_REPLY_COLUMNS)
    if not (prompt and reply):
        found = ", ".join(row.fields) or "nothing"
        raise row.error(
            f"expected 'messages', 'conversations', or 'prompt' and 'reply', not {found:.100}."
        )
    detail = row.text("input", required=False) if prompt == "instruction" else ""
    knowledge = row.fields.get("knowledge")
    return [
        {"role": "system", "content": row.fields.get("system")},
        {"role": "user", "content": f"{row.text(prompt)}\n{detail}"},
        {"role": "assistant", "content": row.text(reply), "knowledge": knowledge},
    ]
