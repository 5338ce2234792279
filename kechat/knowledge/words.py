"""English words by their spelling alone: boundaries, closed classes and inflection."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

# Chinese and Japanese mark no word boundaries, so each character stands alone. A possessive 's is
# a word of its own, while "don't" and "O'Brien" stay whole.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_LETTERS = rf"[^\W_{UNSPACED}]+"
_WORD = re.compile(rf"[{UNSPACED}]|{_LETTERS}(?:['’](?![sS]\b){_LETTERS})*(?:\+\+|#(?!\w))?")
_ARTICLE_BEFORE = re.compile(r"\b[Aa]n? $")
_SENTENCE_BREAK = re.compile(r"[.!?:…\n]")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = word_set("a an the")
DETERMINERS = ARTICLES | word_set(
    "this that these those my your his her its our their some any no each every another which "
    "what whose many much few several more most other both all s"
)
PREPOSITIONS = word_set(
    "of in on at by for from with without to into onto about as like than over under between "
    "among through throughout during after before since until within across along around near "
    "against towards toward via per upon off up down out above below behind beyond"
)
BE = word_set("am is are was were be been being i'm you're we're they're im isn't aren't wasn't")
BEFORE_A_VERB = word_set(
    "i you we they he she it who to not never always usually often also really just don't dont "
    "doesn't didn't can can't cannot could couldn't would wouldn't will won't should may might "
    "must i'd i'll i've you'd you'll you've we'll we've they'll they've please sometimes"
)
CONJUNCTIONS = word_set(
    "and or but nor so because although though while if unless whether that which who whom whose "
    "where when whereas how why"
)
STOP_WORDS = (
    DETERMINERS
    | PREPOSITIONS
    | BE
    | BEFORE_A_VERB
    | CONJUNCTIONS
    | word_set(
        "me him us them mine yours ours myself yourself itself one ones do does did done have has "
        "had having haven't hasn't get got go going gonna wanna there here then now too very only "
        "even ever still yet again such same own well else either neither something anything "
        "nothing everything someone anyone everyone hi hello hey bye goodbye yes yeah yea yep yup "
        "nope ok okay oh ah aw eh um hmm wow ha haha lol omg thanks thank sorry sure maybe u ur id "
        "ive thats whats cant didnt doesnt let lets two three four five six seven eight nine ten"
    )
)
# Nouns that are never what a conversation is about.
VAGUE_NOUNS = word_set(
    "thing lot stuff kind type sort way bit time day year people person guy man woman one part "
    "fact idea point case reason example number amount couple bunch ton piece place area world "
    "life name word term form sense matter problem question answer information detail favorite "
    "favourite fun interest use good best today tomorrow yesterday tonight week month moment "
    "level side end top rest course chance luck doubt clue opinion thought mind difference "
    "variety version item option choice experience subject topic wonder shame deal need help "
    "look try sound love hope guess plan start work fan kid folk friend group member order "
    "result effect purpose aspect feature majority percent half million billion thousand hundred "
    "gosh god goodness dude buddy sir chat talk situation issue process system basis origin"
)
IRREGULAR_PLURALS = {
    "children": "child",
    "feet": "foot",
    "geese": "goose",
    "lice": "louse",
    "mice": "mouse",
    "oxen": "ox",
    "people": "person",
    "teeth": "tooth",
}
_PLURAL_ENDINGS = [
    ("ies", "y"),
    ("s", ""),
    *((f"{stem}ves", f"{stem}f") for stem in ("l", "ea", "oa", "ie", "oo", "ar")),
    ("ives", "ife"),
    ("men", "man"),
    *((f"{stem}es", stem) for stem in ("s", "x", "z", "ch", "sh", "o")),
]


class Word(NamedTuple):
    text: str
    key: str  # without case or accents
    start: int
    end: int
    opens_sentence: bool


@lru_cache(maxsize=1 << 16)
def fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    letters = unicodedata.normalize("NFKD", word.casefold().replace("’", "'"))
    return "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")


def keys(text: str) -> list[str]:
    return _WORD.findall(text.lower()) if text.isascii() else list(map(fold, _WORD.findall(text)))


def openings_of(phrases: Iterable[str]) -> set[str]:
    """ "new york city" opens with "new" and with "new york"."""
    found: set[str] = set()
    for phrase in phrases:
        while (phrase := phrase.rpartition(" ")[0]) and phrase not in found:
            found.add(phrase)
    return found


def is_english(texts: Iterable[str]) -> bool:
    """English talk is about half grammar words, and other languages share few of them."""
    words = [key for text in texts for key in keys(text)]
    return sum(key in STOP_WORDS for key in words) > 0.25 * len(words)


def split_words(text: str) -> list[Word]:
    words: list[Word] = []
    for match in _WORD.finditer(text):
        opens = not words or bool(_SENTENCE_BREAK.search(text, words[-1].end, match.start()))
        words.append(Word(match[0], fold(match[0]), match.start(), match.end(), opens))
    return words


@lru_cache(maxsize=1 << 16)
def singulars(key: str) -> tuple[str, ...]:
    """The words that `key` could be the plural of."""
    if key in IRREGULAR_PLURALS:
        return (IRREGULAR_PLURALS[key],)
    if len(key) < 4 or key in STOP_WORDS or key.endswith("ss"):
        return ()
    return tuple(key.removesuffix(old) + new for old, new in _PLURAL_ENDINGS if key.endswith(old))


def plural(noun: str) -> str:
    head, of, rest = noun.partition(" of ")
    *modifiers, last = head.split(" ")
    irregular = {one: many for many, one in IRREGULAR_PLURALS.items()}
    if last in irregular:
        last = irregular[last]
    elif last.endswith("man") and last not in ("human", "German", "Roman"):
        last = last[:-3] + "men"
    elif re.search("[^aeiou]y$", last):
        last = last[:-1] + "ies"
    elif re.search("(ss|us|x|z|ch|sh)$", last):
        last += "es"
    elif re.search("(l|ea|oa)f$|ife$", last):
        last = re.sub("fe?$", "ves", last)
    elif not last.endswith("s"):
        last += "s"
    return " ".join([*modifiers, last]) + of + rest


def article_for(noun: str) -> str:
    vowel_sound = re.match("(?!uni|us[eu]|ut[ei]|eu|one)[aeiou]|hour|hono|heir", noun.lower())
    return "an" if vowel_sound else "a"


def with_article_for(before: str, noun: str) -> str | None:
    """`before`, with its closing "a" or "an" made to suit `noun`. None if it ends in neither."""
    article = _ARTICLE_BEFORE.search(before)
    return before[: article.start() + 1] + article_for(noun)[1:] + " " if article else None


@lru_cache(maxsize=1 << 17)
def stem(key: str) -> str:
    """A spelling that all regular inflections of a word share. Unrelated words may share it too."""
    while True:
        shorter = re.sub(r"(?<=..)(s|e|ed|ing)$|(?<=(.))\2$", "", key)
        shorter = re.sub("(?<=.)y$", "i", re.sub("v$", "f", re.sub("men$", "man", shorter)))
        if shorter == key:
            return key
        key = shorter
