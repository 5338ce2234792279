"""The training loop."""

import logging
import math
import random
import time
from contextlib import ExitStack
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.tracking import get_available_trackers
from torch import Tensor

from kechat.errors import UserError
from kechat.evaluation.perplexity import PIECE_TOKENS, example_losses, perplexity
from kechat.models import run_folder
from kechat.models.adapters import add_lora
from kechat.models.hardware import best_device, keeping_freed_memory
from kechat.models.loading import DialogueModel
from kechat.models.packing import to_device
from kechat.models.passes import piece_tokens
from kechat.models.precision import choose_precision
from kechat.models.replies import replies_of, reply_example
from kechat.models.scoring import Scorer
from kechat.progress import log, progress_bar
from kechat.training.batches import Batches
from kechat.training.checkpoints import Progress, load_checkpoint, save_checkpoint
from kechat.training.learner import Learner, learning_rate
from kechat.training.material import Material
from kechat.training.objectives import ExampleMaker
from kechat.training.output import Output
from kechat.training.recipe import Recipe
from kechat.training.signals import StopRequest, stop_as_signalled

_SECONDS_BETWEEN_CHECKPOINTS = 300
_MOST_VALIDATION_DIALOGUES = 300
_STEPS_BETWEEN_READINGS = 10  # on a GPU, where reading a loss waits for all queued work


def run_training(recipe: Recipe, material: Material, output: Output) -> None:
    if missing := set(recipe.trackers) - {str(name) for name in get_available_trackers()}:
        raise UserError(
            f"The tracker '{min(missing)}' is unknown, or its package is not installed."
        )
    accelerator = Accelerator(
        cpu=best_device().type == "cpu",
        log_with=recipe.trackers or None,
        project_dir=str(output.home / "trackers"),
    )
    with keeping_freed_memory(), ExitStack() as held:
        if not accelerator.is_main_process:
            held.callback(log.setLevel, log.level)
            log.setLevel(logging.ERROR)
        training = Training(recipe, material, output, accelerator)
        if accelerator.is_main_process:
            held.enter_context(output.locked())
        training.begin_or_resume()
        accelerator.init_trackers("kechat")
        held.callback(lambda: [tracker.finish() for tracker in accelerator.trackers])
        training.run()


class Training:
    def __init__(
        self, recipe: Recipe, material: Material, output: Output, accelerator: Any
    ) -> None:
        self.recipe, self.material, self.output, self.accelerator = (
            recipe,
            material,
            output,
            accelerator,
        )
        torch.manual_seed(recipe.seed)
        self.model = DialogueModel(recipe.model, recipe.input_settings)
        maker = ExampleMaker(recipe, self.model.format, material)
        together = not self.model.config.is_encoder_decoder
        self.batches = Batches(recipe, material.train, maker, keep_together=together)
        if maker.auxiliary and not any(any(maker.topics(d)) for d in material.train):
            log.warning(
                "No turn has a word that the glossary or WordNet knows, so the definition and "
                "hypernym losses have nothing to learn from. Only replies are trained."
            )
        chosen = random.Random(0).sample(
            material.valid, min(len(material.valid), _MOST_VALIDATION_DIALOGUES)
        )
        self.validation = [
            reply_example(self.model.format, reply, maker.giver, whole=True)
            for dialogue in chosen
            for reply in replies_of(dialogue)
        ]
        network = add_lora(self.model, **dict(recipe.lora)) if recipe.lora else self.model.network
        device = accelerator.device
        scorer = Scorer(
            network.to(device) if not accelerator.is_fsdp2 else network,
            choose_precision(recipe.precision, device),
        )
        fitting = piece_tokens(network, device, accelerator.num_processes)
        agreed = int(accelerator.gather(to_device([fitting], device)).min())
        fill = self.batches.size / recipe.batch_size if recipe.objectives.drills else 1
        scorer.train(self.batches.repeats if recipe.dropout == "auto" else recipe.dropout)
        self.learner = Learner(scorer, recipe, accelerator, agreed, fill)
        self.progress = Progress(agreed)
        self._unread: list[tuple[dict[str, float], set[str], Tensor]] = []

    def begin_or_resume(self) -> None:
        restored = (
            load_checkpoint(self.output.checkpoints, self.learner) if self.output.record else None
        )
        if restored:
            self.progress = restored
            # Other pieces would draw other dropout, so they shrink only if memory demands it.
            self.learner.piece_tokens = min(self.learner.piece_tokens, restored.piece_tokens)
            log.info("Resuming %s from step %d.", self.output.home, restored.step)
        if self.accelerator.is_main_process:
            if not restored:
                self.output.begin(self.material)
                if self.material.glossary:
                    with self.output.adding_files() as draft:
                        self.material.glossary.save(draft / run_folder.GLOSSARY)
            self.output.write_metrics(self.progress.metrics, append=False)
        scorer, processes = self.learner.scorer, self.accelerator.num_processes
        log.info(
            "Training %s on %s: %s, %s, fused AdamW.",
            self.recipe.model,
            self.accelerator.device.type + (f" x {processes}" if processes > 1 else ""),
            scorer.precision,
            "no padding" if scorer.packs else "pieces of similar length",
        )
        log.info(
            "%d replies, %d steps of %d. Cut to fit: %.1f%% of histories, %.1f%% of replies.",
            len(self.batches.replies),
            self.batches.steps,
            self.batches.size,
            *(100 * share for share in self.batches.share_cut()),
        )

    def run(self) -> None:
        recipe, progress, steps = self.recipe, self.progress, self.batches.steps
        steps_an_epoch = math.ceil(len(self.batches.replies) / self.batches.size)
        validate_every = recipe.validate_every or max(10, min(steps_an_epoch, math.ceil(steps / 4)))
        read_every = 1 if self.accelerator.device.type == "cpu" else _STEPS_BETWEEN_READINGS
        last_save, detail = time.monotonic(), ""
        request = StopRequest(alone=self.accelerator.num_processes == 1)
        with request, progress_bar("Step", steps, progress.step) as advance:
            if self.validation and not progress.metrics:
                self._validate()
            while progress.step < steps and not self._out_of_patience():
                started = time.monotonic()
                examples = self.batches[progress.step]
                rate = learning_rate(progress.step, steps, recipe.learning_rate, recipe.warmup)
                figures = self.learner.step(examples, progress.step, rate)
                progress.step += 1
                row = {"step": progress.step, "learning_rate": rate}
                self._unread.append((row, {example.prompt.task for example in examples}, figures))
                validates = progress.step % validate_every == 0 or progress.step == steps
                saves = bool(
                    recipe.checkpoint_every and progress.step % recipe.checkpoint_every == 0
                )
                reads = validates or saves or progress.step % read_every == 0
                detail = self._read_losses() if reads else detail
                progress.seconds += time.monotonic() - started
                advance(1, detail)
                if validates and self.validation:
                    self._validate()
                if reads and progress.step < steps:
                    overdue = time.monotonic() - last_save > _SECONDS_BETWEEN_CHECKPOINTS
                    signal, due = self._agree(
                        request.signal, overdue and not recipe.checkpoint_every
                    )
                    if saves or signal or due:
                        progress.piece_tokens = self.learner.piece_tokens
                        save_checkpoint(self.output.checkpoints, self.learner, progress)
                        last_save = time.monotonic()
                    if signal:
                        log.warning(
                            "Saved step %d. To go on, run the same command with --resume.",
                            progress.step,
                        )
                        raise stop_as_signalled(signal)
            self._finish()

    def _agree(self, *wishes: int) -> list[int]:
        """Processes must save and stop together, so the strongest wish of any holds for all."""
        ours = to_device([[int(wish) for wish in wishes]], self.accelerator.device)
        return self.accelerator.gather(ours).amax(0).tolist()

    def _out_of_patience(self) -> bool:
        patience = self.recipe.patience
        return patience is not None and self.progress.validations_without_gain >= patience

    def _read_losses(self) -> str:
        """Record the steps since the last reading, and describe the latest."""
        for row, tasks, figures in self._unread:
            *values, norm = figures.tolist()
            losses = {t: v for t, v in zip(self.recipe.weights, values, strict=True) if t in tasks}
            named = {f"{task}_loss": loss for task, loss in losses.items()} | {
                "gradient_norm": norm
            }
            for name, value in named.items():
                if not math.isfinite(value):
                    raise self._not_finite(name, value, int(row["step"]))
            self._record(row | named)
        self._unread.clear()
        return "  ".join(f"{task} {loss:.2f}" for task, loss in losses.items())

    def _not_finite(self, name: str, value: float, step: int) -> UserError:
        precision = self.learner.scorer.precision
        cause = (
            "Nothing had been learnt yet, so the starting model's weights are damaged or overflow."
            if step <= 1
            else f"The weights diverged: lower learning_rate from {self.recipe.learning_rate:g}"
            + ("." if precision == "fp32" else f", or try precision=fp32 in place of {precision}.")
        )
        return UserError(
            f"Stopped at step {step}: the {name.replace('_', ' ')} is {value}. {cause} "
            "Nothing from this step on was saved."
        )

    def _record(self, row: dict[str, float]) -> None:
        self.progress.metrics.append(row)
        self.accelerator.log({k: v for k, v in row.items() if k != "step"}, step=row["step"])
        if self.accelerator.is_main_process:
            self.output.write_metrics([row], append=True)

    def _validate(self) -> None:
        progress = self.progress
        losses = example_losses(
            self.learner.scorer,
            self.validation,
            most_tokens=min(PIECE_TOKENS, self.learner.piece_tokens),
            accelerator=self.accelerator,
        )
        tokens = sum(len(example.target) for example in self.validation)
        if not math.isfinite(loss := float(losses.sum())):
            raise self._not_finite("validation loss", loss, progress.step)
        value = perplexity(loss, tokens)
        self._record({"step": progress.step, "valid_perplexity": value, "valid_tokens": tokens})
        counts = progress.step >= min(self.recipe.min_steps, self.batches.steps)
        is_best = counts and value < (progress.best_perplexity or math.inf)
        log.info(
            "Step %d: validation perplexity %.2f%s",
            progress.step,
            value,
            ", the best so far" * is_best,
        )
        if is_best:
            progress.best_step, progress.best_perplexity = progress.step, value
            progress.validations_without_gain = 0
            self._export()
        elif counts:
            progress.validations_without_gain += 1

    def _export(self) -> None:
        """Make the run folder hold the current model."""
        network = self.learner.scorer.network
        options: dict[str, Any] = {}
        if self.accelerator.is_fsdp2:
            whole = self.accelerator.get_state_dict(self.learner.module)
            options["state_dict"] = {k.removeprefix("network."): v for k, v in whole.items()}
        if self.recipe.lora:
            options["save_embedding_layers"] = bool(self.model.new_tokens)
        if self.accelerator.is_main_process:
            with self.output.adding_files() as draft:
                self.model.save(draft, network, **options)

    def _finish(self) -> None:
        from kechat.training.card import write_card, write_plot

        progress = self.progress
        if progress.step < self.batches.steps:
            log.info(
                "Stopped early: %d validations brought no gain.", progress.validations_without_gain
            )
        before = progress.metrics[0].get("valid_perplexity")
        if progress.best_perplexity is None:
            self._export()
        elif before and progress.best_perplexity > before:
            log.warning("Perplexity is worse than before training. Try a lower learning_rate.")
        results = {
            "steps": progress.step,
            "kept_step": progress.best_step or progress.step,
            "perplexity_before": before,
            "perplexity": progress.best_perplexity,
            "precision": self.learner.scorer.precision,
            "training_seconds": round(progress.seconds, 1),
        }
        if self.accelerator.is_main_process:
            with self.output.adding_files() as draft:
                write_plot(draft / "loss.png", self.recipe, progress.metrics)
                write_card(draft / "README.md", self.recipe, results)
            self.output.write_record(finished=True, results=results)
            self.output.remove_checkpoints()
            self.output.take_place()
        self.output.record["results"] = results
        self.accelerator.wait_for_everyone()
