"""Choosing among meanings by the words around them (extended Lesk, with frequency priors)."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from kechat.knowledge.lexicon import Sense, content_stems, lexicon
from kechat.knowledge.words import STOP_WORDS, VAGUE_NOUNS, keys, stem

# About one telling word in common between a meaning and its context.
SUPPORTED = 0.45
_RELATED_WORD_WEIGHT = 0.35
_LOG_ODDS_PER_FIT = 1.6
_MIN_CONFIDENCE = 0.62


@lru_cache(maxsize=1 << 16)
def _evidence(key: str) -> dict[str, float]:
    """A word speaks for itself, and faintly for the words of its own first meaning."""
    noun = lexicon().base_noun(key)
    if key in STOP_WORDS or len(key) < 3 or noun in VAGUE_NOUNS:
        return {}
    related = lexicon().senses(noun)[0].core if noun and lexicon().noun_share(key) > 0.4 else ()
    return dict.fromkeys(related, _RELATED_WORD_WEIGHT) | {stem(key): 1.0}


class Context:
    """The words of a conversation, as evidence of what it is about."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = list(texts)

    @cached_property
    def _forms(self) -> dict[str, str]:
        return {stem(key): key for text in self.texts for key in keys(text)}

    @cached_property
    def _weights(self) -> dict[str, float]:
        weights: dict[str, float] = {}
        for key in self._forms.values():
            for word_stem, weight in _evidence(key).items():
                weights[word_stem] = weights.get(word_stem, 0.0) + weight
        return weights

    @cached_property
    def turn_counts(self) -> Counter[str]:
        """For each stem, the number of turns that have it."""
        return Counter(word_stem for text in self.texts for word_stem in content_stems(text))

    def fit(self, signature: frozenset[str], phrase: str) -> float:
        """How well a meaning of `phrase` suits the other words here."""
        own_stems = {stem(key) for key in phrase.split()}
        own = [_evidence(self._forms[s]) for s in sorted(own_stems) if s in self._forms]
        return math.fsum(
            lexicon().rarity(s) * min(1.0, self._weights[s] - sum(e.get(s, 0.0) for e in own))
            for s in (signature & self._weights.keys()) - own_stems
        )


def choose_sense(senses: Sequence[Sense], phrase: str, context: Context) -> Sense | None:
    """The meaning that the context favours, or None where it leaves the choice open."""
    if len(senses) < 2:
        return senses[0] if senses else None
    odds = [
        math.sqrt(1 + sense.uses)
        / (1 + rank) ** 0.8
        * math.exp(_LOG_ODDS_PER_FIT * min(6.0, context.fit(sense.signature, phrase)))
        for rank, sense in enumerate(senses)
    ]
    best = max(range(len(senses)), key=odds.__getitem__)
    # Leaving the commonest meaning takes more than a chance word or two.
    needed = _MIN_CONFIDENCE if best == 0 else 0.8
    return senses[best] if odds[best] >= needed * sum(odds) else None


def matching_sense(senses: Iterable[Sense], signature: frozenset[str], phrase: str) -> Sense | None:
    """The WordNet meaning, if any, that says the same as a definition with this signature."""
    other_words = signature - content_stems(phrase)

    def agreement(sense: Sense) -> float:
        shared = [*(sense.core & other_words), *(sense.signature & other_words)]
        return math.fsum(map(lexicon().rarity, shared)) / 2

    best = max(senses, key=agreement, default=None)
    return best if best and agreement(best) >= 0.4 else None
