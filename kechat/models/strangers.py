"""The names in a message that a model can know nothing about.

A small model is a poor judge of what it knows, so a run that had drills is told.
"""

from collections.abc import Sequence

from kechat.knowledge.lexicon import lexicon
from kechat.knowledge.names import find_names
from kechat.knowledge.words import STOP_WORDS, keys, singulars, split_words
from kechat.models.vocabulary import Vocabulary

_MOST = 2
_CHARS_READ = 500


def strangers(text: str, told: Sequence[str], vocabulary: Vocabulary) -> list[str]:
    """Each has a word that is not in `told`, nor in WordNet, nor a whole token of the model's."""
    text, known = text[-_CHARS_READ:], set(keys(" ".join(told)))

    def is_strange(word: str, key: str) -> bool:
        if key in STOP_WORDS or not key[0].isalpha() or known.intersection((key, *singulars(key))):
            return False
        spellings = {word, key.capitalize(), key.upper(), key[0] + key[1:].capitalize()}
        spellings.update(singulars(key))
        is_a_token = any(len(vocabulary.plain(f" {one}")) == 1 for one in spellings)
        return not (is_a_token or lexicon().uses(key))

    if not any(is_strange(word.text, word.key) for word in split_words(text)):
        return []
    names = dict.fromkeys(text[start:end] for start, end in find_names(text))
    unlisted = (name for name in names if not lexicon().senses(" ".join(keys(name))))
    return [n for n in unlisted if any(is_strange(w.text, w.key) for w in split_words(n))][-_MOST:]
