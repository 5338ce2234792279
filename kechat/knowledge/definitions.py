"""Reading a definition: what it says of its term, and the class that it puts the term in."""

import re

from kechat.knowledge.lexicon import lexicon
from kechat.knowledge.words import (
    CONJUNCTIONS,
    DETERMINERS,
    PREPOSITIONS,
    STOP_WORDS,
    Word,
    keys,
    split_words,
    stem,
    word_set,
)

_BRACKETS = re.compile(r"\s*(\([^()]*\)|\[[^\[\]]*\])")
_COPULA = re.compile(r"\b(?:is|are|was|were|refers? to|means|denotes)\b,? +")
_PARTICIPLES = word_set(
    "made written known found built grown sung worn held born set run sold drawn spoken taken "
    "drunk eaten shown led native common popular similar famous responsible best able capable"
)
# "A kind of tea" is a tea.
_SEE_THROUGH = word_set(
    "type kind form sort variety species subspecies member one any some name term class "
    "piece part subset style genus family group pair version blend range set jar tin box slice"
)


def without_brackets(text: str) -> str:
    for _ in range(3):  # they nest
        text = _BRACKETS.sub("", text)
    return text.strip()


def predicate(term: str, definition: str) -> str:
    """ "Zorvia (tea) is a green tea." gives "a green tea". A bare phrase stays as it is."""
    text = without_brackets(definition) or definition
    if copula := _COPULA.search(text):
        subject = keys(text[: copula.start()])
        names_term = {stem(key) for key in subject} & {stem(key) for key in keys(term)}
        has_clause = bool(subject) and subject[-1] in CONJUNCTIONS
        opens_with_name = text[0].isupper() and text.rstrip('"').endswith(".")
        if not has_clause and (
            opens_with_name or (names_term and len(subject) <= len(keys(term)) + 1)
        ):
            text = text[copula.end() :]
    return text.rstrip(". ") or definition


def head_noun(phrase: str) -> str:
    """ "a kind of smoked green tea from the hills" gives "green tea". Empty if there is none."""
    words = split_words(phrase)
    found, start = "", 0
    while start < len(words):
        end = _end_of_noun_phrase(phrase, words, start)
        found = _compound(phrase, words[start:end]) or found
        leads_on = end > start and stem(words[end - 1].key) in map(stem, _SEE_THROUGH)
        if not (leads_on and end < len(words) and words[end].key in ("of", "for")):
            break
        start = end + 1
    return "" if found in _SEE_THROUGH - {"genus", "family", "group", "species"} else found


def _end_of_noun_phrase(phrase: str, words: list[Word], start: int) -> int:
    for index in range(start, len(words)):
        word = words[index]
        gap = phrase[words[index - 1].end : word.start] if index > start else " "
        if gap == "-" or phrase[word.end : word.end + 1] == "-":
            continue
        if word.key in PREPOSITIONS or word.key in CONJUNCTIONS - {"and", "or"} or ";" in gap:
            return index
        before = words[index - 1]
        if index == start or not before.text.islower() or lexicon().noun_share(before.key) < 0.3:
            continue
        following = words[index + 1].key if index + 1 < len(words) else "of"
        if (
            word.key in ("and", "or")
            and gap == " "
            and _joins_modifiers(before, words[index + 1 :])
        ):
            continue
        verb_like = word.key.endswith(("ed", "ing")) and "v" in lexicon().uses(word.key)
        opens_clause = following in STOP_WORDS or following.endswith("ly")
        is_noun = word.key.endswith("ing") and following == "of" and "n" in lexicon().uses(word.key)
        if (
            gap.strip(" '’\"/")
            or word.key in STOP_WORDS - {"s"}
            or lexicon().uses(word.key).keys() == {"r"}
            or ((verb_like or word.key in _PARTICIPLES) and opens_clause and not is_noun)
            or (verb_like and lexicon().noun_share(word.key) == 0 and word.key.endswith("ing"))
        ):
            return index
    return len(words)


def _joins_modifiers(left: Word, rest: list[Word]) -> bool:
    """As in "a club and ball sport" and "the tenth and final episode"."""
    if rest and all("a" in lexicon().uses(word.key) for word in (left, rest[0])):
        return True
    return len(rest) > 1 and all(lexicon().noun_share(word.key) > 0.5 for word in rest[:2])


def _compound(phrase: str, words: list[Word]) -> str:
    """The longest noun in WordNet that ends the phrase, in the singular."""
    if not words or words[-1].key in STOP_WORDS:
        return ""
    words = [word for word in words[-3:] if word.key not in DETERMINERS]
    for start in range(len(words)):
        if noun := lexicon().base_noun(" ".join(word.key for word in words[start:])):
            senses = lexicon().senses(noun)
            return noun if any(not sense.is_name for sense in senses) else senses[0].spelling
    last = words[-1]
    return last.text if last.text.islower() and not lexicon().uses(last.key) else ""
