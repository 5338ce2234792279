"""A glossary entry, and what follows from its term and definition."""

import re
from dataclasses import dataclass
from functools import cached_property

from kechat.knowledge.definitions import head_noun, predicate, without_brackets
from kechat.knowledge.lexicon import Sense, content_stems, lexicon
from kechat.knowledge.senses import matching_sense
from kechat.knowledge.words import STOP_WORDS, keys, split_words

_QUALIFIER = re.compile(r"\s+\([^()]*\)$")


def bare_term(term: str) -> str:
    """ "Java (programming language)" is written "Java" in a sentence."""
    return _QUALIFIER.sub("", term) if term.endswith(")") else term


def _can_be(sense: Sense, noun: str) -> bool:
    kinds = lexicon().senses(noun.lower())
    return any(k.synset in sense.ancestors for k in kinds) or any(
        k.field == sense.field for k in kinds[:1]
    )


@dataclass(frozen=True)
class Entry:
    term: str
    definition: str
    hypernym: str = ""
    aliases: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return bare_term(self.term)

    @cached_property
    def meaning(self) -> str:
        """The definition without its subject: "a smoked green tea"."""
        return predicate(self.name, self.definition)

    @property
    def note(self) -> str:
        """The definition as a model is told it, naming the term."""
        text = without_brackets(self.definition) or self.definition
        opening, name = keys(text)[: len(keys(self.name)) + 1], keys(self.name)
        return text if name in (opening[1:], opening[:-1]) else f"{self.name}: {self.meaning}"

    @cached_property
    def signature(self) -> frozenset[str]:
        return content_stems(f"{self.term} {self.definition} {self.hypernym}")

    @cached_property
    def sense(self) -> Sense | None:
        """The same meaning in WordNet, if it has the term."""
        noun = lexicon().base_noun(" ".join(keys(self.name)))
        if not noun:
            return None
        senses, kinds = (
            lexicon().senses(noun),
            {k.synset for k in lexicon().senses(self.head.lower())},
        )
        of_that_kind = [sense for sense in senses if sense.ancestors & kinds]
        return matching_sense(of_that_kind or senses, self.signature, noun)

    @cached_property
    def head(self) -> str:
        """The class that the glossary itself gives."""
        return self.hypernym or head_noun(self.meaning) or head_noun(self.term[len(self.name) :])

    @cached_property
    def category(self) -> str:
        """The glossary's hypernym, else the head of its definition, else WordNet's hypernym."""
        choices = [self.head, self.sense.hypernym if self.sense else ""]
        if self.sense and not (self.hypernym or self.is_name or _can_be(self.sense, self.head)):
            choices.reverse()  # "movie: sequence of images" does not make a movie a sequence
        return next((c for c in choices if c and keys(c) != keys(self.name)), "")

    @cached_property
    def is_name(self) -> bool:
        """A proper name, rather than a common noun that a glossary happens to capitalise."""
        later = [w for w in split_words(self.name)[1:] if w.key not in STOP_WORDS]
        if self.name.islower() or (later and all(word.text.islower() for word in later)):
            return False
        if self.name[1:] != self.name[1:].lower() and not later:
            return True
        if re.match(rf"(An?|The) {re.escape(self.name.lower())}\b", self.definition):
            return False
        return self.sense is None or self.sense.is_name
