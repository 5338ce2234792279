"""One optimizer step, on any number of processes."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kechat.errors import UserError
from kechat.models.inputs import Example
from kechat.models.packing import to_device
from kechat.models.passes import deal_pieces, share_passes
from kechat.models.scoring import Scorer
from kechat.training.recipe import Recipe

_MAX_GRADIENT_NORM = 1.0
_SMALLEST_PIECE = 64


def learning_rate(step: int, steps: int, peak: float, warmup: float) -> float:
    """Up from zero and down to zero, both linearly. No step, counted from 0, gets zero itself."""
    rising = round(warmup * steps)
    return peak * min((step + 1) / (rising + 1), (steps - step) / max(1, steps - rising))


def token_shares(examples: Sequence[Example], tasks: Sequence[str]) -> np.ndarray:
    """[tasks, examples]. Times the examples' summed losses, it gives each task's mean loss."""
    member = np.array([[e.prompt.task == task for e in examples] for task in tasks], np.float32)
    tokens = member @ np.array([len(example.target) for example in examples], np.float32)
    return member / np.maximum(tokens, 1)[:, None]


class Learner:
    def __init__(
        self, scorer: Scorer, recipe: Recipe, accelerator: Any, piece_tokens: int, fill: float = 1
    ) -> None:
        """`fill` is the share of `batch_size` that a step has. Fewer replies weigh less, or a
        handful would be learnt by heart before the drills had taught anything."""
        self.accelerator, self.piece_tokens = accelerator, piece_tokens
        self._recipe = recipe
        trained = [parameter for parameter in scorer.parameters() if parameter.requires_grad]
        groups = [
            {"params": [p for p in trained if p.ndim > 1], "weight_decay": recipe.weight_decay},
            {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW([group for group in groups if group["params"]], fused=True)
        self.module, prepared = accelerator.prepare(scorer, optimizer)
        self.optimizer = prepared.optimizer
        self.scorer: Scorer = accelerator.unwrap_model(self.module)
        weights = [w if task == "drills" else fill * w for task, w in recipe.weights.items()]
        self._weights = to_device(weights, accelerator.device)

    def step(self, examples: Sequence[Example], number: int, rate: float) -> Tensor:
        """Returns each objective's mean loss and then the gradient's norm, still on the device."""
        while True:
            try:
                losses = self._accumulate(examples, number)
                break
            except torch.OutOfMemoryError:
                if self.accelerator.num_processes > 1 or self.piece_tokens <= _SMALLEST_PIECE:
                    raise UserError(
                        "The model does not fit in memory. Try lora=true, a lower "
                        "max_source_tokens or a smaller model."
                    ) from None
            self.piece_tokens //= 2
            self.optimizer.zero_grad()
        norm = self.accelerator.clip_grad_norm_(self.module.parameters(), _MAX_GRADIENT_NORM)
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.optimizer.step()
        self.optimizer.zero_grad()
        norm = norm.full_tensor() if hasattr(norm, "full_tensor") else norm  # FSDP shards it
        return torch.cat([self.accelerator.reduce(losses, "sum"), norm[None]])

    def _accumulate(self, examples: Sequence[Example], number: int) -> Tensor:
        """The step's gradient is that of the sum of its objectives' means, however it is cut up."""
        accelerator = self.accelerator
        rank, processes = accelerator.process_index, accelerator.num_processes
        # Seeding each step makes a resumed run draw the dropout of an unbroken one.
        torch.manual_seed(
            int(np.random.SeedSequence([self._recipe.seed, number, rank]).generate_state(1)[0])
        )
        shares = to_device(token_shares(examples, list(self._recipe.weights)), accelerator.device)
        pieces = deal_pieces(share_passes(examples), self.piece_tokens, processes)[rank::processes]
        total = torch.zeros_like(self._weights)
        for piece in pieces:
            # FSDP would hold whole gradients while it waits, which is what it is there to avoid.
            waits = piece is not pieces[-1] and not accelerator.is_fsdp2
            with accelerator.no_sync(self.module) if waits else nullcontext():
                losses = (shares * self.module(piece, len(examples))).sum(1)
                # Processes average their gradients, and these shares are already of the whole.
                ((losses * self._weights).sum() * processes).backward()
            total += losses.detach()
        return total
