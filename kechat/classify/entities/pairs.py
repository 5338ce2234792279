"""What self-supervised PLET learns from: one name in two texts, and names of unlike types."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from kechat.classify.entities.prompts import InText
from kechat.corpus.labelled import Passage
from kechat.knowledge.glossary import Glossary
from kechat.knowledge.lexicon import lexicon
from kechat.knowledge.names import find_names
from kechat.knowledge.words import keys

_TEXTS_A_NAME = 20


@dataclass(frozen=True)
class Pair:
    first: InText
    second: InText
    kind: str  # the name's type in a dictionary, or "" if none has it


def dictionary_type(name: str, glossary: Glossary) -> str:
    """A broad class, such as person or location, if all the name's meanings agree on one."""
    known = lexicon()
    fields = set()
    for entry in glossary.lookup(name):
        noun = known.base_noun(" ".join(keys(entry.category)[-1:]))
        sense = known.senses(noun)[0] if noun else None
        fields.add(sense.field if sense and sense.field != "Tops" else entry.category.lower())
    fields = fields or {s.field for s in known.senses(" ".join(keys(name))) if s.is_name}
    return fields.pop() if len(fields) == 1 else ""


def same_name_pairs(passages: Sequence[Passage], glossary: Glossary) -> list[Pair]:
    """A passage without a mention has its names found. A common name counts only so often."""
    by_name: dict[tuple[str, ...], dict[str, InText]] = defaultdict(dict)
    for group, passage in enumerate(passages):
        for span in [passage.span] if passage.span else find_names(passage.text, glossary):
            texts = by_name[tuple(keys(passage.text[slice(*span)]))]
            if len(texts) < _TEXTS_A_NAME and passage.text not in texts:
                texts[passage.text] = InText.at(passage.text, span, group)
    pairs = []
    for texts in by_name.values():
        if len(mentions := list(texts.values())) > 1:
            kind = dictionary_type(mentions[0].name, glossary)
            pairs += [Pair(*two, kind) for two in zip(mentions[::2], mentions[1::2], strict=False)]
    random.Random(0).shuffle(pairs)
    return pairs
