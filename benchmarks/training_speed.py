"""Training speed beside transformers' Trainer, on the same examples.

    python benchmarks/training_speed.py plain-bart data.train=train.jsonl data.valid=valid.jsonl \\
        max_steps=12

Each contender has a fresh process, two untimed steps at a learning rate of zero, and then the
recipe's steps. The tuned Trainer is tried at each number of `--pieces`; its best is the peer.
"""

import argparse
import tempfile
import time
from functools import partial

from harness import collate, in_a_process, matmul_rate, peak_gigabytes, row_of, show

WARM_UP_STEPS = 2


def prepare(arguments):
    from accelerate import Accelerator

    from kechat.training import loop
    from kechat.training.material import read_material
    from kechat.training.recipe_file import load_recipe

    recipe = load_recipe(arguments.recipe, arguments.changes)
    accelerator = Accelerator(cpu=loop.best_device().type == "cpu")
    return loop.Training(recipe, read_material(recipe), None, accelerator)


def outcome(training, seconds):
    from kechat.evaluation.perplexity import example_losses, perplexity

    figures = {
        "replies/s": training.batches.steps * training.recipe.batch_size / seconds,
        "peak GB": peak_gigabytes(),
    }
    if examples := training.validation[:128]:
        losses = example_losses(training.learner.scorer, examples)
        figures["perplexity"] = perplexity(losses.sum(), sum(len(e.target) for e in examples))
    return figures


def with_allocator(contender, arguments):
    from kechat.models.hardware import keeping_freed_memory

    with keeping_freed_memory():
        return contender(arguments)


def with_kechat(arguments):
    import torch

    from kechat.training.learner import learning_rate

    training = prepare(arguments)
    recipe, batches, learner = training.recipe, training.batches, training.learner
    for step in range(WARM_UP_STEPS):
        learner.step(batches[step], step, 0.0).tolist()
    for state in learner.optimizer.state.values():
        for tensor in state.values():
            tensor.zero_()
    work = []

    def count(layer, inputs, output):
        products = 3 if layer.weight.requires_grad else 2
        work.append(2 * products * output.numel() * layer.in_features)

    for layer in learner.scorer.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.register_forward_hook(count, prepend=True)
    started = time.perf_counter()
    for step in range(batches.steps):
        rate = learning_rate(step, batches.steps, recipe.learning_rate, recipe.warmup)
        figures = learner.step(batches[step], step, rate)
    figures.tolist()
    seconds = time.perf_counter() - started
    precision = learner.scorer.precision
    share = sum(work) / seconds / matmul_rate(precision, training.accelerator.device)
    return outcome(training, seconds) | {"precision": precision, "share of matmul rate": share}


def with_trainer(arguments, pieces=None):
    import transformers

    from kechat.models.hardware import has_fast_bf16
    from kechat.models.passes import share_passes
    from kechat.training import loop

    loop.choose_precision = lambda wanted, device: "fp32"
    training = prepare(arguments)
    recipe, batches, device = training.recipe, training.batches, training.accelerator.device
    network = training.learner.scorer.network
    # A chat model's Trainer gets whole dialogues too, with the loss on the same turns.
    rows = [row_of(one) for step in range(batches.steps) for one in share_passes(batches[step])]
    size = max(1, round(len(rows) / batches.steps / (pieces or 1)))
    bf16 = bool(pieces) and has_fast_bf16(device) and recipe.precision in ("auto", "bf16")
    tuned = {
        "bf16": bf16,
        "train_sampling_strategy": "group_by_length",
        "gradient_accumulation_steps": pieces,
        "optim": "adamw_torch_fused",
    }

    def trainer(dataset, rate):
        training.accelerator.state._reset_state(reset_partial_state=True)
        settings = transformers.Seq2SeqTrainingArguments(
            tempfile.mkdtemp(),
            per_device_train_batch_size=size,
            num_train_epochs=1,
            learning_rate=rate,
            warmup_steps=round(recipe.warmup * batches.steps),
            weight_decay=recipe.weight_decay,
            use_cpu=device.type == "cpu",
            save_strategy="no",
            logging_strategy="no",
            disable_tqdm=True,
            remove_unused_columns=False,
            **(tuned if pieces else {}),
        )
        made = transformers.Seq2SeqTrainer(network, settings, collate, dataset)
        made.remove_callback(transformers.PrinterCallback)
        return made

    trainer(rows[: size * (pieces or 1) * (WARM_UP_STEPS if pieces else 1)], 0.0).train()
    timed = trainer(rows, recipe.learning_rate)
    started = time.perf_counter()
    timed.train()
    seconds = time.perf_counter() - started
    timed.accelerator.unwrap_model(network, keep_fp32_wrapper=False)
    return outcome(training, seconds) | {"precision": "bf16" if bf16 else "fp32"}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("recipe")
    parser.add_argument("changes", nargs="*", metavar="key=value")
    parser.add_argument("--pieces", type=int, nargs="+", default=[1, 2, 4, 8])
    parser.add_argument("--tuned-only", action="store_true", help="leave out the other Trainers")
    arguments = parser.parse_args()
    results = {"kechat": in_a_process(partial(with_allocator, with_kechat), arguments)}
    tuned = {n: in_a_process(partial(with_trainer, pieces=n), arguments) for n in arguments.pieces}
    results |= {f"Trainer, tuned, {n} pieces": figures for n, figures in tuned.items()}
    if not arguments.tuned_only:
        best = max(tuned, key=lambda n: tuned[n]["replies/s"])
        helped = partial(with_allocator, partial(with_trainer, pieces=best))
        results["Its best, with kechat's allocator"] = in_a_process(helped, arguments)
        results["Trainer, defaults"] = in_a_process(with_trainer, arguments)
    show(results)


if __name__ == "__main__":
    main()
