"""One model's scores on one file, turn by turn, and the figures made from them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kechat.evaluation.perplexity import paired_interval, perplexity
from kechat.models.inputs import Example
from kechat.models.replies import Reply


@dataclass
class Scores:
    replies: Sequence[Reply]
    examples: Sequence[Example]
    losses: np.ndarray
    outside_names: tuple[np.ndarray, np.ndarray] | None = None  # losses and token counts
    generated: dict[int, str] = field(default_factory=dict)  # by position in `replies`

    @property
    def tokens(self) -> np.ndarray:
        return np.array([len(example.target) for example in self.examples])

    @property
    def _all_generated(self) -> list[str]:
        return [self.generated[index] for index in range(len(self.replies))]

    def by_dialogue(self, values: Sequence[float] | np.ndarray) -> np.ndarray:
        numbers: dict[int, int] = {}
        owners = [numbers.setdefault(id(reply.dialogue), len(numbers)) for reply in self.replies]
        return np.bincount(owners, np.asarray(values, float))

    def by_entity(self) -> dict[str, list[int]]:
        """The positions of the replies in dialogues about each entity."""
        positions = defaultdict(list)
        for index, reply in enumerate(self.replies):
            for entity in dict.fromkeys(reply.dialogue.entities or ()):
                positions[entity].append(index)
        return positions

    def perplexity(self, positions: Sequence[int] | None = None) -> float:
        positions = range(len(self.replies)) if positions is None else positions
        tokens = sum(len(self.examples[index].target) for index in positions)
        return perplexity(self.losses[list(positions)].sum(), tokens)

    def summary(self, *, generate: bool) -> dict[str, Any]:
        figures: dict[str, Any] = {
            "perplexity": self.perplexity(),
            "tokens": int(self.tokens.sum()),
            "replies": len(self.replies),
            "dialogues": len(self.by_dialogue(self.losses)),
            "histories_cut": float(np.mean([example.prompt.cut for example in self.examples])),
            "targets_cut": float(np.mean([example.cut for example in self.examples])),
        }
        if self.outside_names:
            figures["perplexity_outside_names"] = perplexity(*map(np.sum, self.outside_names))
        if generate:
            from kechat.evaluation.metrics import reply_metrics

            turns = [reply.turn for reply in self.replies]
            references, knowledge = [t.content for t in turns], [t.knowledge for t in turns]
            figures |= reply_metrics(self._all_generated, references, knowledge)
        return figures

    def against(self, other: "Scores", *, same_tokens: bool, generate: bool) -> dict[str, Any]:
        """This model minus the other, with 95% intervals."""
        measures: dict[str, Any] = {}
        if same_tokens:
            measures["perplexity"] = self.losses, other.losses, self.tokens, np.exp
        if same_tokens and self.outside_names and other.outside_names:
            (losses, tokens), (others, _) = self.outside_names, other.outside_names
            measures["perplexity_outside_names"] = losses, others, tokens, np.exp
        if generate:
            measures["f1"] = self._f1(), other._f1(), np.ones(len(self.replies)), np.asarray
        differences = {}
        for name, (*values, score) in measures.items():
            ours, theirs, counts = map(self.by_dialogue, values)
            change = score(ours.sum() / counts.sum()) - score(theirs.sum() / counts.sum())
            interval = (
                list(paired_interval(ours, theirs, counts, score)) if len(counts) > 1 else None
            )
            differences[name] = {"value": float(change), "interval": interval}
        return differences

    def _f1(self) -> list[float]:
        from kechat.evaluation.metrics import word_f1

        return list(map(word_f1, self._all_generated, (r.turn.content for r in self.replies)))
