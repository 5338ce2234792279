"""What a run learns from: its dialogues and glossary, read and checked before any model loads."""

import hashlib
import random
from collections.abc import Iterable
from dataclasses import dataclass

from kechat.corpus.dialogues import Dialogue, read_dialogues
from kechat.errors import UserError
from kechat.knowledge.glossary import Glossary
from kechat.knowledge.words import is_english
from kechat.progress import log
from kechat.training.recipe import Recipe

_HELD_BACK_SHARE = 0.05
_MOST_HELD_BACK = 200


@dataclass(frozen=True)
class Material:
    train: list[Dialogue]
    valid: list[Dialogue]
    glossary: Glossary

    def fingerprints(self) -> dict[str, str]:
        """Of the content, so that a file may move or be saved again."""
        parts: dict[str, Iterable[object]] = {
            "data.train": self.train,
            "data.valid": self.valid,
            "glossary": self.glossary.entries,
        }
        return {key: _digest(records) for key, records in parts.items()}


def read_material(recipe: Recipe) -> Material:
    train = [dialogue for source in recipe.data.train for dialogue in read_dialogues(source)]
    if recipe.data.valid == ["auto"]:
        count = min(_MOST_HELD_BACK, int(_HELD_BACK_SHARE * len(train)))
        held_back = {dialogue.turns for dialogue in random.Random(0).sample(train, count)}
        valid = [dialogue for dialogue in train if dialogue.turns in held_back]
        rest = [dialogue for dialogue in train if dialogue.turns not in held_back]
        train, valid = (rest, valid) if len(rest) > len(valid) else (train, [])
    else:
        valid = [dialogue for source in recipe.data.valid for dialogue in read_dialogues(source)]
        if valid and not any(dialogue.reply_indexes() for dialogue in valid):
            raise UserError("data.valid has no assistant turn that follows another turn.")
    if not any(d.reply_indexes(both_speakers=recipe.train_on == "both") for d in train):
        raise UserError("data.train has no turn to learn: a reply must follow another turn.")
    if recipe.notes == "gold" and not any(turn.knowledge for d in train for turn in d.turns):
        raise UserError(
            "`notes: gold` needs 'knowledge' on some turns, and data.train has none. "
            "Use notes=glossary or notes=none."
        )
    if recipe.notes == "none" and recipe.objectives.drills:
        raise UserError("Drills teach the use of notes. With notes=none, pass objectives.drills=0.")
    if recipe.notes == "glossary" and not (recipe.glossary or recipe.objectives.drills):
        raise UserError("`notes: glossary` needs a glossary. Pass glossary=FILE, or notes=none.")
    return Material(train, valid, Glossary.load(recipe.glossary))


def suited_to(recipe: Recipe, material: Material) -> Recipe:
    """The recipe, less its drills if they are in another language than the dialogues."""
    texts = (turn.content for dialogue in material.train[:500] for turn in dialogue.turns)
    if not recipe.objectives.drills or is_english(texts):
        return recipe
    log.warning("The drills are in English and these dialogues are not, so they are left out.")
    objectives = recipe.objectives.model_copy(update={"drills": 0})
    return recipe.model_copy(update={"objectives": objectives})


def _digest(records: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for record in records:
        digest.update(repr(record).encode())
    return digest.hexdigest()
