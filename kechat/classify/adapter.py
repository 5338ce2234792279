"""A low-rank change to an encoder's linear layers (LoRA), in the form that is saved."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn


@dataclass(frozen=True, eq=False)
class Adapter:
    layers: list[str]  # module names within the transformer
    down: Tensor  # [rank, the layers' input widths, side by side]
    up: Tensor  # [rank, their output widths]

    def factors(self, model: nn.Module) -> Iterator[tuple[nn.Linear, Tensor, Tensor]]:
        """Each layer, with the `down` and `up` for which its weight gains `up.T @ down`."""
        layers = [model.get_submodule(name) for name in self.layers]
        linear = [layer for layer in layers if isinstance(layer, nn.Linear)]
        downs = self.down.split([layer.in_features for layer in linear], dim=1)
        ups = self.up.split([layer.out_features for layer in linear], dim=1)
        return zip(linear, downs, ups, strict=True)

    @torch.no_grad()
    def merge_into(self, model: nn.Module) -> None:
        for layer, down, up in self.factors(model):
            layer.weight = nn.Parameter(torch.addmm(layer.weight, up.T, down))
