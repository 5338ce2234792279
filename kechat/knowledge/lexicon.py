"""What WordNet says about a word: its parts of speech, how common it is, and its noun senses."""

import math
import re
import string
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

from kechat.knowledge.wordnet import load_wordnet
from kechat.knowledge.words import IRREGULAR_PLURALS, STOP_WORDS, keys, openings_of, singulars, stem

_POS_IN_SENSE_KEY = {"1": "n", "2": "v", "3": "a", "4": "r", "5": "a"}
_REMEMBERED = 1 << 17


@lru_cache(maxsize=1024)  # a dialogue's turns are read again for each of its replies
def content_stems(text: str) -> frozenset[str]:
    return frozenset(stem(key) for key in keys(text) if key not in STOP_WORDS and len(key) > 2)


@dataclass(frozen=True)
class Sense:
    """One meaning of a noun."""

    synset: Any
    spelling: str
    uses: int  # how often WordNet's tagged corpus has the word with this meaning

    @property
    def is_name(self) -> bool:
        return not self.spelling.islower()

    @property
    def field(self) -> str:
        """A broad class: food, person, artifact, location and so on."""
        return self.synset.lexname().removeprefix("noun.")

    @cached_property
    def definition(self) -> str:
        gloss = re.sub(r"^\(.*?\) *", "", self.synset.definition()).partition(";")[0].strip()
        names_a_class = content_stems(gloss) & content_stems(_names(self.ancestors))
        if names_a_class or re.match("(an?|the|any|one|someone) ", gloss) or not self.hypernym:
            return gloss
        return f"{self.hypernym}; {gloss}"  # some glosses only add to their parent's

    @cached_property
    def ancestors(self) -> set[Any]:
        """With itself."""
        return {above for path in self.synset.hypernym_paths() for above in path}

    @cached_property
    def parents(self) -> list[Any]:
        parents = self.synset.instance_hypernyms() or self.synset.hypernyms()
        # Of several, prefer one that the definition names: wine is a drink before it is a drug.
        said = content_stems(self.synset.definition())
        return sorted(parents, key=lambda p: (not said & content_stems(_names([p])), p.offset()))

    @cached_property
    def hypernym(self) -> str:
        """The nearest class with a familiar name: a snake is a reptile, sooner than a diapsid."""
        above = self.parents[:1]
        for _ in range(2):
            above += sorted(above[-1].hypernyms(), key=lambda p: p.offset())[:1] if above else []
        names = [name.replace("_", " ") for p in above for name in p.lemma_names()[:2]]
        names = [name for name in names if name.lower() != self.spelling.lower()]
        familiar = (name for name in names if all(map(lexicon().is_familiar, keys(name))))
        return next(familiar, names[0] if names else "")

    @cached_property
    def core(self) -> frozenset[str]:
        """The stems of its own names, its definition and its parents' names."""
        return content_stems(f"{_names([self.synset, *self.parents])} {self.synset.definition()}")

    @cached_property
    def signature(self) -> frozenset[str]:
        """The stems that one expects near this meaning."""
        synset = self.synset
        defined = [*self.parents, *synset.topic_domains()]
        named = [
            *defined,
            *(grandparent for parent in self.parents for grandparent in parent.hypernyms()),
            *sorted(synset.hyponyms(), key=lambda child: child.offset())[:30],
            *synset.part_meronyms(),
            *synset.part_holonyms(),
            *synset.member_holonyms(),
        ]
        texts = [_names(named), *synset.examples(), *(other.definition() for other in defined)]
        return self.core | content_stems(" ".join(texts))


def _names(synsets: Iterable[Any]) -> str:
    return " ".join(name for synset in synsets for name in synset.lemma_names())


def _is_slur(synset: Any) -> bool:
    usage = _names(synset.usage_domains())
    return bool(re.search("slur|disparagement|offensive (term|name)", usage + synset.definition()))


class Lexicon:
    def __init__(self) -> None:
        self._wordnet = load_wordnet()
        self._sense_uses: dict[str, int] = {}
        self._word_uses: Counter[tuple[str, str]] = Counter()
        for line in self._read("cntlist.rev").splitlines():
            sense_key, _, count = line.split()
            word, _, code = sense_key.partition("%")
            self._sense_uses[sense_key] = int(count)
            self._word_uses[word, _POS_IN_SENSE_KEY[code[0]]] += int(count)
        self.senses = lru_cache(_REMEMBERED)(self._senses)
        self.uses = lru_cache(_REMEMBERED)(self._uses)
        self.base_noun = lru_cache(_REMEMBERED)(self._base_noun)
        self.rarity = lru_cache(_REMEMBERED)(self._rarity)
        self.is_everyday = lru_cache(_REMEMBERED)(self._is_everyday)

    def _read(self, name: str) -> str:
        with self._wordnet.open(name) as file:
            return file.read()

    @cached_property
    def irregular_forms(self) -> dict[str, str]:
        """From "mice" to "mouse" and from "swam" to "swim"."""
        lines = (self._read("verb.exc") + self._read("noun.exc")).splitlines()
        return {line.split()[0]: line.split()[1] for line in lines} | IRREGULAR_PLURALS

    @cached_property
    def _glosses(self) -> str:
        return " ".join(re.findall(r"\| (.*)", self._read("data.noun"))).lower()

    @cached_property
    def _gloss_words(self) -> Counter[str]:
        return Counter(re.findall("[a-z]+", self._glosses))

    @cached_property
    def _gloss_stems(self) -> Counter[str]:
        stems: Counter[str] = Counter()
        for word, count in self._gloss_words.items():
            stems[stem(word)] += count
        return stems

    @cached_property
    def _after_a(self) -> Counter[str]:
        ends_phrase = r"(?=[;,)\"]| (?:of|or|in|that|with|for|to|and|is|on|as|by|from)\b|  )"
        return Counter(re.findall(rf"\ban? ([a-z]+){ends_phrase}", self._glosses))

    @cached_property
    def nouns(self) -> list[str]:
        return sorted(name.replace("_", " ") for name in self._wordnet.all_lemma_names("n"))

    @cached_property
    def openings(self) -> set[str]:
        return openings_of(self.nouns)

    @cached_property
    def common_words(self) -> list[str]:
        """Short nouns that everyone knows."""
        common = (word for (word, pos), uses in self._word_uses.items() if pos == "n" and uses > 4)
        return sorted(word for word in common if word.isalpha() and 3 < len(word) < 8)

    def is_well_known(self, noun: str) -> bool:
        """Whether the tagged corpus has it, or other words are defined through it."""
        return self._word_uses[noun.replace(" ", "_"), "n"] > 0 or self._gloss_words[noun] > 2

    def _rarity(self, word_stem: str) -> float:
        """From about 0.1 for the commonest words to 1 for rare ones."""
        return min(1.0, max(0.1, math.log(6000 / (1 + self._gloss_stems[word_stem])) / 5))

    def is_familiar(self, key: str) -> bool:
        return self._gloss_stems[stem(key)] >= 12

    def is_countable(self, noun: str) -> bool:
        """Whether definitions say "an apple", as they do not say "a music"."""
        return self._after_a[noun] >= max(2, 0.03 * self._gloss_words[noun])

    def _uses(self, key: str) -> dict[str, int]:
        """For each part of speech that the word can be, one more than its count in the corpus."""
        uses = {}
        for pos in "nvar":
            if base := self._wordnet.morphy(key, pos):
                bases = {base, *(singulars(key) if pos == "n" else ())}
                if pos == "v" and key.endswith("ing") and base == key:
                    bases.add(key[:-3])
                uses[pos] = 1 + sum(self._word_uses[word, pos] for word in bases)
        return uses

    def noun_share(self, key: str) -> float:
        """How often the word is a noun. A word that WordNet lacks is taken for one."""
        uses = self.uses(key)
        if key in STOP_WORDS or not key.isalpha():
            return 0.0
        return uses.get("n", 0) / sum(uses.values()) if uses else 1.0

    def _is_everyday(self, key: str) -> bool:
        """Whether it is a word of English when written in lower case."""
        if key in STOP_WORDS or key.isdigit() or self.uses(key).keys() & {"v", "r"}:
            return True
        return any(
            lemma.name().islower()
            for form in (key, *singulars(key))
            for lemma in self._wordnet.lemmas(form)
        )

    def is_misspelling(self, key: str) -> bool:
        """Whether one slip of the keys turns a common word into this one."""
        slips = set()
        for place in range(1, len(key) + 1):
            left, right = key[:place], key[place:]
            slips |= {left + right[1:], left + right[1::-1] + right[2:]}
            slips.update(left + letter + right for letter in string.ascii_lowercase)
            slips.update(left + vowel + right[1:] for vowel in "aeiou" if right[:1] in "aeiou")
        return any(len(slip) > 3 and stem(slip) in self._common_stems for slip in slips)

    @cached_property
    def _common_stems(self) -> frozenset[str]:
        return frozenset(stem(word) for (word, _), uses in self._word_uses.items() if uses >= 5)

    def _base_noun(self, phrase: str) -> str | None:
        """The form under which WordNet lists a noun, given as keys with spaces between."""
        head, space, last = phrase.rpartition(" ")
        forms = [head + space + word for word in (last, *singulars(last))]
        if not space and last in self.irregular_forms and "v" not in self.uses(last):
            forms.append(self.irregular_forms[last])
        listed = [form for form in forms if self._has_noun(form) and self.senses(form)]
        # "peanuts" and "physics" both have entries of their own, but only one is no plural.
        if len(listed) > 1 and listed[0] == phrase and self.senses(phrase)[0].is_name:
            return phrase
        return max(reversed(listed), key=lambda form: self._word_uses[form, "n"], default=None)

    def _has_noun(self, phrase: str) -> bool:
        lemma = phrase.replace(" ", "_")
        return self._wordnet.morphy(lemma, "n", check_exceptions=False) == lemma

    def _senses(self, noun: str) -> tuple[Sense, ...]:
        """The meanings of a base noun, commonest first. Slurs are left out."""
        return tuple(
            Sense(
                lemma.synset(), lemma.name().replace("_", " "), self._sense_uses.get(lemma.key(), 0)
            )
            for lemma in self._wordnet.lemmas(noun.replace(" ", "_"), "n")
            if not _is_slur(lemma.synset())
        )


@cache
def lexicon() -> Lexicon:
    return Lexicon()
