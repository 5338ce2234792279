"""What the training and evaluation benchmarks share."""

import multiprocessing
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from kechat.cli.console import say_table


def in_a_process(contender, arguments):
    """A fresh process gives a contender its own allocator and its own peak memory."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        figures = pool.submit(contender, arguments).result()
    print(figures, file=sys.stderr)
    return figures


def peak_gigabytes():
    import torch

    if torch.cuda.is_available():
        return torch.cuda.max_memory_allocated() / 1e9
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def matmul_rate(precision, device):
    """Operations a second on a large product, in the best of several tries."""
    import torch

    from kechat.models.kernels import fp32_linear

    dtype = {"fp32": torch.float32, "bf16": torch.bfloat16, "int8": torch.int8}[precision]
    a, b = (torch.randn(2048, 2048, device=device).to(dtype) for _ in range(2))
    multiply = torch._int_mm if precision == "int8" else torch.mm
    if precision == "fp32" and device.type == "cpu":
        multiply = lambda x, y: fp32_linear(x, y, None)  # noqa: E731
    times = []
    for _ in range(20):
        started = time.perf_counter()
        multiply(a, b)[0, 0].item()
        times.append(time.perf_counter() - started)
    return 2 * 2048**3 / min(times)


def row_of(one):
    """One of kechat's passes as a row for the Trainer."""
    labels = [-100] * len(one.tokens)
    for _, start, stop in one.targets:
        labels[start:stop] = one.tokens[start:stop]
    if not one.source:
        return {"input_ids": list(one.tokens), "labels": labels}
    inputs = {"input_ids": list(one.source), "decoder_input_ids": list(one.tokens[:-1])}
    return inputs | {"labels": labels[1:]}


def collate(rows):
    import torch

    def padded(lists, value):
        return torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, lists)), True, value)

    batch = {k: padded([row[k] for row in rows], -100 if k == "labels" else 0) for k in rows[0]}
    mask = padded([[1] * len(row["input_ids"]) for row in rows], 0)
    return batch | {"attention_mask": mask, "use_cache": False}


def show(results):
    """The first contender is kechat."""
    ours = next(iter(results.values()))
    rows = [
        [
            name,
            *(figures.get(column, "") for column in ours),
            ours["replies/s"] / figures["replies/s"],
        ]
        for name, figures in results.items()
    ]
    say_table(
        ["", *ours, "kechat's lead"],
        ([f"{cell:.2f}" if isinstance(cell, float) else cell for cell in row] for row in rows),
    )
