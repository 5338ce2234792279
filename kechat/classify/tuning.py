"""Brief contrastive tuning: each example moves toward its label's mean and away from the rest."""

import torch
import torch.nn.functional as F
from torch import Tensor

from kechat.classify.adapter import Adapter, Lora
from kechat.classify.descent import descend, schedule
from kechat.classify.encoder import SentenceEncoder
from kechat.classify.material import Material

_LEAST_LABELS, _LEAST_EXAMPLES = 20, 3
_LEARNING_RATE = 1e-3
_SHARPNESS = 15.0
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


def tune(material: Material) -> Adapter:
    parts = material.phrases, material.examples
    bank = F.normalize(torch.cat([part.embeddings() for part in parts]))
    owners = torch.cat([material.phrase_owners, material.gold])
    encoder = SentenceEncoder(material.phrases.models.encoders[0], training=True)
    ids, _ = encoder.tokens([text for part in parts for text in part.texts], _TOKENS_A_TEXT)
    accompanied = (owners.bincount()[owners] > 1).nonzero().flatten().tolist()
    lengths = [len(row) for row in ids]
    batches = schedule(lengths, accompanied, size=32, epochs=3, most_tokens=_TOKENS_IN_ALL)

    def loss(batch: list[int]) -> Tensor:
        points = F.normalize(encoder.states(encoder.padded([ids[row] for row in batch]))[0]).cpu()
        value = contrastive_loss(points, torch.tensor(batch), bank, owners)
        bank[batch] = points.detach()
        return value

    lora = Lora(encoder.model)
    descend([(lora.parameters, _LEARNING_RATE)], batches, loss, "Tuning the encoder", steady=True)
    return lora.adapter()
