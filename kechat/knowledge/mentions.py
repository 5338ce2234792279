"""A mention, and what its spelling and its neighbours say about it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from kechat.knowledge.entries import Entry
from kechat.knowledge.lexicon import Sense, lexicon
from kechat.knowledge.words import (
    BE,
    BEFORE_A_VERB,
    DETERMINERS,
    PREPOSITIONS,
    STOP_WORDS,
    Word,
    split_words,
)

_Found = TypeVar("_Found")
_PUNCTUATION = re.compile(r"[^\w\s'’-]")


@dataclass(frozen=True)
class Mention:
    """Characters `start` to `end` of a text, and what they mean."""

    text: str
    start: int
    end: int
    meaning: Entry | Sense
    plural: bool = False

    @property
    def term(self) -> str:
        return self.meaning.term if isinstance(self.meaning, Entry) else self.meaning.spelling

    @property
    def definition(self) -> str:
        return self.meaning.meaning if isinstance(self.meaning, Entry) else self.meaning.definition

    @property
    def hypernym(self) -> str:
        return self.meaning.category if isinstance(self.meaning, Entry) else self.meaning.hypernym


@dataclass(slots=True)
class Span:
    """Words `first` up to `stop` of a text."""

    source: str
    all_words: Sequence[Word]
    first: int
    stop: int

    @property
    def words(self) -> Sequence[Word]:
        return self.all_words[self.first : self.stop]

    @property
    def text(self) -> str:
        return self.source[self.words[0].start : self.words[-1].end]

    @property
    def phrase(self) -> str:
        return " ".join([word.key for word in self.words])

    def mention(self, meaning: Entry | Sense, *, plural: bool) -> Mention:
        return Mention(self.text, self.words[0].start, self.words[-1].end, meaning, plural)

    def is_punctuated_like(self, spelling: str) -> bool:
        """ "New York" is not in "that is new. York is old"."""
        return set(_PUNCTUATION.findall(self.text)) <= set(spelling)

    def _neighbour(self, left: int) -> bool:
        """Whether words `left` and `left + 1` exist with no punctuation between them."""
        if left < 0 or left + 1 >= len(self.all_words):
            return False
        gap = self.source[self.all_words[left].end : self.all_words[left + 1].start]
        return not gap.strip(" -'’")

    @property
    def before(self) -> Word | None:
        return self.all_words[self.first - 1] if self._neighbour(self.first - 1) else None

    @property
    def after(self) -> Word | None:
        return self.all_words[self.stop] if self._neighbour(self.stop - 1) else None

    @property
    def is_capitalised(self) -> bool:
        """Whether it has a capital that neither the start of a sentence nor shouting explains."""
        marked = (w.text[1:] if w.opens_sentence else w.text for w in self.words if w.key != "i")
        return any(text != text.lower() for text in marked) and not self.source.isupper()

    @property
    def is_part_of_a_name(self) -> bool:
        """Like "Jordan" in "Michael Jordan"."""
        if not self.words[-1].text[0].isupper():
            return False
        if self.is_capitalised and re.match(" of (the )?[A-Z]", self.source[self.words[-1].end :]):
            return lexicon().is_everyday(self.words[-1].key)
        return any(
            word.text.istitle()
            and word.key not in STOP_WORDS
            and not (word.opens_sentence and lexicon().is_everyday(word.key))
            for word in (self.before, self.after)
            if word
        )

    @property
    def is_modifier(self) -> bool:
        """Like "apple" in "apple pie" and "sugar" in "sugar-free"."""
        start, end = self.words[0].start, self.words[-1].end
        if "-" in (self.source[start - 1 : start], self.source[end : end + 1]):
            return True
        return self.after is not None and lexicon().noun_share(self.after.key) > 0.5

    @property
    def has_determiner(self) -> bool:
        """Whether a determiner, a number or an adjective comes before it."""
        if self.before is None:
            return False
        key = self.before.key
        describes = key not in STOP_WORDS and lexicon().uses(key).keys() & {"a", "n"}
        verb_uses = lexicon().uses(key).get("v", 0)
        is_verb = 2 * verb_uses > sum(lexicon().uses(key).values()) and not key.endswith("ed")
        return key in DETERMINERS or key.isdigit() or bool(describes and not is_verb)

    @property
    def is_noun(self) -> bool:
        """Whether an everyday word is used as a noun here."""
        if len(self.words) > 1:
            return True
        key, before = self.phrase, self.before.key if self.before else ""
        uses, share = lexicon().uses(key), lexicon().noun_share(key)
        if "v" in uses and key.endswith("ing"):
            takes_object = self.after is not None and self.after.key in DETERMINERS
            return "n" in uses and before not in BE and not takes_object
        if "v" in uses and before in BEFORE_A_VERB:
            return before == "to" and share > 0.9
        if "a" in uses and share < 0.7 and (before in BE or before in ("so", "very", "s")):
            return False
        return share >= (0.2 if before in DETERMINERS | PREPOSITIONS - {"to"} else 0.5)

    @property
    def may_be_a_name(self) -> bool:
        """An everyday noun written as a name is: "I like Apple", "apple makes phones"."""
        if self.is_capitalised:
            return True
        bare = len(self.words) == 1 and not self.has_determiner
        return bare and lexicon().is_countable(self.phrase)


def longest_first(
    text: str, openings: Sequence[set[str]], resolve: Callable[[Span], _Found | None]
) -> Iterator[tuple[Span, _Found]]:
    """The spans that `resolve` accepts. Where two overlap, the longer wins, then the earlier.

    A span is tried if it is one word, or one word more than a phrase in `openings`.
    """
    words = split_words(text)
    candidates = {(-1, first) for first in range(len(words))}
    for phrases in openings:
        for first, word in enumerate(words):
            phrase, stop = word.key, first + 1
            while phrase in phrases and stop < len(words):
                phrase, stop = f"{phrase} {words[stop].key}", stop + 1
                candidates.add((first - stop, first))
    free = [True] * len(words)
    found = {}
    for negative_length, first in sorted(candidates):
        stop = first - negative_length
        if not all(free[first:stop]):
            continue
        if (result := resolve(span := Span(text, words, first, stop))) is not None:
            free[first:stop] = [False] * (stop - first)
            found[first] = span, result
    return (found[first] for first in sorted(found))
