"""The names in a message with their types and definitions, and the notes that they give."""

import re
from collections.abc import Sequence
from functools import lru_cache

from kechat.agent.classifiers import Classifiers
from kechat.agent.records import Choice, Name
from kechat.corpus.dialogues import Turn
from kechat.knowledge.entries import Entry
from kechat.knowledge.glossary import MAX_NOTES, Glossary
from kechat.knowledge.names import find_names
from kechat.knowledge.words import article_for, keys

MAX_NAMES = 8  # in one message; each costs a pass of the typer
MAX_CHARS = 2_000  # of a message, in which unknown names are looked for
TURNS_BACK = 6


class Namer:
    def __init__(self, glossary: Glossary, classifiers: Classifiers, types: Sequence[str]) -> None:
        self.glossary, self._classifiers, self._types = glossary, classifiers, types
        # Earlier turns are read again at every later one.
        self._unknown_types = lru_cache(256)(classifiers.types)
        self._entry_type = lru_cache(4096)(self._type_entry)

    def names(self, history: Sequence[Turn], *, typed: bool) -> list[Name]:
        """Those of the last turn. Without `typed`, the typer is not run."""
        known = self._known(history, typed=typed)
        unknown = self._unknown(history[-1].content, known, typed=typed and bool(self._types))
        return sorted([*known, *unknown], key=lambda name: name.start)

    def _known(self, history: Sequence[Turn], *, typed: bool) -> list[Name]:
        text, typed = history[-1].content, typed and bool(self._types)
        context = [turn.content for turn in history[-TURNS_BACK:-1] if turn.role != "system"]
        known = []
        for mention in self.glossary.find(text, context)[:MAX_NAMES] if self.glossary else ():
            if isinstance(entry := mention.meaning, Entry):
                kind = _sure(self._entry_type(entry) if typed else None)
                place = mention.text, mention.start, mention.end
                known.append(Name(*place, *kind, definition=entry.note, term=entry.name))
        return known

    def _unknown(self, text: str, known: Sequence[Name], *, typed: bool) -> list[Name]:
        text = text[:MAX_CHARS]
        spans = tuple(
            (start, end)
            for start, end in find_names(text, self.glossary)
            if not any(start < name.end and name.start < end for name in known)
        )[: MAX_NAMES - len(known)]
        choices = self._unknown_types(text, spans) if typed else [None] * len(spans)
        return [
            Name(text[start:end], start, end, *_sure(choice))
            for (start, end), choice in zip(spans, choices, strict=True)
        ]

    def _type_entry(self, entry: Entry) -> Choice:
        """The "green tea" of its definition says far more than "Brelvo" in a message does."""
        for name in self._types:
            if keys(name) == keys(entry.category):
                return Choice(name, 1.0)
        sentence = f"{entry.name} is {entry.meaning}."
        noun = entry.category and re.search(rf"(?i) ({re.escape(entry.category)})\b", sentence)
        span = noun.span(1) if noun else (0, len(entry.name))
        return self._classifiers.types(sentence, [span])[0]

    def latest(self, history: Sequence[Turn], *, typed: bool) -> list[Name]:
        """The names of the latest turn that has any. The bot's own count if they are known."""
        for stop in range(len(history), max(0, len(history) - TURNS_BACK), -1):
            role = history[stop - 1].role
            if role == "user":
                names = self.names(history[:stop], typed=typed)
            else:
                names = self._known(history[:stop], typed=typed) if role == "assistant" else []
            if names:
                return names
        return []

    def notes(self, history: Sequence[Turn]) -> list[str]:
        """A definition for a name that the glossary knows, and else the name's type.

        After an unknown name, older ones give no note: a model would apply it to the new name.
        """
        names = self.latest(history, typed=False) if self._types else []
        if all(name.definition for name in names):
            return self.glossary.notes(history) if self.glossary else []
        own = [name.definition for name in names if name.definition]
        types = [
            f"{name.text} is {article_for(name.type)} {name.type.replace('_', ' ')}."
            for name in self.latest(history, typed=True)
            if name.type and not name.definition
        ]
        return list(dict.fromkeys(own + types))[:MAX_NOTES]


def _sure(choice: Choice | None) -> tuple[str | None, float | None]:
    return (None, None) if not choice or choice.abstained else (choice.label, choice.score)
