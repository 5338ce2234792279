"""Finding names in raw text, also in lower case and where no glossary has them."""

import re
from collections.abc import Sequence

from kechat.knowledge.glossary import Glossary
from kechat.knowledge.lexicon import lexicon
from kechat.knowledge.mentions import Span
from kechat.knowledge.words import STOP_WORDS, Word, split_words, word_set

MAX_NAME_WORDS = 12
_LONGEST_WORD = 40

# Words of English, and of chat, that WordNet lacks.
_UNLISTED = word_set(
    "whenever wherever whichever whoever whatever however himself herself themselves ourselves "
    "yourselves oneself anybody everybody somebody nobody others hers theirs shall ought unlike "
    "amongst beside besides despite except versus whilst etc pls plz thx btw tbh imo idk asap "
    "app apps wifi blog blogs podcast podcasts smartphone smartphones selfie login username "
    "wont isnt arent wasnt werent couldnt wouldnt shouldnt havent hasnt youre theyre theres hows "
    "wheres whos gotta kinda sorta dunno howdy hiya heya yay ugh oops ooh nah meh hmmm hahaha"
)
_WITHIN_A_NAME = re.compile(r"[ -]| ?& ?| (of( the)?|de|del|la|van|von|der|da) |['’]s ")
_ADDRESS = re.compile(r"(?<!\S)(?:[^\s@]*@|\w+://|www\.)\S+")


def find_names(text: str, glossary: Glossary | None = None) -> list[tuple[int, int]]:
    """Where each name starts and ends, in order. A glossary's terms come first."""
    known = [(mention.start, mention.end) for mention in glossary.find(text)] if glossary else []
    taken = bytearray(len(text))
    for start, end in (*known, *(match.span() for match in _ADDRESS.finditer(text))):
        taken[start:end] = b"\1" * (end - start)
    words = split_words(text)
    capitals_count = _capitals_count(words)
    runs: list[list[Word]] = []
    for place, word in enumerate(words):
        if taken[word.start]:
            continue
        last = runs[-1][-1] if runs else None
        gap = text[last.end : word.start] if last and word.start - last.end < 10 else "\n"
        if _is_name(Span(text, words, place, place + 1), capitals_count):
            if last and _joins(last, gap, word) and len(runs[-1]) < MAX_NAME_WORDS:
                runs[-1].append(word)
            else:
                runs.append([word])
                if (
                    place
                    and not taken[words[place - 1].start]
                    and _is_listed(words[place - 1], word)
                ):
                    runs[-1].insert(0, words[place - 1])  # "new zealand"
        elif last and gap in (" ", "-") and word.key.isdigit() and len(word.key) < 4:
            runs[-1].append(word)  # "Windows 10"
    return sorted([*known, *((run[0].start, run[-1].end) for run in runs)])


def _capitals_count(words: Sequence[Word]) -> bool:
    """They mark no name where the writer shouts, or gives one to every word."""
    inner = [word for word in words if not word.opens_sentence and word.key.isalpha()]
    grammar = [word.text for word in inner if word.key in STOP_WORDS and word.key != "i"]
    if len(words) > 2 and all(word.text == word.text.upper() for word in words):
        return False
    return len(grammar) < 2 or any(text.islower() for text in grammar)


def _is_listed(first: Word, second: Word) -> bool:
    senses = lexicon().senses(f"{first.key} {second.key}")
    return first.end + 1 == second.start and any(sense.is_name for sense in senses)


def _joins(last: Word, gap: str, word: Word) -> bool:
    if last.text[0].isupper() != word.text[0].isupper():
        return _is_listed(last, word)
    initial = len(last.text) == 1 and gap in (".", ". ")
    return initial or gap == " " or bool(word.text[0].isupper() and _WITHIN_A_NAME.fullmatch(gap))


def _is_name(span: Span, capitals_count: bool) -> bool:
    word, after = span.words[0], span.after
    key = word.key
    if key in _UNLISTED or not key[0].isalpha() or len(key) > _LONGEST_WORD:
        return False
    if key in STOP_WORDS:
        return capitals_count and word.text == "US"
    if "'" in key and not word.text[key.index("'") + 1 :].istitle():
        return False  # "that'll", but not "O'Brien"
    senses = lexicon().senses(key) or lexicon().senses(key.removesuffix("s"))
    if senses and senses[0].field == "time" and senses[0].is_name:
        return False  # days and months
    if capitals_count and word.text != word.text.lower():
        if not (word.opens_sentence and word.text.istitle()):
            return True
        leads_a_name = after is not None and after.text.istitle() and after.key not in STOP_WORDS
        if leads_a_name and "v" not in lexicon().uses(key):
            return True
    if len(key) < 3 or lexicon().is_everyday(key):
        return False
    if lexicon().uses(key):  # WordNet has it only with a capital
        return "a" not in lexicon().uses(key)
    return (capitals_count and word.text.istitle()) or not lexicon().is_misspelling(key)
