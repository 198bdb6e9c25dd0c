"""The linear layer and the BiLSTM, with their weights laid out as the kernels read them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from nerlift.nn import kernels
from nerlift.nn.rows import RowModule


def _uniform(bound: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


def is_frozen(module: nn.Module) -> bool:
    return not any(parameter.requires_grad for parameter in module.parameters())


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Put a module in evaluation mode, and then each of its parts back in the mode that it had."""
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, mode in modes.items():
            part.training = mode


@contextmanager
def scaled_dropout(module: nn.Module, scale: float) -> Iterator[None]:
    layers: list[Any] = [*module.modules()] if scale != 1 else []
    rates = {layer: layer.dropout for layer in layers if isinstance(vars(layer).get("dropout"), float)}
    for layer, rate in rates.items():
        layer.dropout = rate * scale
    try:
        yield
    finally:
        for layer, rate in rates.items():
            layer.dropout = rate


class Linear(nn.Module):
    def __init__(self, width: int, out: int, zero: bool = False) -> None:
        super().__init__()
        self.weight = _uniform(0 if zero else width**-0.5, width, out)
        self.bias = nn.Parameter(torch.zeros(out))

    def forward(self, *parts: Tensor) -> Tensor:
        return kernels.linear(parts, self.weight, self.bias)


class BiLSTM(RowModule):
    """An LSTM in each direction, with `units` in each. The forget gates start open."""

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.input = _uniform(units**-0.5, width, 8 * units)
        self.hidden = _uniform(units**-0.5, 2, units, 4 * units)
        self.bias = nn.Parameter(torch.tensor([0.0, 1.0, 0.0, 0.0] * 2).repeat_interleave(units))

    def over_rows(self, rows: Tensor, lengths: Tensor, index: Tensor | None = None) -> Tensor:
        return self.over_parts([rows], lengths, index)

    def over_parts(
        self, parts: list[Tensor], lengths: Tensor, index: Tensor | None = None, final: bool = False
    ) -> Tensor:
        weights = kernels.LstmWeights(self.input, self.hidden, self.bias)
        return kernels.bilstm(parts, weights, lengths, index, final)
