"""Low-rank updates to a transformer's linear layers (LoRA; Hu et al., 2022)."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from nerlift.nn.bases.transformer.bert_layers import Dense


class LowRankDense(nn.Module):
    """A frozen layer, plus the product of two thin matrices that learn. It starts as that layer."""

    def __init__(self, layer: Dense, rank: int) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight.requires_grad_(False), layer.bias
        width, out = self.weight.shape
        self.down = nn.Parameter(torch.empty(width, rank).uniform_(-(width**-0.5), width**-0.5))
        self.up = nn.Parameter(torch.zeros(rank, out))
        self._rounded: Tensor | None = None

    def forward(self, rows: Tensor) -> Tensor:
        weight: Tensor = self.weight
        if torch.is_autocast_enabled(device := rows.device.type):
            # Autocast would round the frozen weights again at every step, and the rows for each product.
            rows = rows.to(torch.get_autocast_dtype(device))
            if self._rounded is None:
                self._rounded = self.weight.to(rows.dtype)
            weight = self._rounded
        return torch.addmm(self.bias, rows, weight).addmm_(rows @ self.down, self.up.to(rows.dtype))


def add_low_rank(module: nn.Module, rank: int) -> None:
    for name, layer in [*module.named_modules()]:
        if isinstance(layer, Dense):
            module.set_submodule(name, LowRankDense(layer, rank))


def updated(weights: Mapping[str, Tensor], update: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return the weights with each product of `down` and `up` added, and the update's other tensors set."""
    merged = {**weights, **{name: tensor.float() for name, tensor in update.items()}}
    for layer in [name.removesuffix("down") for name in update if name.endswith(".down")]:
        merged[f"{layer}weight"] = weights[f"{layer}weight"].addmm(
            merged.pop(f"{layer}down"), merged.pop(f"{layer}up")
        )
    return merged
