"""What a bot makes of one turn. Each part is computed when it is first asked for, and timed."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

from kechat.agent.bot import Bot
from kechat.agent.classifiers import Classifiers
from kechat.agent.naming import Namer
from kechat.agent.records import Analysis, Choice, Name
from kechat.corpus.dialogues import Turn
from kechat.knowledge.words import keys, word_set

_REFERS_BACK = word_set("it its they them their that this those these he him his she her there")


class Understanding:
    def __init__(
        self, bot: Bot, classifiers: Classifiers, namer: Namer, history: Sequence[Turn]
    ) -> None:
        self.bot, self.history, self.text = bot, history, history[-1].content
        self.timings: dict[str, float] = {}
        self._classifiers, self._namer = classifiers, namer
        self._choices: dict[str, Choice] = {}
        self._names: dict[bool, list[Name]] = {}

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        spent = 1000 * (time.perf_counter() - started)
        self.timings[stage] = round(self.timings.get(stage, 0) + spent, 2)

    def choice(self, kind: str) -> Choice | None:
        """The intent or the topic, if the bot has them."""
        if kind in self.bot.tasks and kind not in self._choices:
            with self.timing(kind):
                self._choices[kind] = self._classifiers.choose(kind, self.text)
        return self._choices.get(kind)

    def sure(self, kind: str) -> str | None:
        choice = self.choice(kind)
        return None if not choice or choice.abstained else choice.label

    @cached_property
    def tags(self) -> dict[str, float]:
        with self.timing("tags"):
            return self._classifiers.tags(self.text)

    def names(self, *, typed: bool, look_back: bool = False) -> list[Name]:
        """With `look_back`, a turn that says "it" and names nothing has the latest names."""
        with self.timing("mentions"):
            if typed not in self._names:
                self._names[typed] = self._namer.names(self.history, typed=typed)
            if (
                look_back
                and not self._names[typed]
                and not _REFERS_BACK.isdisjoint(keys(self.text))
            ):
                return self._namer.latest(self.history[:-1], typed=typed)
            return self._names[typed]

    def notes(self) -> list[str]:
        with self.timing("notes"):
            return self._namer.notes(self.history)

    def so_far(self) -> Analysis:
        """Names without their types would look as if no type had fitted, so they are left out."""
        names = self._names.get(True, None if self.bot.entity_types else self._names.get(False))
        choices = self._choices.get("intent"), self._choices.get("topic")
        return Analysis(*choices, vars(self).get("tags"), names)
