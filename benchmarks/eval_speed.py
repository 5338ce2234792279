"""`kechat.evaluate` beside `Trainer.evaluate`, from a model's name and a file to a perplexity.

    python benchmarks/eval_speed.py facebook/bart-base seen.jsonl

The Trainer gets its examples sorted by length, and is tried at each of `--batch-sizes`.
"""

import argparse
import math
import tempfile
import time
from functools import partial

from harness import collate, in_a_process, peak_gigabytes, row_of, show


def with_kechat(arguments, precision):
    from transformers import AutoModelForSeq2SeqLM  # noqa: F401  (imports are not timed)

    import kechat
    import kechat.models.scoring

    started = time.perf_counter()
    [split] = kechat.evaluate(arguments.model, arguments.file, precision=precision)[
        "splits"
    ].values()
    speed = split["replies"] / (time.perf_counter() - started)
    return {"replies/s": speed, "peak GB": peak_gigabytes(), "perplexity": split["perplexity"]}


def with_trainer(arguments, precision, size):
    from transformers import PrinterCallback, Seq2SeqTrainer, Seq2SeqTrainingArguments

    from kechat import Glossary
    from kechat.corpus.dialogues import read_dialogues
    from kechat.models.hardware import best_device
    from kechat.models.loading import DialogueModel
    from kechat.models.passes import share_passes
    from kechat.models.replies import NoteGiver, replies_of, reply_example

    started = time.perf_counter()
    model, giver = DialogueModel(arguments.model), NoteGiver(Glossary())
    replies = [
        reply for dialogue in read_dialogues(arguments.file) for reply in replies_of(dialogue)
    ]
    passes = share_passes([reply_example(model.format, r, giver, whole=True) for r in replies])
    settings = Seq2SeqTrainingArguments(
        tempfile.mkdtemp(),
        per_device_eval_batch_size=size,
        bf16_full_eval=precision == "bf16",
        use_cpu=best_device().type == "cpu",
        prediction_loss_only=True,
        disable_tqdm=True,
        remove_unused_columns=False,
    )
    trainer = Seq2SeqTrainer(model.network, settings, collate)
    trainer.remove_callback(PrinterCallback)
    loss = trainer.evaluate([row_of(one) for one in sorted(passes, key=len)])["eval_loss"]
    speed = len(replies) / (time.perf_counter() - started)
    # The Trainer averages batch means, so its figure moves with the batch size.
    return {"replies/s": speed, "peak GB": peak_gigabytes(), "perplexity": math.exp(loss)}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("model")
    parser.add_argument("file")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[4, 8, 32])
    parser.add_argument("--precisions", nargs="+", default=["fp32", "bf16"])
    arguments = parser.parse_args()
    for precision in arguments.precisions:
        contenders = {f"kechat, {precision}": partial(with_kechat, precision=precision)}
        for size in arguments.batch_sizes:
            contenders[f"Trainer, {precision}, {size}"] = partial(
                with_trainer, precision=precision, size=size
            )
        show({name: in_a_process(contender, arguments) for name, contender in contenders.items()})


if __name__ == "__main__":
    main()
