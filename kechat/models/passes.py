"""Grouping examples into passes through the network, and passes into pieces that fit in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import psutil
import torch

from kechat.models.inputs import Example
from kechat.models.vocabulary import Ids

_MOST_TOKENS = {"cpu": 4096, "mps": 8192}  # past this, a larger piece is no faster
_MOST_TOKENS_ON_A_GPU = 65536


@dataclass
class Pass:
    """One sequence through the network. A chat model's can score several replies."""

    source: Ids
    tokens: Ids
    targets: list[tuple[int, int, int]] = field(default_factory=list)  # example, start, stop

    def __len__(self) -> int:
        return len(self.source) + len(self.tokens) - 1


def share_passes(examples: Sequence[Example]) -> list[Pass]:
    """An example that continues the one before it, token for token, joins that one's pass."""
    passes: list[Pass] = []
    for index, example in enumerate(examples):
        source, prefix = example.prompt.source, example.prompt.prefix
        last = passes[-1] if passes else None
        if last and last.source == source and last.tokens == prefix[: len(last.tokens)]:
            last.tokens = example.tokens
        else:
            passes.append(last := Pass(source, example.tokens))
        last.targets.append((index, len(prefix), len(last.tokens)))
    return passes


def deal_pieces(passes: Sequence[Pass], most_tokens: int, processes: int = 1) -> list[list[Pass]]:
    """Pieces of similar size that hold passes of similar length, equally many for each process.

    Processes run in step, so a piece that would be empty gets a pass that scores nothing.
    """
    ordered = sorted(passes, key=lambda one: (len(one.source), len(one.tokens)), reverse=True)
    ends = list(accumulate(map(len, ordered)))
    count = processes * math.ceil(min(len(ordered), ends[-1] / most_tokens) / processes)
    pieces: list[list[Pass]] = [[] for _ in range(count)]
    for one, end in zip(ordered, ends, strict=True):
        pieces[(2 * end - len(one)) * count // (2 * ends[-1])].append(one)
    return [piece or [Pass(ordered[-1].source[:1], ordered[-1].tokens[:2])] for piece in pieces]


def piece_tokens(network: Any, device: torch.device, processes_here: int = 1) -> int:
    """How many tokens a training piece may have, going by the free memory. A power of two."""
    if device.type == "cuda":
        free = torch.cuda.mem_get_info(device)[0]
    else:
        free = psutil.virtual_memory().available // processes_here
    trained = sum(p.numel() for p in network.parameters() if p.requires_grad)
    layers = [module for module in network.modules() if isinstance(module, torch.nn.Linear)]
    # Backward keeps a few copies of what goes into and comes out of each linear layer.
    bytes_a_token = 8 * sum(layer.in_features + layer.out_features for layer in layers)
    fitting = max(256, (0.7 * free - 14 * trained) / bytes_a_token)
    return min(2 ** int(math.log2(fitting)), _MOST_TOKENS.get(device.type, _MOST_TOKENS_ON_A_GPU))
