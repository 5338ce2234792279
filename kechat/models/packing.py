"""Running a transformers model with no padding, without a second copy of its forward pass.

All the sequences of a piece go in as one long row, so linear layers, norms and activations see
real tokens only. Two things then need to know where a sequence starts: positions, which a hook
supplies, and attention, which regroups the row into a few batches of similar length.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import AttentionInterface

ATTENTION = "kechat_packed"
_FAMILIES = {"bart", "blenderbot", "blenderbot-small", "t5", "llama", "qwen2", "qwen3"}
# What one more group costs, counted in query-key pairs of padding.
_GROUP_COST = {"cpu": 8_000}
_GROUP_COST_ON_A_GPU = 2_000_000


def can_pack(config: Any) -> bool:
    windowed = "sliding_attention" in (getattr(config, "layer_types", None) or ())
    return config.model_type in _FAMILIES and not windowed


def to_device(values: Any, device: torch.device) -> Tensor:
    """Copy to a GPU without waiting for the work that is queued on it."""
    tensor = torch.as_tensor(values)
    return (
        tensor.pin_memory().to(device, non_blocking=True)
        if device.type == "cuda"
        else tensor.to(device)
    )


def group_sizes(lengths: Sequence[int], cost: int) -> list[int]:
    """Cut falling lengths into runs, a new one wherever it saves more padding than it costs."""
    sizes, longest, saved = [0], lengths[0], 0
    for index, length in enumerate(lengths):
        saved = (longest**2 - length**2) * min(len(lengths) - index, max(4, sizes[-1]))
        if saved > cost:
            sizes.append(0)
            longest = length
        sizes[-1] += 1
    return sizes


class _Reorder(torch.autograd.Function):
    """Pick rows. Rows that are dropped or repeated get no gradient, so backward picks rows too."""

    @staticmethod
    def forward(
        ctx: Any, rows: Tensor, index: Tensor, back: Tensor, spare: Tensor | None
    ) -> Tensor:
        ctx.back, ctx.spare = back, spare
        return rows.index_select(0, index)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        grad = grad.index_select(0, ctx.back)
        return (grad if ctx.spare is None else grad.index_fill_(0, ctx.spare, 0)), None, None, None


class Side:
    """Where the tokens of the encoder, or of the decoder, lie in the row and in the groups."""

    def __init__(self, lengths: Sequence[int], sizes: Sequence[int], device: torch.device) -> None:
        self._device = device
        counts = np.asarray(lengths)
        starts = np.cumsum(counts) - counts
        self.positions = to_device(np.arange(counts.sum()) - starts.repeat(counts), device)
        self.longest = int(counts.max())
        self._tokens, self._real = [], []  # per group: [sequences, width]
        cuts = np.cumsum(sizes)[:-1]
        for start, count in zip(np.split(starts, cuts), np.split(counts, cuts), strict=True):
            columns = np.arange(-(-count.max() // 8) * 8)  # few shapes, so kernels are reused
            self._tokens.append(start[:, None] + np.minimum(columns, count[:, None] - 1))
            self._real.append(columns < count[:, None])
        self.widths = [tokens.shape[1] for tokens in self._tokens]
        self._indexes: dict[int, tuple[Tensor, Tensor, Tensor]] = {}

    def key_masks(self) -> list[Tensor]:
        """Per group, [sequences, 1, 1, width]: minus infinity on padding."""
        masks = (np.where(real, 0, -np.inf).astype(np.float32) for real in self._real)
        return [to_device(mask[:, None, None], self._device) for mask in masks]

    def causal_masks(self) -> list[Tensor]:
        """Padding comes last, so hiding the future hides it too."""
        return [torch.full((w, w), -torch.inf, device=self._device).triu(1) for w in self.widths]

    def _index(self, heads: int) -> tuple[Tensor, Tensor, Tensor]:
        if heads not in self._indexes:
            head = np.arange(heads)[:, None]
            index = np.concatenate([(t[:, None] * heads + head).ravel() for t in self._tokens])
            real = np.concatenate([r[:, None].repeat(heads, 1).ravel() for r in self._real])
            back = np.empty(real.sum(), np.int64)
            back[index[real]] = np.flatnonzero(real)
            index_, back_, spare = (
                to_device(a, self._device) for a in (index, back, np.flatnonzero(~real))
            )
            self._indexes[heads] = index_, back_, spare
        return self._indexes[heads]

    def grouped(self, states: Tensor) -> list[Tensor]:
        """[1, heads, tokens, size] to one [sequences, heads, width, size] a group."""
        _, heads, _, size = states.shape
        index, back, _ = self._index(heads)
        rows = _Reorder.apply(states.transpose(1, 2).reshape(-1, size), index, back, None)
        parts = rows.split([tokens.size * heads for tokens in self._tokens])
        return [part.view(-1, heads, w, size) for part, w in zip(parts, self.widths, strict=True)]

    def ungrouped(self, groups: Sequence[Tensor]) -> Tensor:
        """Back to [1, tokens, heads, size]."""
        _, heads, _, size = groups[0].shape
        index, back, spare = self._index(heads)
        rows = torch.cat([group.reshape(-1, size) for group in groups])
        return _Reorder.apply(rows, back, index, spare).view(1, -1, heads, size)


class Packing:
    """The layout of one piece. Its sequences come longest first."""

    def __init__(
        self, sources: Sequence[int], targets: Sequence[int], device: torch.device
    ) -> None:
        cost = _GROUP_COST.get(device.type, _GROUP_COST_ON_A_GPU)
        sizes = group_sizes(sources if any(sources) else targets, cost)
        self.decoder = Side(targets, sizes, device)
        self.encoder = Side(sources, sizes, device) if any(sources) else self.decoder
        self.causal_masks = self.decoder.causal_masks()
        self.source_masks = self.encoder.key_masks() if any(sources) else []


def _packed_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    packing: Packing,
    scaling: float,
    dropout: float = 0.0,
    position_bias: Tensor | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    if module.is_causal:
        asking, asked, masks = packing.decoder, packing.decoder, packing.causal_masks
    else:
        asking = packing.decoder if module.is_decoder else packing.encoder
        asked, masks = packing.encoder, packing.source_masks
    if position_bias is not None and asking is asked:
        masks = [m + position_bias[..., :w, :w] for m, w in zip(masks, asking.widths, strict=True)]
    dtype = value.dtype
    groups = zip(
        asking.grouped(query.to(dtype)),
        asked.grouped(key.to(dtype)),
        asked.grouped(value),
        masks,
        strict=True,
    )
    return asking.ungrouped(
        [_attend(q, k, v, m.to(dtype), scaling, dropout) for q, k, v, m in groups]
    ), None


def _attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor, scale: float, dropout: float) -> Tensor:
    batch, heads, width, size = q.shape
    if q.device.type != "cpu" or not torch.is_grad_enabled():
        shared = heads // k.shape[1]
        k, v = (x.repeat_interleave(shared, 1) if shared > 1 else x for x in (k, v))
        return F.scaled_dot_product_attention(q, k, v, mask, dropout, scale=scale)
    # On a CPU the fused kernel has a slow backward at these lengths, and no dropout. Query heads
    # that share a key head are stacked, so that the keys need no copies.
    scores = q.view(batch, k.shape[1], -1, size) @ k.transpose(2, 3)
    weights = torch.add(mask, scores.view(batch, heads, width, -1), alpha=scale).softmax(-1)
    weights = F.dropout(weights, dropout) if dropout else weights
    return (weights.view_as(scores) @ v).view_as(q)


AttentionInterface.register(ATTENTION, _packed_attention)


@contextmanager
def packed(network: Any, packing: Packing) -> Iterator[None]:
    """While this lasts, `network` reads its input as `packing` lays it out."""
    stacks = [(network.get_decoder(), packing.decoder)]
    if network.config.is_encoder_decoder:
        stacks.append((network.get_encoder(), packing.encoder))
    with ExitStack() as undo:
        for stack, side in stacks:
            # `set_attn_implementation` walks the whole model and reads its source on each call.
            undo.callback(
                setattr, stack.config, "_attn_implementation", stack.config._attn_implementation
            )
            stack.config._attn_implementation = ATTENTION
            if positions := getattr(stack, "embed_positions", None):
                hook = partial(_give_positions, side.positions)
                undo.enter_context(positions.register_forward_pre_hook(hook, with_kwargs=True))
            elif network.config.model_type == "t5":
                first = stack.block[0].layer[0].SelfAttention
                first.compute_bias = partial(_bias_of_width, first.compute_bias, max(side.widths))
                undo.callback(delattr, first, "compute_bias")
        yield


def _give_positions(positions: Tensor, module: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    return args, kwargs | {"position_ids": positions}


def _bias_of_width(compute: Callable[..., Tensor], width: int, *_: int, **options: Any) -> Tensor:
    """T5's bias depends on distance alone, so the widest group's serves every sequence."""
    return compute(width, width, **options)
