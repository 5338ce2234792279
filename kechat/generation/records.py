"""What a model is asked, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kechat.corpus.dialogues import Turn, parse_turns
from kechat.corpus.rows import Row
from kechat.errors import UserError

Messages = str | Sequence[Mapping[str, str]]  # one text, or `role` and `content` messages


@dataclass(frozen=True)
class Answer:
    reply: str
    notes: list[str]
    truncated: bool  # whether some of the conversation did not fit in the model's input


@dataclass(frozen=True)
class Guess:
    """A field is empty if the model was not trained on that objective."""

    definition: str
    hypernym: str


def history_of(messages: Messages) -> list[Turn]:
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    history = list(parse_turns(Row("The conversation", "as given", {}), messages))
    if all(turn.role == "system" for turn in history):
        raise UserError("The message is empty. Type something to reply to.")
    return history
