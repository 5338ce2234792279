"""Talking to a model from Python."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from threading import Event, RLock

from kechat.corpus.dialogues import Turn
from kechat.corpus.rows import clean_text
from kechat.corpus.sources import Source
from kechat.generation.engines import Engine, open_engine
from kechat.generation.guess import ask_for_guess, guess
from kechat.generation.records import Answer, Guess, Messages, history_of
from kechat.generation.streaming import stream
from kechat.knowledge.glossary import Glossary
from kechat.models import run_folder
from kechat.models.loading import DialogueModel

# A ready-made model tends to run on to its limit, and would be cut off there in mid-sentence.
_ENOUGH_TOKENS = 48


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
        self._is_ready_made = not (self._model.folder / run_folder.RECORD).exists()
        self._lock = RLock()
        self.glossary = self._model.glossary(glossary) if notes else Glossary()

    @property
    def takes_notes(self) -> bool:
        return self._model.settings.notes != "none"

    @property
    def is_chat_model(self) -> bool:
        return not self._model.config.is_encoder_decoder

    @cached_property
    def _engine(self) -> Engine:
        return open_engine(self._model)

    def load(self) -> str:
        """Load the weights now, and not at the first reply. Returns the engine's name."""
        with self._lock:
            return self._engine.name

    def reply(
        self,
        messages: Messages,
        *,
        notes: Sequence[str] | None = None,
        on_text: Callable[[str], None] | None = None,
        cancel: Event | None = None,
        vary: bool = False,
    ) -> Answer:
        """Answer a text, or `role` and `content` messages.

        `notes` take the place of the glossary's. `on_text` gets words as they come, and setting
        `cancel` ends the reply at the next token. `vary` samples, for another reply than before.
        """
        history = history_of(messages)
        if notes is None:
            notes = self.glossary.notes(history) if self.glossary else []
        with self._lock:
            prompt = self._model.format.prompt(history, notes)
            text = stream(
                self._engine,
                self._model.vocabulary,
                prompt,
                on_text=on_text,
                cancel=cancel,
                enough=_ENOUGH_TOKENS if self._is_ready_made else None,
                vary=vary,
            )
        return Answer(text, list(notes), prompt.cut)

    def guess(self, text: str, term: str) -> Guess:
        """The model's definition and hypernym for `term`, going by `text` alone."""
        text, term = clean_text(text), clean_text(term)
        with self._lock:
            if self.is_chat_model and len(self._model.settings.objectives) < 2:
                return ask_for_guess(self._continue, text, term)
            return guess(self._model, text, term)

    def _continue(self, history: Sequence[Turn], opening: str) -> str:
        """The rest of the first sentence of a reply that starts with `opening`."""
        layout = self._model.format
        prompt = layout.prompt(history)
        prompt = replace(prompt, prefix=prompt.prefix + layout.encode(opening))
        return stream(self._engine, self._model.vocabulary, prompt, enough=1)
