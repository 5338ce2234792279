"""The loss of each example in a piece: what training differentiates and evaluation sums."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.activations import NewGELUActivation

from kechat.models.kernels import CpuKernels, fp32_linear
from kechat.models.packing import Packing, can_pack, packed, to_device
from kechat.models.passes import Pass


class _TokenLoss(torch.autograd.Function):
    """Cross-entropy in one pass over the logits each way, and with no fp32 copy of them."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, labels: Tensor) -> Tensor:
        probabilities = logits.softmax(-1)
        ctx.probabilities, ctx.labels = probabilities, labels[:, None]
        chosen = probabilities.gather(1, ctx.labels)[:, 0].float()
        return -chosen.clamp_min(torch.finfo(torch.float32).tiny).log()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        gradient, ctx.probabilities = ctx.probabilities, None
        gradient.scatter_(1, ctx.labels, gradient.gather(1, ctx.labels) - 1)
        return gradient.mul_(grad[:, None].to(gradient.dtype)), None


class Scorer(torch.nn.Module):
    """Wraps a network, or an adapter around one."""

    def __init__(self, network: Any, precision: str = "fp32") -> None:
        super().__init__()
        self.network = network
        self.precision = precision
        self.packs = can_pack(network.config)
        self._no_split_modules = getattr(network, "_no_split_modules", None)  # read by FSDP
        for module in network.modules():
            for name, child in module.named_children():
                if isinstance(child, NewGELUActivation):  # the same function, in one step for eight
                    setattr(module, name, torch.nn.GELU("tanh"))
            if hasattr(module, "cast_input_dtype_enabled"):  # peft's casts would undo autocast's
                setattr(module, "cast_input_dtype_enabled", False)  # noqa: B010
        bias = getattr(network, "final_logits_bias", None)
        self._has_bias = bias is not None and bool(bias.any())

    def forward(self, piece: Sequence[Pass], examples: int, precision: str | None = None) -> Tensor:
        """[examples]: the summed loss of each target. Examples of other pieces get zero."""
        precision = precision or self.precision
        device = next(self.parameters()).device
        widest = max(len(one.tokens) for one in piece) - 1
        rows: list[int] = []
        labels: list[int] = []
        owners: list[int] = []
        offset = 0
        for one in piece:
            for example, start, stop in one.targets:
                rows += range(offset + start - 1, offset + stop - 1)
                labels += one.tokens[start:stop]
                owners += [example] * (stop - start)
            offset += len(one.tokens) - 1 if self.packs else widest
        row_, label_, owner_ = to_device(np.array([rows, labels, owners], np.int64), device)
        with ExitStack() as modes:
            if precision == "bf16":
                modes.enter_context(torch.autocast(device.type, torch.bfloat16))
            if device.type == "cpu":
                head = self.network.get_output_embeddings()
                modes.enter_context(CpuKernels(_linear_for(precision), head.weight))
            logits = (self._packed_logits if self.packs else self._padded_logits)(piece, row_)
        if torch.is_grad_enabled():
            losses = _TokenLoss.apply(logits, label_)
        else:
            losses = torch.nn.functional.cross_entropy(logits.float(), label_, reduction="none")
        return losses.new_zeros(examples).index_add(0, owner_, losses)

    def _packed_logits(self, piece: Sequence[Pass], rows: Tensor) -> Tensor:
        def row_of(sequences: Any) -> Tensor:
            return to_device(
                np.fromiter(chain.from_iterable(sequences), np.int64)[None], rows.device
            )

        packing = Packing(
            [len(p.source) for p in piece], [len(p.tokens) - 1 for p in piece], rows.device
        )
        tokens = row_of(one.tokens[:-1] for one in piece)
        if self.network.config.is_encoder_decoder:
            inputs = {"input_ids": row_of(one.source for one in piece), "decoder_input_ids": tokens}
        else:
            inputs = {"input_ids": tokens, "position_ids": packing.decoder.positions[None]}
        caught: list[Tensor] = []

        def catch(module: Any, args: Any, logits: Tensor) -> Tensor:
            caught.append(logits[0])
            return logits[:, :0]  # or BART would copy them all to add a bias of zeros

        head = self.network.get_output_embeddings()
        with (
            packed(self.network, packing),
            _only_rows(head, rows),
            head.register_forward_hook(catch),
        ):
            self.network(**inputs, packing=packing, use_cache=False)
        return caught[0] + self.network.final_logits_bias if self._has_bias else caught[0]

    def _padded_logits(self, piece: Sequence[Pass], rows: Tensor) -> Tensor:
        def padded(sequences: Any) -> Tensor:
            tensors = [torch.tensor(sequence) for sequence in sequences]
            return to_device(pad_sequence(tensors, batch_first=True), rows.device)

        inputs = {"input_ids": padded(one.tokens[:-1] for one in piece)}
        if self.network.config.is_encoder_decoder:
            inputs = {
                "input_ids": padded(one.source for one in piece),
                "attention_mask": padded([1] * len(one.source) for one in piece),
                "decoder_input_ids": inputs["input_ids"],
            }
        with _only_rows(self.network.get_output_embeddings(), rows):
            return self.network(**inputs, use_cache=False).logits[0]


def _only_rows(head: torch.nn.Module, rows: Tensor) -> Any:
    """The output layer is the widest, so it gets only the positions that are scored."""
    return head.register_forward_pre_hook(
        lambda module, args: (args[0].flatten(0, 1).index_select(0, rows)[None],)
    )


def _linear_for(precision: str) -> Any:
    if precision == "int8":
        from kechat.models.int8 import int8_linear

        return int8_linear
    return fp32_linear if precision == "fp32" else None
