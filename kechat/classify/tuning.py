"""Brief contrastive tuning: each example moves toward its label's mean and away from the rest."""

import random
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from kechat.classify.adapter import Adapter
from kechat.classify.encoder import open_encoder, sentence_encoder
from kechat.classify.material import Material
from kechat.models.hardware import has_fast_bf16
from kechat.progress import progress_bar

_LEAST_LABELS, _LEAST_EXAMPLES = 20, 3
_RANK = 16
_LEARNING_RATE = 1e-3
_SHARPNESS = 15.0
_EPOCHS = 3
_BATCH = 32
_TOKENS_A_TEXT = 64
_TOKENS_IN_ALL = 60_000  # bounds the time, however many examples there are


def wants_tuning(material: Material) -> bool:
    """With few labels, frozen embeddings leave little to gain, and a fit stays near a second."""
    if material.settings.method != "auto" or material.settings.tune is False:
        return False
    taught = int((material.gold.bincount() >= _LEAST_EXAMPLES).sum())
    return len(material.gold) > 0 if material.settings.tune else taught >= _LEAST_LABELS


def contrastive_loss(points: Tensor, rows: Tensor, bank: Tensor, owners: Tensor) -> Tensor:
    """Cross-entropy over cosines with each label's mean in `bank`, the point's own row left out.

    The bank holds every example's latest embedding, so each step sees all the labels.
    """
    gold = owners[rows]
    sums = torch.zeros(int(owners.max()) + 1, bank.shape[1]).index_add_(0, owners, bank)
    own = (points * F.normalize(sums[gold] - bank[rows])).sum(1, keepdim=True)
    cosines = (points @ F.normalize(sums).T).scatter(1, gold[:, None], own)
    return F.cross_entropy(_SHARPNESS * cosines, gold)


def schedule(lengths: Sequence[int], rows: Sequence[int]) -> list[list[int]]:
    """Batches of rows of like length, for some epochs or until the tokens are spent."""
    chance = random.Random(0)
    batches: list[list[int]] = []
    spent = 0
    for _ in range(_EPOCHS):
        order = sorted(rows, key=lambda row: lengths[row] + 3 * chance.random())
        epoch = [order[start : start + _BATCH] for start in range(0, len(order), _BATCH)]
        chance.shuffle(epoch)
        for batch in epoch:
            spent += sum(lengths[row] for row in batch)
            if spent > _TOKENS_IN_ALL:
                return batches
            batches.append(batch)
    return batches


@torch.enable_grad()
def tune(material: Material) -> Adapter:
    name = material.phrases.models.encoders[0]
    frozen, parts = sentence_encoder(name), (material.phrases, material.examples)
    ids, _ = frozen.tokens([text for part in parts for text in part.texts], _TOKENS_A_TEXT)
    bank = F.normalize(torch.cat([part.embeddings() for part in parts]))
    owners = torch.cat([material.phrase_owners, material.gold])
    accompanied = (owners.bincount()[owners] > 1).nonzero().flatten().tolist()
    batches = schedule([len(row) for row in ids], accompanied)

    device = frozen.device
    dtype = torch.bfloat16 if has_fast_bf16(device) else torch.float32
    modules = open_encoder(name).requires_grad_(False).to(device, dtype)
    layers = _attach(modules.transformers_model)
    optimizer = torch.optim.Adam([p for pair in layers.values() for p in pair], _LEARNING_RATE)
    with progress_bar("Tuning the encoder", len(batches)) as advance:
        for batch in batches:
            rows = [torch.tensor(ids[row], device=device) for row in batch]
            features = {
                "input_ids": pad_sequence(rows, True, frozen.tokenizer.pad_token_id or 0),
                "attention_mask": pad_sequence([torch.ones_like(row) for row in rows], True),
            }
            points = F.normalize(modules(features)["sentence_embedding"].float()).cpu()
            contrastive_loss(points, torch.tensor(batch), bank, owners).backward()
            optimizer.step()
            optimizer.zero_grad()
            bank[batch] = points.detach()
            advance()
    down, up = (
        torch.cat(side, dim=1).detach().cpu() for side in zip(*layers.values(), strict=True)
    )
    return Adapter(list(layers), down, up)


def _attach(model: Any) -> dict[str, tuple[Tensor, Tensor]]:
    """Give each linear layer of the transformer's blocks a trainable `down` and `up`."""

    def add_change(down: Tensor, up: Tensor, _: nn.Module, args: Any, output: Tensor) -> Tensor:
        return output + args[0] @ down.to(output.dtype).T @ up.to(output.dtype)

    generator = torch.Generator().manual_seed(0)
    layers = {}
    for name, layer in model.named_modules():
        if isinstance(layer, nn.Linear) and not name.startswith("pooler"):
            down = torch.randn(_RANK, layer.in_features, generator=generator)
            pair = down / (3 * layer.in_features) ** 0.5, torch.zeros(_RANK, layer.out_features)
            down, up = (factor.to(model.device).requires_grad_() for factor in pair)
            layer.register_forward_hook(partial(add_change, down, up))
            layers[name] = down, up
    return layers
