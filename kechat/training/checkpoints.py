"""Checkpoints: all that a run needs to go on. One is there whole, or not at all."""

import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch.distributed.checkpoint.state_dict import (
    StateDictOptions,
    get_state_dict,
    set_state_dict,
)

from kechat.storage import atomic_folder, read_record, write_record
from kechat.training.learner import Learner

_FORMAT_VERSION = 1


@dataclass
class Progress:
    """How far a run has come."""

    piece_tokens: int
    step: int = 0
    best_step: int | None = None
    best_perplexity: float | None = None
    validations_without_gain: int = 0
    seconds: float = 0.0
    metrics: list[dict[str, float]] = field(default_factory=list)


def _options(learner: Learner) -> StateDictOptions:
    """Whole tensors under plain names, so that any number of processes can take them up."""
    sharded = learner.accelerator.is_fsdp2
    return StateDictOptions(full_state_dict=sharded, cpu_offload=sharded, strict=False)


def save_checkpoint(folder: Path, learner: Learner, progress: Progress) -> None:
    """Earlier checkpoints are removed once this one is whole."""
    weights, optimizer = get_state_dict(
        learner.module, learner.optimizer, options=_options(learner)
    )
    if learner.accelerator.is_main_process:
        weights = {n: weights[n] for n, p in learner.scorer.named_parameters() if p.requires_grad}
        newest = folder / f"step-{progress.step}"
        with atomic_folder(newest) as draft:
            with (draft / "state.pt").open("wb") as file:
                torch.save({"weights": weights, "optimizer": optimizer}, file)
            write_record(draft / "progress.json", "checkpoint", _FORMAT_VERSION, asdict(progress))
        for other in folder.iterdir():
            if other != newest:
                shutil.rmtree(other)
    learner.accelerator.wait_for_everyone()


def load_checkpoint(folder: Path, learner: Learner) -> Progress | None:
    """Restore the newest checkpoint, if there is one."""
    newest = max(folder.glob("step-*"), key=lambda path: int(path.name[5:]), default=None)
    if newest is None:
        return None
    progress = Progress(**read_record(newest / "progress.json", "checkpoint", _FORMAT_VERSION))
    state: dict[str, Any] = torch.load(newest / "state.pt", map_location="cpu", weights_only=True)
    set_state_dict(
        learner.module,
        learner.optimizer,
        model_state_dict=state["weights"],
        optim_state_dict=state["optimizer"],
        options=_options(learner),
    )
    return progress
