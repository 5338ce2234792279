"""Decoding from prompts, on transformers."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import LogitsProcessorList, NoRepeatNGramLogitsProcessor

from kechat.models.hardware import best_device
from kechat.models.inputs import Prompt
from kechat.models.kernels import CpuKernels, fp32_linear
from kechat.models.loading import DialogueModel

_NO_REPEAT = 3


class _Streamer:
    """Hands on text as soon as later tokens cannot change it."""

    def __init__(self, model: DialogueModel, on_text: Callable[[str], None]) -> None:
        self._text, self._on_text = model.vocabulary.text, on_text
        self._ids: list[int] | None = None
        self._sent = 0

    def put(self, ids: Tensor) -> None:
        # The first call brings the prompt.
        self._ids = [] if self._ids is None else self._ids + ids.flatten().tolist()
        text = self._text(self._ids)
        self._send(text[: max(0, text.rfind(" "))])

    def end(self) -> None:
        self._send(self._text(self._ids or []))

    def _send(self, text: str) -> None:
        if len(text) > self._sent:
            self._on_text(text[self._sent :])
            self._sent = len(text)


def decode(
    model: DialogueModel,
    prompts: Sequence[Prompt],
    *,
    on_text: Callable[[str], None] | None = None,
    **options: Any,
) -> list[str]:
    """Greedy text for each prompt. `options` go to `generate`; `on_text` streams one prompt's."""
    device = best_device()
    network = model.network.to(device)
    pad = network.generation_config.pad_token_id
    prefixes, prefix_mask = _pad([p.prefix for p in prompts], pad, "left")
    inputs = {"input_ids": prefixes, "attention_mask": prefix_mask}
    if model.config.is_encoder_decoder:
        sources, mask = _pad([p.source for p in prompts], pad, "right")
        inputs = {"input_ids": sources, "attention_mask": mask, "decoder_input_ids": prefixes}
    start = prefixes.shape[1]
    no_repeat = NoRepeatNGramLogitsProcessor(_NO_REPEAT)

    def no_repeat_in_reply(ids: Tensor, scores: Tensor) -> Tensor:
        """Words of the prompt may be repeated: that is how a note gets used."""
        return no_repeat(ids[:, start:], scores) if ids.shape[1] >= start + _NO_REPEAT else scores

    rows = network.get_output_embeddings().weight.shape[0]
    unspoken = {*model.vocabulary.control, *range(len(model.tokenizer), rows)} - {model.format.end}
    settings = {
        "min_new_tokens": 1,
        "forced_bos_token_id": None,
        "suppress_tokens": sorted(token for token in unspoken if token < rows),
        "logits_processor": LogitsProcessorList([no_repeat_in_reply]),
        "streamer": on_text and _Streamer(model, on_text),
    }
    with (
        torch.inference_mode(),
        CpuKernels(fp32_linear if device.type == "cpu" and len(prompts) > 1 else None),
    ):
        inputs = {name: tensor.to(device) for name, tensor in inputs.items()}
        output = network.generate(**inputs, **settings | options)
    return [model.vocabulary.text(ids) for ids in output[:, start:].tolist()]


def _pad(sequences: Sequence[Sequence[int]], pad: int, side: str) -> tuple[Tensor, Tensor]:
    tensors = [torch.tensor(sequence) for sequence in sequences]
    ids = torch.nn.utils.rnn.pad_sequence(tensors, True, -1, side)
    return ids.masked_fill(ids < 0, pad), (ids >= 0).long()
