"""What a recipe's model will see, without loading its weights."""

import random
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from kechat.models.inputs import Example
from kechat.models.replies import replies_of
from kechat.training.batches import REPLIES_A_DRILL
from kechat.training.material import read_material, suited_to
from kechat.training.objectives import ExampleMaker
from kechat.training.recipe_file import load_recipe

_MOST_DIALOGUES = 500


def preview(
    recipe: str | Path, changes: Sequence[str] | Mapping[str, Any] = (), *, examples: int = 3
) -> dict[str, Any]:
    """For each objective, the share of turns that give it an example, and a few of those."""
    settings = load_recipe(recipe, changes)
    material = read_material(settings)
    settings = suited_to(settings, material)

    from kechat.models.loading import DialogueModel

    model = DialogueModel(settings.model, settings.input_settings)
    maker = ExampleMaker(settings, model.format, material)
    generator = random.Random(settings.seed)
    dialogues = generator.sample(material.train, min(_MOST_DIALOGUES, len(material.train)))
    turns = sum(turn.role != "system" for dialogue in dialogues for turn in dialogue.turns)
    both = settings.train_on == "both"
    replies = [reply for d in dialogues for reply in replies_of(d, both_speakers=both)]
    made: dict[str, Iterable[Example | None]] = {"reply": map(maker.reply, replies)}
    for task in maker.auxiliary:
        made[task] = [maker.about(t, task) for d in dialogues for t in maker.topics(d) if t]
    if settings.objectives.drills:
        made["drills"] = map(maker.drill, range(0, len(replies), REPLIES_A_DRILL))

    def shown(example: Example) -> dict[str, str]:
        parts = {
            "source": example.prompt.source,
            "prefix": example.prompt.prefix,
            "target": example.target,
        }
        return {name: model.tokenizer.decode(list(ids)) for name, ids in parts.items()}

    objectives = {}
    for task, candidates in made.items():
        found = [example for example in candidates if example]
        objectives[task] = {
            "coverage": len(found) / max(1, turns),
            "inputs_cut": sum(example.prompt.cut for example in found) / max(1, len(found)),
            "targets_cut": sum(example.cut for example in found) / max(1, len(found)),
            "examples": [shown(e) for e in generator.sample(found, min(examples, len(found)))],
        }
    return {
        "dialogues": len(material.train),
        "dialogues_read": len(dialogues),
        "turns": turns,
        "objectives": objectives,
    }
