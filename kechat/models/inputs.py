"""From turns and notes to token ids. Training, evaluation and chat all come through here."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any

import jinja2

from kechat.corpus.dialogues import Turn
from kechat.errors import UserError
from kechat.models.run_folder import InputSettings
from kechat.models.strangers import strangers
from kechat.models.vocabulary import Ids, Vocabulary

_Said = Sequence[tuple[str, Ids]]  # role and content, oldest first


@dataclass(frozen=True, slots=True)
class Prompt:
    source: Ids  # for the encoder; empty for a decoder-only model
    prefix: Ids  # what the decoder reads before it writes
    task: str = "reply"
    cut: bool = False


@dataclass(frozen=True, slots=True)
class Example:
    prompt: Prompt
    target: Ids
    cut: bool = False

    @property
    def tokens(self) -> Ids:
        return self.prompt.prefix + self.target


class InputFormat(ABC):
    """Seq2seq models and chat models lay the same parts out differently."""

    end: int

    def __init__(
        self, vocabulary: Vocabulary, source_limit: int, target_limit: int, marks_strangers: bool
    ) -> None:
        self.vocabulary = vocabulary
        self._marks_strangers = marks_strangers
        self.source_limit = source_limit
        self.target_limit = target_limit

    @abstractmethod
    def _lay_out(self, preamble: Ids, said: _Said, speaker: str) -> tuple[Ids, Ids]:
        """The source and the prefix."""

    @abstractmethod
    def _input_length(self, source: Ids, prefix: Ids) -> int: ...

    def encode(self, text: str) -> Ids:
        return self.vocabulary.plain(text)

    def prompt(
        self, history: Sequence[Turn], notes: Sequence[str] = (), speaker: str = "assistant"
    ) -> Prompt:
        """The input for the next turn. The oldest turns go first when it is too long.

        System turns and notes stay, but take at most half of the room.
        """
        room = self.source_limit // 2
        if self._marks_strangers and speaker == "assistant":
            told = [*notes, *(turn.content for turn in history if turn.role == "system")]
            if names := strangers(history[-1].content, told, self.vocabulary):
                notes = [f"Unknown: {', '.join(names)}.", *notes]
        ended = [f"{note}." if note[-1:].isalnum() else note for note in notes[:-1]]
        noted = self.encode("\n".join([*ended, *notes[-1:]]))  # not every tokenizer keeps a break
        system = "".join(f"{turn.content}\n" for turn in history if turn.role == "system")
        instructed = self.encode(system if notes else system.strip())
        preamble = instructed[: max(room - len(noted), room // 2)]
        preamble += noted[: room - len(preamble)]
        spoken = [turn for turn in history if turn.role != "system"]
        said: list[tuple[str, Ids]] = []
        length = len(preamble)
        for turn in reversed(spoken):
            length += len(ids := self.encode(turn.content)) + 1
            if said and length > self.source_limit:
                break
            said.insert(0, (turn.role, ids))
        cut = len(said) < len(spoken) or len(preamble) < len(instructed) + len(noted)
        while True:
            source, prefix = self._lay_out(preamble, said, speaker)
            excess = self._input_length(source, prefix) - self.source_limit
            if excess <= 0:
                return Prompt(source, prefix, cut=cut)
            cut = True
            if len(said) > 1:
                del said[0]
            elif said and excess < len(said[0][1]):
                said[0] = said[0][0], said[0][1][excess:]
            elif preamble:
                preamble = preamble[:-excess]
            else:
                raise UserError(
                    f"max_source_tokens={self.source_limit} leaves no room for text. Raise it."
                )

    def task_prompt(self, task: str, around: Sequence[str], word: str | None) -> Prompt:
        """The input for an auxiliary task: an utterance with `word`, or a mask, between its pieces.

        An utterance that is too long keeps the part around the word's first place.
        """
        if word is None:
            pieces = [self.encode(piece.rstrip()) for piece in around]
            ids = tuple(chain.from_iterable((self.vocabulary.mask, *p) for p in pieces))[1:]
        else:
            ids = self.encode(word.join(around))
        overhead = self._input_length(*self._lay_out((), [("user", ())], "assistant"))
        room = max(1, self.source_limit - overhead - 1)
        start = max(0, min(len(self.encode(around[0].rstrip())) - room // 2, len(ids) - room))
        source, prefix = self._lay_out((), [("user", ids[start : start + room])], "assistant")
        return Prompt(source, prefix + self.vocabulary.task_prefix(task), task, len(ids) > room)

    def example(self, prompt: Prompt, text: str, *, whole: bool = False) -> Example:
        """A target always has the end token. `whole` cuts it only at the model's own limit."""
        ids = self.encode(text)
        limit = self._longest_target(prompt) if whole else self.target_limit
        return Example(prompt, (*ids[: limit - 1], self.end), len(ids) >= limit)

    @abstractmethod
    def _longest_target(self, prompt: Prompt) -> int: ...


class Seq2SeqFormat(InputFormat):
    """`[start] notes END END turn END turn END`, since not every tokenizer keeps a line break."""

    def __init__(self, vocabulary: Vocabulary, config: Any, settings: InputSettings) -> None:
        tokenizer = vocabulary.tokenizer
        self.end = tokenizer.eos_token_id
        starts = tokenizer.encode("a")[0] == tokenizer.bos_token_id
        self._start: Ids = (tokenizer.bos_token_id,) if starts else ()
        first = getattr(config, "decoder_start_token_id", None)
        self.decoder_start = (tokenizer.pad_token_id if first is None else first, *self._start)
        self._positions = _positions(config)
        self._target_room = self._positions - len(self.decoder_start) - 1
        super().__init__(
            vocabulary,
            min(settings.max_source_tokens, self._positions),
            min(settings.max_target_tokens, self._target_room),
            settings.marks_strangers,
        )

    def encode(self, text: str) -> Ids:
        return self.vocabulary.plain(re.sub(r"\s+", " ", text))

    def _lay_out(self, preamble: Ids, said: _Said, speaker: str) -> tuple[Ids, Ids]:
        opening = (*preamble, self.end, self.end) if preamble else ()
        turns = chain.from_iterable((*ids, self.end) for _, ids in said)
        return (*self._start, *opening, *turns), self.decoder_start

    def _input_length(self, source: Ids, prefix: Ids) -> int:
        return len(source)

    def _longest_target(self, prompt: Prompt) -> int:
        return self._target_room


class ChatFormat(InputFormat):
    """The model's chat template, with the notes in its system turn.

    The template is rendered around placeholders, so it never sees what users wrote.
    """

    _PLACEHOLDER = "\ue000content\ue000"

    def __init__(self, vocabulary: Vocabulary, config: Any, settings: InputSettings) -> None:
        if not vocabulary.tokenizer.chat_template:
            raise UserError(
                "This decoder-only model has no chat template. Choose its instruction-tuned "
                "version, or a seq2seq model such as facebook/bart-base."
            )
        self._positions = _positions(config)
        target_limit = min(settings.max_target_tokens, self._positions // 2)
        source_limit = min(settings.max_source_tokens, self._positions - target_limit)
        super().__init__(vocabulary, source_limit, target_limit, settings.marks_strangers)
        self._joints = lru_cache(maxsize=1024)(self._render)
        closing = [i for i in self._joints(("user", "assistant"))[-1] if i in vocabulary.control]
        self.end = closing[0] if closing else vocabulary.tokenizer.eos_token_id

    def _render(self, roles: tuple[str, ...]) -> list[Ids]:
        """The template's ids before, between and after the contents of turns with these roles."""
        messages = [{"role": role, "content": self._PLACEHOLDER} for role in roles]
        for attempt in (messages, _alternating(messages)):
            try:
                text = self.vocabulary.tokenizer.apply_chat_template(attempt, tokenize=False)
            except jinja2.TemplateError:
                continue
            if len(joints := text.split(self._PLACEHOLDER)) == len(roles) + 1:
                return [self.vocabulary.markup(joint) for joint in joints]
        raise UserError("This model's chat template cannot lay out a plain conversation.")

    def _lay_out(self, preamble: Ids, said: _Said, speaker: str) -> tuple[Ids, Ids]:
        said = [("system", preamble), *said] if preamble else said
        first, *joints, _ = self._joints((*(role for role, _ in said), speaker))
        rest = (ids + joint for (_, ids), joint in zip(said, joints, strict=True))
        return (), (*first, *chain.from_iterable(rest))

    def _input_length(self, source: Ids, prefix: Ids) -> int:
        return len(prefix)

    def _longest_target(self, prompt: Prompt) -> int:
        return self._positions - self.source_limit


def _alternating(messages: Sequence[dict[str, str]]) -> list[dict[str, str]]:
    """For strict templates: no system role, and the user and the assistant take turns."""
    result: list[dict[str, str]] = []
    for message in messages:
        role = "user" if message["role"] == "system" else message["role"]
        if not result and role == "assistant":
            result.append({"role": "user", "content": ""})
        if result and result[-1]["role"] == role:
            result[-1]["content"] += "\n\n" + message["content"]
        else:
            result.append({"role": role, "content": message["content"]})
    return result


def _positions(config: Any) -> int:
    """T5 has no limit of its own, and attention's cost calls for one."""
    return min(getattr(config, "max_position_embeddings", None) or 2048, 8192)


def input_format(vocabulary: Vocabulary, config: Any, settings: InputSettings) -> InputFormat:
    kind = Seq2SeqFormat if config.is_encoder_decoder else ChatFormat
    return kind(vocabulary, config, settings)
