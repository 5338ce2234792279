"""A saved chat, its turns and their replies."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4


@dataclass(frozen=True)
class Chat:
    """Who the user talks to. It has an `id` once it is saved."""

    bot: str  # `Agent.source`
    name: str
    glossary: tuple[str, ...] = ()
    compare: str | None = None  # a second reply model
    id: int | None = None
    title: str = ""
    updated: float = 0.0  # when the last message was sent, in seconds since 1970
    length: int = 0  # in turns


@dataclass(frozen=True)
class ChatReply:
    text: str = ""  # as the bot said it
    correction: str | None = None  # as the user would have it
    finished: bool = False
    model: str | None = None  # None if no model wrote it
    route: str = ""
    notes: list[str] = field(default_factory=list)
    timings: dict[str, float] = field(default_factory=dict)
    truncated: bool = False

    @property
    def content(self) -> str:
        return self.text if self.correction is None else self.correction

    @property
    def whole(self) -> bool:
        """Whether it ends where the bot or the user meant it to."""
        return self.finished or self.correction is not None


@dataclass(frozen=True)
class ChatTurn:
    """A message of the user's, with one reply for each model that answered."""

    text: str
    replies: tuple[ChatReply, ...] = (ChatReply(),)
    kept: int = 0  # the reply that the conversation goes on from
    state: dict[str, Any] = field(default_factory=dict)  # for the agent's next turn
    analysis: dict[str, Any] = field(default_factory=dict)  # `Analysis.as_json()`
    analysed: bool = False  # whether that has the parts that routing did not need
    taught: str | None = None  # the intent, if the user corrected it
    guesses: dict[str, dict[str, str]] = field(default_factory=dict)  # by term
    key: str = field(default_factory=lambda: uuid4().hex)

    @property
    def reply(self) -> ChatReply:
        return self.replies[self.kept]

    @staticmethod
    def messages(turns: Iterable["ChatTurn"]) -> list[dict[str, str]]:
        """The conversation as `Agent.reply` takes it."""
        return [
            {"role": role, "content": content}
            for turn in turns
            for role, content in (("user", turn.text), ("assistant", turn.reply.content))
            if content.strip()
        ]
