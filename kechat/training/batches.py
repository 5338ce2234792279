"""Which examples each step gets. A step's batch depends on the seed and its number alone."""

import math
import random
from collections.abc import Sequence

import numpy as np

from kechat.corpus.dialogues import Dialogue
from kechat.models.inputs import Example
from kechat.models.replies import replies_of
from kechat.training.objectives import ExampleMaker
from kechat.training.recipe import Recipe

REPLIES_A_DRILL = 3
_ENOUGH_DRILLS = 800  # a short run gets more in each step, up to `batch_size`


class Batches:
    def __init__(
        self,
        recipe: Recipe,
        dialogues: Sequence[Dialogue],
        maker: ExampleMaker,
        *,
        keep_together: bool,
    ) -> None:
        """`keep_together` shuffles whole dialogues, so that a chat model reads each in one pass."""
        grouped = [replies_of(d, both_speakers=recipe.train_on == "both") for d in dialogues]
        chance = random.Random(recipe.seed)
        grouped = [
            [r for r in group if r.turn.role != "user" or chance.random() < recipe.user_share]
            for group in grouped
        ]
        self.replies = [reply for group in grouped for reply in group]
        self._sizes = np.array(
            [len(g) for g in grouped] if keep_together else [1] * len(self.replies)
        )
        self._recipe, self.maker = recipe, maker
        self._orders: dict[int, np.ndarray] = {}
        self._total = (
            recipe.max_steps * recipe.batch_size
            if recipe.max_steps
            else max(recipe.min_steps, math.ceil(recipe.epochs * len(self.replies)))
        )
        self.repeats = self._total > len(self.replies)
        fewest_steps = 1 if recipe.max_steps else recipe.min_steps
        self.size = min(recipe.batch_size, self._total // fewest_steps)
        self.steps = math.ceil(self._total / self.size)
        wanted = max(self.size // REPLIES_A_DRILL, math.ceil(_ENOUGH_DRILLS / self.steps))
        self.drills = min(wanted, recipe.batch_size)

    def _order(self, epoch: int) -> np.ndarray:
        if epoch not in self._orders:
            ranks = np.random.default_rng([self._recipe.seed, epoch]).permutation(len(self._sizes))
            self._orders = {epoch: np.argsort(ranks.repeat(self._sizes), kind="stable")}
        return self._orders[epoch]

    def __getitem__(self, step: int) -> list[Example]:
        """Steps count from 0, and run on from one epoch into the next."""
        size = self.size
        replies, auxiliaries = [], []
        for position in range(step * size, min((step + 1) * size, self._total)):
            epoch, offset = divmod(position, len(self.replies))
            index = int(self._order(epoch)[offset])
            replies.append(self.maker.reply(self.replies[index], epoch))
            auxiliaries += self.maker.auxiliaries(
                self.replies[index], flip=(index + epoch) % 2 == 1
            )
        drills = map(self.maker.drill, range(step * self.drills, (step + 1) * self.drills))
        return [*replies, *auxiliaries, *filter(None, drills)]

    def share_cut(self, sample: int = 500) -> tuple[float, float]:
        """The shares of histories, and of replies, that are too long, on an even sample."""
        spread = np.random.default_rng(0).permutation(len(self.replies))[:sample]
        examples = [self.maker.reply(self.replies[index]) for index in spread]
        histories, targets = np.mean([(e.prompt.cut, e.cut) for e in examples], axis=0)
        return float(histories), float(targets)
