"""Giving an entity an invented name, so that nothing is known of it but what a note says."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from kechat.corpus.dialogues import Dialogue, Turn
from kechat.knowledge.entities import with_entities
from kechat.knowledge.entries import Entry, bare_term
from kechat.knowledge.glossary import Glossary
from kechat.knowledge.lexicon import lexicon
from kechat.knowledge.mentions import Span, longest_first
from kechat.knowledge.words import (
    STOP_WORDS,
    keys,
    openings_of,
    singulars,
    split_words,
    with_article_for,
)

_ONSETS = (
    "b br bl c ch cl cr d dr f fl fr g gl gr h j k kr "
    "l m n p pl pr qu r s sh sk sl st t th tr v w z"
)
_MIDDLES = "b d f g k l ll m mb n nd nt p r rd rk rm rv s sk st t th v x z lv"
_VOWELS = "a a a e e e i i o o u ai ea ia io ou y"
_ENDINGS = "n l r x m k th nt ck ne ra lo"


def invent_name(chance: random.Random) -> str:
    """A capitalised word that can be said aloud, and that WordNet lacks."""
    while True:
        parts = [_ONSETS] if chance.random() < 0.85 else []
        parts += [_VOWELS, *[_MIDDLES, _VOWELS] * chance.choice((1, 1, 2))]
        parts += [_ENDINGS] if chance.random() < 0.6 else []
        word = "".join(chance.choice(choices.split()) for choices in parts)
        if len(word) > 4 and word not in STOP_WORDS and not lexicon().uses(word):
            return word.capitalize()


class Renaming:
    """Replaces entities under any of their spellings: case, number, aliases and a surname."""

    def __init__(self, names: Iterable[tuple[Entry, str]]) -> None:
        self._new: dict[str, tuple[str, bool]] = {}  # the name, and whether it is a plural
        for entry, name in names:
            for spelling in _spellings(entry):
                *first, last = keys(spelling)
                ones = [one for one in singulars(last) if not entry.is_name and lexicon().uses(one)]
                self._new.setdefault(" ".join([*first, last]), (name, bool(ones)))
                for one in ones:
                    self._new.setdefault(" ".join([*first, one]), (name, False))
        self._openings = openings_of(self._new)

    def _resolve(self, span: Span) -> str | None:
        phrase, last = span.phrase, span.words[-1].key
        if phrase in self._new:
            if STOP_WORDS.issuperset(phrase.split()) and not span.is_capitalised:
                return None  # "up" is not the film
            name, is_plural = self._new[phrase]
            return name + "s" * is_plural
        ones = (phrase.removesuffix(last) + one for one in singulars(last))
        return next((f"{self._new[one][0]}s" for one in ones if one in self._new), None)

    def text(self, text: str) -> str:
        result, position = "", 0
        for span, name in longest_first(text, [self._openings], self._resolve):
            result += text[position : span.words[0].start]
            result = with_article_for(result, name) or result
            result, position = result + name, span.words[-1].end
        return result + text[position:]

    def turns(self, turns: Iterable[Turn]) -> tuple[Turn, ...]:
        return tuple(Turn(t.role, self.text(t.content), self.text(t.knowledge)) for t in turns)


def _spellings(entry: Entry) -> Iterator[str]:
    spellings = [entry.name, *(bare_term(alias) for alias in entry.aliases if len(alias) > 3)]
    yield from filter(keys, spellings)
    words = split_words(entry.name)
    if 1 < len(words) < 4 and all(word.text.istitle() for word in words):
        senses = lexicon().senses(words[-1].key)
        if words[0].key == "the":
            yield entry.name[words[1].start :]
        elif not lexicon().is_everyday(words[-1].key) and all(s.field == "person" for s in senses):
            yield words[-1].text


@dataclass(frozen=True)
class Renamed:
    dialogues: list[Dialogue]  # each lists its invented names as its `entities`
    entries: list[Entry]  # the definitions of those names


def rename_entities(dialogues: Sequence[Dialogue], glossary: Glossary) -> Renamed:
    """An entity's new name depends on its old one alone. Dialogues that name none are left out."""
    renamed, entries = [], []
    for dialogue in with_entities(dialogues, glossary):
        names = {
            _entry_of(term, dialogue, glossary): invent_name(random.Random(term.lower()))
            for term in dialogue.entities or ()
        }
        renaming = Renaming(names.items())
        turns = renaming.turns(dialogue.turns)
        said = " ".join(turn.content for turn in turns)
        if used := {entry: name for entry, name in names.items() if name in said}:
            renamed.append(Dialogue(turns, tuple(used.values())))
            entries += [
                replace(entry, term=name, definition=renaming.text(entry.note), aliases=())
                for entry, name in used.items()
                if entry.definition
            ]
    return Renamed(renamed, entries)


def _entry_of(term: str, dialogue: Dialogue, glossary: Glossary) -> Entry:
    """The entry that is spelled most like the term, then the one that suits the dialogue best."""
    said = {key for turn in dialogue.turns for key in keys(turn.content)}
    return max(
        glossary.lookup(term),
        key=lambda e: (e.term.lower() == term.lower(), len(said.intersection(keys(e.definition)))),
        default=Entry(term, ""),
    )
