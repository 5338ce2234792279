"""The examples of the three objectives: reply, definition and hypernym."""

from kechat.corpus.dialogues import Dialogue
from kechat.knowledge.glossary import Glossary
from kechat.knowledge.topics import Topic, find_topics
from kechat.models.inputs import Example, InputFormat
from kechat.models.replies import NoteGiver, Reply, reply_example
from kechat.training.recipe import Recipe


class ExampleMaker:
    """Makes examples on demand, so that a short run on a large corpus starts at once."""

    def __init__(self, recipe: Recipe, layout: InputFormat, glossary: Glossary) -> None:
        self.auxiliary = [task for task in recipe.weights if task != "reply"]
        self.giver = NoteGiver(
            glossary if recipe.notes == "glossary" else Glossary(), gold=recipe.notes == "gold"
        )
        self.layout = layout
        self._glossary = glossary
        self._topics: dict[int, list[Topic | None]] = {}

    def reply(self, reply: Reply) -> Example:
        return reply_example(self.layout, reply, self.giver)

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
