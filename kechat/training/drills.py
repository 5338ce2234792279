"""Short made-up exchanges that teach what dialogues seldom show: when to use a note, and how.

A term is asked about or only mentioned, and it is defined, unknown or well known. Defined terms get
invented names, so the only way to the answer is through the note.
"""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from kechat.corpus.dialogues import Dialogue, Turn
from kechat.knowledge.entries import Entry
from kechat.knowledge.glossary import Glossary
from kechat.knowledge.lexicon import Sense, lexicon
from kechat.knowledge.mentions import Span
from kechat.knowledge.renaming import invent_name
from kechat.knowledge.words import (
    BE,
    DETERMINERS,
    STOP_WORDS,
    VAGUE_NOUNS,
    article_for,
    keys,
    singulars,
    split_words,
    word_set,
)
from kechat.models.vocabulary import Vocabulary
from kechat.training import phrases

_CASES = {
    ("asks", "defined"): 29,
    ("asks", "unknown"): 17,
    ("asks", "well known"): 24,
    ("mentions", "defined"): 26,
    ("mentions", "unknown"): 2,
    ("introduces", "unknown"): 2,
}
_FIELDS = {"animal", "artifact", "food", "group", "location", "person", "plant", "substance", "act"}
_REAL_WORDINGS = 0.3  # the share that borrow a sentence from the dialogues
_ASKING = word_set("what who where when why how which tell know wonder explain do does can learn")
_MEANING_WORDS = range(3, 33)
_AS_VARIED_AS_WORDNET = 500  # a glossary this large gives half of the definitions


@dataclass(frozen=True)
class Drill:
    history: list[Turn]
    notes: list[str]
    reply: str


@dataclass(frozen=True)
class _Term:
    name: str
    kind: str
    statement: str  # its definition as a sentence
    note: str


class Drills:
    def __init__(
        self, glossary: Glossary, dialogues: Sequence[Dialogue], vocabulary: Vocabulary
    ) -> None:
        self._entries, self._dialogues, self._vocabulary = glossary.entries, dialogues, vocabulary

    def draw(self, chance: random.Random) -> Drill:
        act, standing = chance.choices(list(_CASES), list(_CASES.values()))[0]
        if act == "introduces":
            name = invent_name(chance)
            text = _as_typed(chance.choice(phrases.INTRODUCTIONS).format(x=name), name, chance)
            return Drill([Turn("user", text)], [], phrases.WELCOME.format(x=name))
        term = self._well_known(chance) if standing == "well known" else self._invented(chance)
        history, other_notes = self._lead_in(chance)
        text, reply = _remark(term, chance)
        if chance.random() < _REAL_WORDINGS and (real := self._real(chance, asks=False)):
            text = term.name.join(real)
            reply = chance.choice(phrases.ANY_REACTIONS).format(kind=term.kind)
        if act == "asks":
            if standing == "defined" and chance.random() < 0.12:
                history += [Turn("user", text), Turn("assistant", reply)]
                text = chance.choice(phrases.FOLLOW_UPS)
            elif chance.random() < _REAL_WORDINGS and (real := self._real(chance, asks=True)):
                text = term.name.join(real)
            else:
                text = _question(term, chance)
            reply = term.statement
        elif standing == "defined" and chance.random() < 0.3:  # a stranger who is beside the point
            text = re.sub(r"^(I|We|Tom|My (sister|boss)) ", f"{invent_name(chance)} ", text)
        if standing == "unknown":
            reply = chance.choice(phrases.ADMISSIONS).format(x=term.name)
        notes = [term.note] * (standing == "defined") + other_notes
        if chance.random() < 0.3:
            notes.reverse()
        return Drill([*history, Turn("user", _as_typed(text, term.name, chance))], notes, reply)

    def _real(self, chance: random.Random, *, asks: bool) -> tuple[str, str] | None:
        """What comes before and after a noun, in a question or a statement from the dialogues."""
        for _ in range(20):
            turn = chance.choice(chance.choice(self._dialogues).turns or [Turn("user", "")])
            text = chance.choice(re.split(r"(?<=[.!?])\s+", turn.content))
            words = split_words(text)
            said = {word.key for word in words}
            if turn.role != "user" or not 3 < len(words) < 20:
                continue
            # "Do you like it?" is not answered by a definition, and "tell me of it" is no remark.
            is_question = text.endswith("?") and said.isdisjoint(("you", "your"))
            is_statement = "?" not in text and said.isdisjoint(_ASKING) and words[0].key not in BE
            nouns = [
                word
                for place, word in enumerate(words)
                if lexicon().noun_share(word.key) > 0.9
                and VAGUE_NOUNS.isdisjoint((word.key, *singulars(word.key)))
                and not Span(text, words, place, place + 1).is_modifier
            ]
            if nouns and (is_question if asks else is_statement):
                noun = chance.choice(nouns)
                return text[: noun.start], text[noun.end :]
        return None

    def _lead_in(self, chance: random.Random) -> tuple[list[Turn], list[str]]:
        """What came before: nothing, real talk, or another term, whose note must not be misused."""
        draw = chance.random()
        if draw < 0.25:
            other = self._invented(chance)
            asked = _question(other, chance), other.statement
            text, reply = asked if chance.random() < 0.5 else _remark(other, chance)
            return [Turn("user", text), Turn("assistant", reply)], [other.note]
        if draw < 0.4:
            opening = chance.choice(self._dialogues).turns[:2]
            return list(opening) if opening and opening[-1].role != "user" else [], []
        return [], []

    def _invented(self, chance: random.Random) -> _Term:
        meaning, kind = self._meaning(chance)
        name = _varied_name(chance)
        if chance.random() < 0.15:
            fact = chance.choice(phrases.FURTHER_FACTS)
            meaning += ". " + fact.format(n=chance.randrange(10, 99), x=invent_name(chance))[:-1]
        statement = f"{name} is {meaning}."
        bare = meaning.partition(" ")[2] if meaning.startswith(("a ", "an ")) else meaning
        typed = chance.choices(
            [statement, meaning, meaning[0].upper() + meaning[1:], bare], [5, 2, 1, 2]
        )
        return _Term(name, kind, statement, Entry(name, typed[0]).note)

    def _meaning(self, chance: random.Random) -> tuple[str, str]:
        """A definition that does not name its term, and the class that it gives."""
        own = len(self._entries) / (len(self._entries) + _AS_VARIED_AS_WORDNET)
        while True:
            if chance.random() < min(own, 0.7):
                entry = chance.choice(self._entries)
            elif sense := self._sense(chance.choice(lexicon().nouns)):
                entry = _as_entry(sense)
            else:
                continue
            names_itself = " ".join(keys(entry.name)) in " ".join(keys(entry.meaning))
            if _is_a_noun_phrase(entry) and not names_itself:
                return _with_article(entry.meaning), entry.head

    def _well_known(self, chance: random.Random) -> _Term:
        """Something that pre-training has surely met, under its own name."""
        while True:
            if self._famous and chance.random() < 0.3:
                entry = chance.choice(self._famous)
            elif sense := self._sense(chance.choice(self._common_nouns)):
                entry = _as_entry(sense)
                if not entry.is_name and chance.random() < 0.5:
                    continue  # WordNet has few names, and names are what could be mistaken
            else:
                continue
            if _is_a_noun_phrase(entry):
                name = entry.name if entry.is_name else entry.name.lower()
                statement = f"{name[0].upper()}{name[1:]} is {_with_article(entry.meaning)}."
                return _Term(name, entry.head, statement, "")

    def _is_in_vocabulary(self, name: str) -> bool:
        return len(self._vocabulary.plain(f" {name}")) == len(name.split()) <= 2

    @cached_property
    def _famous(self) -> list[Entry]:
        """Glossary names such as Netflix. Too few of them would only be learnt by heart."""
        entries = random.Random(0).sample(self._entries, min(len(self._entries), 5000))
        famous = [
            entry
            for entry in entries
            if self._is_in_vocabulary(entry.name)
            and not all(map(lexicon().is_everyday, keys(entry.name)))
        ]
        return famous if len(famous) >= 30 else []

    @cached_property
    def _common_nouns(self) -> list[str]:
        return [noun for noun in lexicon().nouns if lexicon().is_well_known(noun)]

    @staticmethod
    def _sense(noun: str) -> Sense | None:
        senses = lexicon().senses(noun) if len(noun) > 2 and noun not in STOP_WORDS else ()
        usable = senses and senses[0].field in _FIELDS and ";" not in senses[0].definition
        return senses[0] if usable else None


def _as_entry(sense: Sense) -> Entry:
    return Entry(sense.spelling, sense.definition)


def _is_a_noun_phrase(entry: Entry) -> bool:
    """Whether its meaning can follow "X is"."""
    words = keys(entry.meaning)
    if len(words) not in _MEANING_WORDS or not entry.head:
        return False
    if entry.definition.endswith("."):  # a sentence, whose subject must have been found
        return words[0] in DETERMINERS and not entry.definition.startswith(entry.meaning[:20])
    return True


def _with_article(meaning: str) -> str:
    first = keys(meaning)[0]
    if first in STOP_WORDS or first == "someone":
        return meaning[0].lower() + meaning[1:]
    return f"{article_for(meaning)} {meaning}"


def _varied_name(chance: random.Random) -> str:
    """Users' names are not all one coined word."""
    name, word = invent_name(chance), chance.choice(lexicon().common_words)
    forms = {
        name: 40,
        f"{word.capitalize()} {chance.choice(lexicon().common_words).capitalize()}": 7,
        name.lower(): 12,
        f"{name} {invent_name(chance)}": 14,
        f"{name} {word.capitalize()}": 9,
        f"{name.lower()} {word}": 3,
        (word + chance.choice(lexicon().common_words)).capitalize(): 8,
        name[:4] + word.capitalize(): 4,
        f"{name}{chance.choice(' -')}{chance.randrange(2, 10 ** chance.randint(1, 3))}": 5,
    }
    return chance.choices(list(forms), list(forms.values()))[0]


def _question(term: _Term, chance: random.Random) -> str:
    wordings = phrases.GENERAL_QUESTIONS if chance.random() < 0.5 else phrases.DETAIL_QUESTIONS
    return chance.choice(wordings).format(x=term.name, kind=term.kind)


def _remark(term: _Term, chance: random.Random) -> tuple[str, str]:
    remarks, reactions = chance.choice(phrases.REMARKS)
    return chance.choice(remarks).format(x=term.name), chance.choice(reactions).format(
        kind=term.kind
    )


def _as_typed(text: str, name: str, chance: random.Random) -> str:
    """With an opener, in lower case or without its last mark, as people type."""
    if chance.random() < 0.2:
        text = f"{chance.choice(phrases.OPENERS)} {text}"
    if chance.random() < 0.2:
        text = name.join(piece.lower() for piece in text.split(name))
    return text.rstrip("?.!") if chance.random() < 0.25 else text
