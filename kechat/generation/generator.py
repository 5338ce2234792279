"""Talking to a model from Python."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from kechat.corpus.dialogues import parse_turns
from kechat.corpus.rows import Row, clean_text
from kechat.corpus.sources import Source
from kechat.errors import UserError
from kechat.generation.decoding import decode
from kechat.generation.guess import guess
from kechat.generation.records import Answer, Guess
from kechat.knowledge.glossary import Glossary
from kechat.models.loading import DialogueModel


class Generator:
    """A run folder, a model folder or a Hub model, ready to reply."""

    def __init__(
        self,
        model: str | Path,
        *,
        glossary: Glossary | Source | Sequence[Source] = (),
        notes: bool = True,
    ) -> None:
        """`glossary` takes the place of the run's own. `notes=False` withholds all notes."""
        self._model = DialogueModel(model)
        self.glossary = self._model.glossary(glossary) if notes else Glossary()

    def reply(
        self,
        messages: str | Sequence[Mapping[str, str]],
        *,
        on_text: Callable[[str], None] | None = None,
    ) -> Answer:
        """Answer a text, or `role` and `content` messages. `on_text` gets words as they come."""
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        history = list(parse_turns(Row("The conversation", "as given", {}), messages))
        if all(turn.role == "system" for turn in history):
            raise UserError("The message is empty. Type something to reply to.")
        notes = self.glossary.notes(history) if self.glossary else []
        prompt = self._model.format.prompt(history, notes)
        return Answer(decode(self._model, [prompt], on_text=on_text)[0], notes, prompt.cut)

    def guess(self, text: str, term: str) -> Guess:
        """The model's definition and hypernym for `term`, going by `text` alone."""
        return guess(self._model, clean_text(text), clean_text(term))
