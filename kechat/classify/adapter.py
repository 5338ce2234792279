"""A low-rank change to a model's linear layers (LoRA): as it is trained, and as it is saved."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

_RANK = 16
_Network = TypeVar("_Network")


@dataclass(frozen=True, eq=False)
class Adapter:
    layers: list[str]  # module names within the transformer
    down: Tensor  # [rank, the layers' input widths, side by side]
    up: Tensor  # [rank, their output widths]
    added: Tensor = field(default_factory=lambda: torch.empty(0))  # embeddings of new tokens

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


class Lora:
    """Gives each linear layer of a transformer's blocks a trainable `down` and `up`."""

    def __init__(self, model: Any) -> None:
        generator = torch.Generator().manual_seed(0)
        self._layers = {}
        for name, layer in model.named_modules():
            if isinstance(layer, nn.Linear) and not name.startswith("pooler"):
                down = torch.randn(_RANK, layer.in_features, generator=generator)
                pair = down / (3 * layer.in_features) ** 0.5, torch.zeros(_RANK, layer.out_features)
                down, up = (factor.to(model.device).requires_grad_() for factor in pair)
                layer.register_forward_hook(partial(_add_change, down, up))
                self._layers[name] = down, up
        self.parameters = [factor for pair in self._layers.values() for factor in pair]

    def adapter(self, *added: Tensor) -> Adapter:
        sides = (torch.cat(side, dim=1) for side in zip(*self._layers.values(), strict=True))
        return Adapter(list(self._layers), *(part.detach().cpu() for part in (*sides, *added)))


def _add_change(down: Tensor, up: Tensor, _: nn.Module, args: Any, output: Tensor) -> Tensor:
    return output + args[0] @ down.to(output.dtype).T @ up.to(output.dtype)


class Copies(Generic[_Network]):
    """Opens models by name. Classifiers share the frozen copy. An adapter has a copy of its own."""

    def __init__(self, kind: Callable[[str, Adapter | None], _Network], most_frozen: int) -> None:
        self._kind = kind
        self._frozen = lru_cache(most_frozen)(kind)
        self._tuned: WeakKeyDictionary[Adapter, _Network] = WeakKeyDictionary()

    def __call__(self, name: str, adapter: Adapter | None = None) -> _Network:
        if adapter is None:
            return self._frozen(name, None)
        if adapter not in self._tuned:
            self._tuned[adapter] = self._kind(name, adapter)
        return self._tuned[adapter]

    def cache_clear(self) -> None:
        self._frozen.cache_clear()
