"""The examples of each objective: reply, definition, hypernym and drills."""

import random
from dataclasses import replace
from functools import cached_property

from kechat.corpus.dialogues import Dialogue
from kechat.knowledge.glossary import Glossary
from kechat.knowledge.harvest import with_harvest
from kechat.knowledge.lexicon import lexicon
from kechat.knowledge.renaming import Renaming, invent_name
from kechat.knowledge.topics import Topic, find_topics
from kechat.knowledge.words import keys
from kechat.models.inputs import Example, InputFormat
from kechat.models.replies import NoteGiver, Reply, reply_example
from kechat.training.drills import Drills
from kechat.training.material import Material
from kechat.training.recipe import Recipe


class ExampleMaker:
    """Makes examples on demand, so that a short run on a large corpus starts at once."""

    def __init__(self, recipe: Recipe, layout: InputFormat, material: Material) -> None:
        glossary = material.glossary
        self.auxiliary = list(recipe.input_settings.objectives[1:])
        self.giver = NoteGiver(
            glossary if recipe.notes == "glossary" else Glossary(), gold=recipe.notes == "gold"
        )
        self.layout = layout
        self._recipe, self._glossary, self._dialogues = recipe, glossary, material.train
        self._noted = with_harvest(glossary, material.train) if recipe.notes == "glossary" else None
        self._topics: dict[int, list[Topic | None]] = {}

    def reply(self, reply: Reply, epoch: int = 0) -> Example:
        """Within an epoch, all of a dialogue's replies rename and withhold the same terms."""
        if not self._noted:
            return reply_example(self.layout, reply, self.giver)
        recipe, notes, names = self._recipe, [], []
        for entry in self._noted.noted(reply.history):
            chance = random.Random(f"{recipe.seed} {epoch} {entry.term} {reply.dialogue.turns[:2]}")
            draw = chance.random()
            if draw < recipe.rename:
                names.append((entry, invent_name(chance)))
            # Talk of a strange name with no note would teach the model to make things up.
            elif 1 - draw <= recipe.drop_notes and all(map(lexicon().uses, keys(entry.name))):
                continue
            notes.append(entry.note)
        turns = (*reply.history, reply.turn)
        if names:
            renaming = Renaming(names)
            turns, notes = renaming.turns(turns), list(map(renaming.text, notes))
        prompt = self.layout.prompt(turns[:-1], notes, reply.turn.role)
        return self.layout.example(prompt, turns[-1].content)

    @cached_property
    def _drills(self) -> Drills | None:
        if not self._recipe.objectives.drills:
            return None
        return Drills(self._noted or self._glossary, self._dialogues, self.layout.vocabulary)

    def drill(self, number: int) -> Example | None:
        """None where there are no drills, or this one does not fit."""
        if self._drills is None:
            return None
        drill = self._drills.draw(random.Random(f"{self._recipe.seed} {number}"))
        prompt = replace(self.layout.prompt(drill.history, drill.notes), task="drills")
        example = self.layout.example(prompt, drill.reply)
        return None if prompt.cut or example.cut else example

    def topics(self, dialogue: Dialogue) -> list[Topic | None]:
        if id(dialogue) not in self._topics:
            self._topics[id(dialogue)] = find_topics(dialogue, self._glossary)
        return self._topics[id(dialogue)]

    def about(self, topic: Topic, task: str) -> Example | None:
        """None where the rewritten utterance is too long to be learnt whole."""
        mention = topic.mentions[0]
        if task == "definition":
            prompt = self.layout.task_prompt(task, topic.around(), None)
            return self.layout.example(prompt, mention.definition)
        prompt = self.layout.task_prompt(task, [topic.text, ""], "")
        example = self.layout.example(prompt, topic.generalised())
        return None if prompt.cut or example.cut else example

    def auxiliaries(self, reply: Reply, flip: bool) -> list[Example]:
        """An example a task, from the reply or the turn before it; `flip` swaps the two."""
        if not self.auxiliary:
            return []
        pair = self.topics(reply.dialogue)[reply.position - 1 : reply.position + 1]
        topics = [topic for topic in (pair[::-1] if flip else pair) if topic]
        # The tasks take different turns where both have a topic, so that each step sees more words.
        made = (
            self.about(topics[n % len(topics)], task)
            for n, task in enumerate(self.auxiliary)
            if topics
        )
        return [example for example in made if example]
