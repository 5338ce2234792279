"""Decoding from prompts, on transformers."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import LogitsProcessorList, NoRepeatNGramLogitsProcessor

from kechat.generation.loops import before_loop, loop_start
from kechat.models.hardware import best_device
from kechat.models.inputs import Prompt
from kechat.models.kernels import CpuKernels, fp32_linear
from kechat.models.loading import DialogueModel

_NO_REPEAT = 3


def unspoken(model: DialogueModel, rows: int) -> list[int]:
    """The ids that no reply may hold: control tokens, and output rows that have no token."""
    barred = {*model.vocabulary.control, *range(len(model.tokenizer), rows)} - {model.format.end}
    return sorted(token for token in barred if token < rows)


def decode(model: DialogueModel, prompts: Sequence[Prompt], **options: Any) -> list[str]:
    """Greedy text for each prompt, up to any loop. `options` go to `generate`."""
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
        """Beams favour a loop, so they are kept out of it. They may repeat the prompt."""
        return no_repeat(ids[:, start:], scores) if ids.shape[1] >= start + _NO_REPEAT else scores

    def is_looping(ids: Tensor, scores: Tensor, **_: Any) -> Tensor:
        texts = map(model.vocabulary.text, ids[:, start:].tolist())
        return torch.tensor([loop_start(text) is not None for text in texts], device=ids.device)

    rows = network.get_output_embeddings().weight.shape[0]
    settings: dict[str, Any] = {
        "min_new_tokens": 1,
        "forced_bos_token_id": None,
        "suppress_tokens": unspoken(model, rows),
    }
    if "num_beams" in options:
        settings["logits_processor"] = LogitsProcessorList([no_repeat_in_reply])
    else:
        settings["stopping_criteria"] = [is_looping]
    with (
        torch.inference_mode(),
        CpuKernels(fp32_linear if device.type == "cpu" and len(prompts) > 1 else None),
    ):
        inputs = {name: tensor.to(device) for name, tensor in inputs.items()}
        output = network.generate(**inputs, **settings | options)
    return [before_loop(model.vocabulary.text(ids)) for ids in output[:, start:].tolist()]


def _pad(sequences: Sequence[Sequence[int]], pad: int, side: str) -> tuple[Tensor, Tensor]:
    tensors = [torch.tensor(sequence) for sequence in sequences]
    ids = torch.nn.utils.rnn.pad_sequence(tensors, True, -1, side)
    return ids.masked_fill(ids < 0, pad), (ids >= 0).long()
