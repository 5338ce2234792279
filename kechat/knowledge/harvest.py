"""The definitions that dialogues already hold, among their `knowledge` sentences."""

import re
from collections.abc import Iterable, Iterator

from kechat.corpus.dialogues import Dialogue
from kechat.knowledge.definitions import without_brackets
from kechat.knowledge.entries import Entry
from kechat.knowledge.glossary import Glossary
from kechat.knowledge.words import STOP_WORDS, keys

_DEFINITION = re.compile(
    r"(?:(?:An?|The) )?\"?(?P<term>\w[\w'’&.-]*(?: [\w'’&.-]+){0,3}?)\"?"
    r"(?:,? (?:or|also|often|commonly|officially|sometimes) [^.;]{1,80}?,?)? "
    r"(?:(?:is|was) (?:an?|the|any|one)|are (?:an?|the)|refers to) "
)


def with_harvest(glossary: Glossary, dialogues: Iterable[Dialogue]) -> Glossary:
    """The glossary, and the first definition in the dialogues of each term that it lacks."""
    found: dict[str, Entry] = {}
    for dialogue in dialogues:
        for entry in _definitions(dialogue):
            if not glossary.lookup(entry.term):
                found.setdefault(entry.term.lower(), entry)
    return Glossary([*glossary.entries, *found.values()]) if found else glossary


def _definitions(dialogue: Dialogue) -> Iterator[Entry]:
    said = " ".join(turn.content for turn in dialogue.turns).lower()
    for turn in dialogue.turns:
        if match := _DEFINITION.match(without_brackets(turn.knowledge)):
            first, *_ = words = keys(match["term"]) or ["it"]
            is_subject = first not in STOP_WORDS and words[-1] not in STOP_WORDS
            # "The film is a remake" describes one film, and does not define the word.
            refers_back = turn.knowledge.startswith("The ") and match["term"].islower()
            if is_subject and not refers_back and match["term"].lower() in said:
                yield Entry(match["term"], turn.knowledge)
