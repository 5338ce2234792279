"""What a dialogue is about, where its row does not say."""

import json
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from kechat.cache import cached_folder, content_key
from kechat.corpus.dialogues import Dialogue
from kechat.knowledge.glossary import Glossary
from kechat.knowledge.lexicon import lexicon
from kechat.knowledge.senses import Context
from kechat.knowledge.topics import find_topics
from kechat.knowledge.words import STOP_WORDS, split_words, stem

_WORTH_A_PROCESS = 2_000  # dialogues; each process opens WordNet for itself
_WORTH_KEEPING = 500
_FILE = "entities.json"


def with_entities(dialogues: Sequence[Dialogue], glossary: Glossary) -> list[Dialogue]:
    """Each with its `entities`. For a large corpus they are found on all cores, and kept."""
    unlisted = [dialogue for dialogue in dialogues if dialogue.entities is None]

    def fill(folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(_on_all_cores(unlisted, glossary)))

    if len(unlisted) < _WORTH_KEEPING:
        found = iter(_of_each(unlisted, glossary))
    else:
        key = content_key([version("kechat"), unlisted, glossary.entries])
        found = iter(json.loads((cached_folder("entities", key, fill, 8) / _FILE).read_text()))
    return [replace(d, entities=tuple(next(found))) if d.entities is None else d for d in dialogues]


def _on_all_cores(dialogues: Sequence[Dialogue], glossary: Glossary) -> list[list[str]]:
    import joblib

    lexicon()  # any download happens once, here
    processes = max(1, min(joblib.cpu_count(), len(dialogues) // _WORTH_A_PROCESS))
    size = -(-len(dialogues) // processes)
    parts = joblib.Parallel(processes)(
        joblib.delayed(_of_each)(dialogues[start : start + size], glossary)
        for start in range(0, len(dialogues), size)
    )
    return [entities for part in parts for entities in part]


def _of_each(dialogues: Sequence[Dialogue], glossary: Glossary) -> list[list[str]]:
    return [_entities(dialogue, glossary) for dialogue in dialogues]


def _entities(dialogue: Dialogue, glossary: Glossary) -> list[str]:
    """Its names that the glossary has or that English lacks; failing those, its main topic."""
    texts = [turn.content for turn in dialogue.turns if turn.role != "system"]
    names: dict[str, str] = {}
    context = Context(texts)
    for text in texts:
        mentions = glossary.mentions(text, context)
        names |= {
            mention.term.lower(): mention.term for mention in mentions if mention.meaning.is_name
        }
        for word in split_words(text):
            is_name = word.text.istitle() and word.key.isalpha() and not word.opens_sentence
            unknown = is_name and word.key not in STOP_WORDS and not lexicon().uses(word.key)
            if unknown and not any(m.start <= word.start < m.end for m in mentions):
                names.setdefault(stem(word.key), word.text)
    if names:
        return list(names.values())
    topics = [topic for topic in find_topics(dialogue, glossary) if topic]
    return [max(topics, key=lambda topic: topic.score).mentions[0].term] if topics else []
