"""What an agent makes of a turn, and what it answers."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Choice:
    """A turn's intent or topic."""

    label: str  # the best label, abstained or not
    score: float
    abstained: bool = False
    scores: dict[str, float] = field(default_factory=dict)  # every label's, best first


@dataclass(frozen=True)
class Name:
    """Characters `start` to `end` of a message, which name something."""

    text: str
    start: int
    end: int
    type: str | None = None  # None if the bot has no entity types, or none of them fits
    score: float | None = None
    definition: str | None = None  # from the glossary
    term: str | None = None  # the glossary's spelling


@dataclass(frozen=True)
class Analysis:
    """A part is None if the bot lacks it, or if the turn did not need it."""

    intent: Choice | None = None
    topic: Choice | None = None
    tags: dict[str, float] | None = None  # those that are on
    mentions: list[Name] | None = None

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Response:
    reply: str
    route: str
    notes: list[str] = field(default_factory=list)  # what the reply model was told
    analysis: Analysis = field(default_factory=Analysis)
    timings: dict[str, float] = field(default_factory=dict)  # milliseconds by stage
    state: dict[str, Any] = field(default_factory=dict)  # to pass to the next turn
    cancelled: bool = False
    truncated: bool = False  # whether some of the conversation did not fit in the model's input
    generated: bool = False  # whether a model wrote the reply

    def as_json(self) -> dict[str, Any]:
        return asdict(self)
