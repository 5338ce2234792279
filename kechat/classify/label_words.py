"""KPT's first step: from each label's name to many words that stand for it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from kechat.classify.cloze import MaskedLM
from kechat.classify.names import spoken
from kechat.classify.polarity import polarity_words
from kechat.corpus.labelled import Label
from kechat.knowledge.wordnet import load_wordnet

_NEIGHBOURS = 50
_RELATIVES = 20
_SENSES = 3


@dataclass(frozen=True)
class LabelWords:
    own: list[str]  # the name, then the user's words; refinement never drops these
    found: list[str]


def label_words(
    labels: Sequence[Label], model: MaskedLM, *, sentiment: bool, expand: bool
) -> list[LabelWords]:
    names = [spoken(label.name) for label in labels]
    own = [list(dict.fromkeys([n, *label.words])) for n, label in zip(names, labels, strict=True)]
    if not expand:
        return [LabelWords(words, []) for words in own]
    lexicon = polarity_words(names) if sentiment else [[] for _ in names]
    parts = [_content_words(" ".join(words)) for words in own]
    uses = Counter(word for words in parts for word in words)
    found = []
    for label, polar, words in zip(labels, lexicon, parts, strict=True):
        described = _content_words(label.description)
        seeds = [word for word in words if uses[word] == 1] or words or described
        found.append(polar or [*words, *described, *_expansion(seeds, model)])
    return without_shared(own, found)


def without_shared(own: Sequence[list[str]], found: Sequence[list[str]]) -> list[LabelWords]:
    """Drop each found word that another label also has."""
    both = list(zip(own, found, strict=True))
    uses = Counter(word for mine, more in both for word in {*mine, *more})
    return [
        LabelWords(
            mine, [word for word in dict.fromkeys(more) if uses[word] == 1 and word not in mine]
        )
        for mine, more in both
    ]


def _content_words(text: str) -> list[str]:
    words = dict.fromkeys(re.findall(r"[^\W\d_]{2,}", text.lower()))
    return [word for word in words if word not in _stop_words()]


def _stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return ENGLISH_STOP_WORDS


def _expansion(seeds: Sequence[str], model: MaskedLM) -> list[str]:
    """WordNet's relatives of the seeds, and their neighbours among the model's embeddings."""
    if not seeds:
        return []
    wordnet = load_wordnet()
    lemmas = [lemma for seed in seeds for lemma in _lemmas(wordnet, seed)]
    unwanted = _stop_words() | {other.name() for lemma in lemmas for other in lemma.antonyms()}
    ranked = [word for word in model.nearest_words(seeds) if word not in unwanted]
    # Most relatives come from a sense that the user did not mean. Those far from the seeds go.
    related = {word.lower() for lemma in lemmas for word in _relatives(lemma)}
    relatives = islice((word for word in ranked if word in related), _RELATIVES)
    neighbours = islice(filter(wordnet.morphy, ranked), _NEIGHBOURS)
    return [*relatives, *neighbours]


def _lemmas(wordnet: Any, word: str) -> Iterator[Any]:
    """The word in its commonest senses, as a noun and as an adjective."""
    for part in ("n", "a"):
        forms = (word, wordnet.morphy(word, part))
        for sense in wordnet.synsets(word, part)[:_SENSES]:
            yield next((x for x in sense.lemmas() if x.name().lower() in forms), sense.lemmas()[0])


def _relatives(lemma: Any) -> Iterator[str]:
    sense = lemma.synset()
    for near in (sense, *sense.hyponyms(), *sense.similar_tos(), *sense.in_topic_domains()):
        yield from near.lemma_names()
    for derived in (*lemma.derivationally_related_forms(), *lemma.pertainyms()):
        yield derived.name()
