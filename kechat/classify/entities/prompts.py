"""Clozes about mentions, and what the masked language model makes of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify.cloze import MaskedLM
from kechat.classify.network import PAD
from kechat.classify.reading import Models, Reading
from kechat.classify.stages import KernelHead
from kechat.classify.templates import ENTITY, ENTITY_TEMPLATES, HIDDEN
from kechat.corpus.labelled import Span
from kechat.corpus.rows import clean_text

NAMED = ENTITY_TEMPLATES["t3"]
NAMELESS = NAMED.replace(ENTITY, HIDDEN)
NO_NAME = "X"
_CHARS_AROUND = 2_000  # spares the tokenizer a whole book for each mention
_ENDS_A_SENTENCE = re.compile(r"[.!?…。！？][\"'”’)]*$")

Prompt = list[tuple[int, int]]  # each token's id, and 1 if it is of the mention in the text


@dataclass(frozen=True, slots=True)
class InText:
    """A mention, and the words on either side of it."""

    before: str
    name: str
    after: str
    cut: bool = False
    group: int = 0  # the mentions of one text share this

    @classmethod
    def at(cls, text: str, span: Span, group: int) -> "InText":
        start, end = span
        start += len(text[start:end]) - len(text[start:end].lstrip())
        end = start + len(text[start:end].rstrip())
        before, after = text[max(0, start - _CHARS_AROUND) : start], text[end : end + _CHARS_AROUND]
        cut = len(before) + len(after) < len(text) - (end - start)
        before, name, after = _tidy(before).lstrip(), _tidy(text[start:end]), _tidy(after).rstrip()
        return cls(
            before, name, after + "." * (not _ENDS_A_SENTENCE.search(name + after)), cut, group
        )


def _tidy(part: str) -> str:
    """A space at either edge stays."""
    return re.sub(r"\s+", " ", clean_text(f"|{part}|")[1:-1])


def prompt(
    model: MaskedLM, template: str, mention: InText, instead: int | None = None
) -> tuple[Prompt, bool]:
    """The cloze, and whether the text was cut. The token `instead` takes the mention's place.

    A long text loses the words farthest from the mention.
    """
    parsed = model.template(template)
    name = NO_NAME if HIDDEN in template else mention.name
    lead = parsed.space_before_text + mention.before
    space = " " * lead.endswith(" ")
    before, own, again, after = model.plain(
        [lead.rstrip(), space + name, f" {name}", mention.after]
    )
    if instead is not None:
        own = again = [instead]
    room = model.room - len(parsed)
    whole = len(before) + len(own) + len(again) + len(after)
    own, again = own[: room // 2], again[: room // 2]
    room -= len(own) + len(again)
    after = after[: max(room // 2, room - len(before))]
    before = before[max(0, len(before) - (room - len(after))) :]
    left, right = parsed.sides(again)
    parts = [*model.start, *left, *before], own, [*after, *right, *model.end]
    tokens = [(index, place % 2) for place, part in enumerate(parts) for index in part]
    return tokens, mention.cut or whole > model.room - len(parsed)


class MentionReading(Reading):
    """The encoders read each mention alone. The masked language model reads it in its text."""

    def __init__(self, mentions: Sequence[InText], models: Models, title: str = "") -> None:
        super().__init__([mention.name for mention in mentions], models, title)
        self.mentions = mentions
        self._states: dict[str, Tensor] = {}

    def _fill(self, model: MaskedLM, template: str, tokens: list[int]) -> tuple[Tensor, Tensor]:
        rows, cut = zip(*(prompt(model, template, each) for each in self.mentions), strict=True)
        # The mentions of a text get one length, and so go through the model together.
        longest: dict[int, int] = {}
        for row, each in zip(rows, self.mentions, strict=True):
            longest[each.group] = max(len(row), longest.get(each.group, 0))
        for row, each in zip(rows, self.mentions, strict=True):
            row += [(PAD, 0)] * (longest[each.group] - len(row))

        def read(batch: Tensor) -> Tensor:
            ids, own = batch.unbind(2)
            logp, layers = model.at_the_mask(ids, tokens)
            mention = (layers[len(layers) * 2 // 3].float() * own[..., None]).sum(1)
            return torch.cat([logp, layers[-1][ids == model.mask].float(), mention], dim=1)

        values = model.run(rows, read, self.title)
        self._states[template] = values[:, len(tokens) :]
        return values[:, : len(tokens)], torch.tensor(cut)

    def context_views(self) -> list[Tensor]:
        """Unit vectors of the mask and of the mention: with the name shown, then with it hidden."""
        views: list[Tensor] = []
        for template in (NAMED, NAMELESS):
            if template not in self._states:
                self.fills(template, [])
            views += self._states[template].chunk(2, dim=1)
        return [F.normalize(view) for view in views]


@dataclass(frozen=True, eq=False)
class MentionHead(KernelHead):
    """A kernel head on what the masked language model sees in the context too."""

    def __call__(self, reading: Reading, logits: Tensor) -> Tensor:
        assert isinstance(reading, MentionReading)
        return logits + self.scores([*reading.context_views(), *reading.views()])
