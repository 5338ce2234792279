"""The reply task: a turn to predict, and the example that it makes."""

from dataclasses import dataclass
from typing import NamedTuple

from kechat.corpus.dialogues import Dialogue, Turn
from kechat.knowledge.glossary import Glossary
from kechat.models.inputs import Example, InputFormat


class Reply(NamedTuple):
    """The turn at `position` in a dialogue."""

    dialogue: Dialogue
    position: int

    @property
    def turn(self) -> Turn:
        return self.dialogue.turns[self.position]

    @property
    def history(self) -> tuple[Turn, ...]:
        return self.dialogue.turns[: self.position]


@dataclass(frozen=True)
class NoteGiver:
    """A reply's gold knowledge if that is allowed and there is any, else what the glossary has."""

    glossary: Glossary
    gold: bool = False

    def notes(self, reply: Reply) -> list[str]:
        if self.gold and reply.turn.knowledge:
            return [reply.turn.knowledge]
        return self.glossary.notes(reply.history) if self.glossary else []


def replies_of(dialogue: Dialogue, *, both_speakers: bool = False) -> list[Reply]:
    return [Reply(dialogue, i) for i in dialogue.reply_indexes(both_speakers=both_speakers)]


def reply_example(
    layout: InputFormat, reply: Reply, giver: NoteGiver, *, whole: bool = False
) -> Example:
    prompt = layout.prompt(reply.history, giver.notes(reply), reply.turn.role)
    return layout.example(prompt, reply.turn.content, whole=whole)
