"""The sentence and output adaptation layers. Any module from `(x, lengths)` to a tensor is an adapter."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from nerlift.errors import NerliftError
from nerlift.nn import kernels
from nerlift.nn.layers import BiLSTM, Linear, evaluating
from nerlift.nn.rows import RowModule, gather, over_rows

type AdapterChoice = str | Mapping[str, Any] | nn.Module | Callable[[int], nn.Module] | None
"""A kind's name, a mapping of `kind` and its settings, a module, or a function from the width to a module."""


class Adapter(RowModule):
    """A built-in adapter, which a model folder can describe by its kind and settings."""

    kind: str

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = {"kind": self.kind, **settings}


class BiLSTMAdapter(Adapter):
    """Lin & Lu's layer: a fresh BiLSTM whose states, `scale` times as wide as the input, replace it."""

    kind = "bilstm"

    def __init__(self, width: int, scale: float = 1.0, dropout: float = 0.0) -> None:
        super().__init__(scale=scale, dropout=dropout)
        self.width, self.dropout = round(width * scale), dropout
        self.lstm = BiLSTM(width, (self.width + 1) // 2)

    def over_rows(self, rows: Tensor, lengths: Tensor, index: Tensor | None = None) -> Tensor:
        if self.training and self.dropout:
            rows, index = kernels.dropout(gather(rows, index), self.dropout), None
        return self.lstm.over_rows(rows, lengths, index)[:, : self.width]


class ResidualAdapter(Adapter):
    """`x + W f(x)`, where W starts at zero, so that the adapted model starts as the source."""

    def __init__(self, width: int, inner_width: int, dropout: float, **settings: Any) -> None:
        super().__init__(dropout=dropout, **settings)
        self.dropout = dropout
        self.out = Linear(inner_width, width, zero=True)

    def context(self, rows: Tensor, lengths: Tensor, index: Tensor | None) -> Tensor:
        raise NotImplementedError

    def over_rows(self, rows: Tensor, lengths: Tensor, index: Tensor | None = None) -> Tensor:
        tokens = gather(rows, index)
        if self.training:
            rows, index = kernels.dropout(tokens, self.dropout), None
        return tokens + self.out(self.context(rows, lengths, index))


class ResidualBiLSTMAdapter(ResidualAdapter):
    """`x + W BiLSTM(x)`, with `units` in each direction. W starts at zero."""

    kind = "residual_bilstm"

    def __init__(self, width: int, units: int = 100, dropout: float = 0.65) -> None:
        super().__init__(width, 2 * units, dropout, units=units)
        self.lstm = BiLSTM(width, units)

    def context(self, rows: Tensor, lengths: Tensor, index: Tensor | None) -> Tensor:
        return self.lstm.over_rows(rows, lengths, index)


class ResidualConvAdapter(ResidualAdapter):
    """A convolution over `reach` tokens on each side of a token, then a ReLU."""

    kind = "residual_conv"

    def __init__(self, width: int, units: int = 128, reach: int = 1, dropout: float = 0.65) -> None:
        super().__init__(width, units, dropout, units=units, reach=reach)
        self.reach = reach
        self.filters = Linear((2 * reach + 1) * width, units)

    def context(self, rows: Tensor, lengths: Tensor, index: Tensor | None) -> Tensor:
        tokens = gather(rows, index)
        count, ends = tokens.shape[0], lengths.to(rows.device).cumsum(0)
        sentence = ends.new_zeros(count + 1).scatter(0, ends, 1)[:count].cumsum(0)
        places = torch.arange(count, device=rows.device)[:, None]
        neighbours = places + torch.arange(-self.reach, self.reach + 1, device=rows.device)
        nearest = neighbours.clamp(0, count - 1)
        inside = (nearest == neighbours) & (sentence[nearest] == sentence[:, None])
        with_zeros = nn.functional.pad(tokens, (0, 0, 0, 1))
        windows = with_zeros.index_select(0, neighbours.where(inside, count).flatten())
        return self.filters(windows.view(count, self.filters.weight.shape[0])).relu()


KINDS = {adapter.kind: adapter for adapter in (BiLSTMAdapter, ResidualBiLSTMAdapter, ResidualConvAdapter)}


def make_adapter(choice: AdapterChoice, width: int) -> nn.Module | None:
    if choice is None or isinstance(choice, nn.Module):
        return choice
    if callable(choice):
        return choice(width)
    settings = {"kind": choice} if isinstance(choice, str) else dict(choice)
    kind = settings.pop("kind", None)
    if kind not in KINDS:
        raise NerliftError(f"There is no adapter of the kind {kind!r}. Choose from {', '.join(KINDS)}.")
    try:
        return KINDS[kind](width, **settings)
    except TypeError as error:
        raise NerliftError(f"The {kind} adapter cannot take the settings {settings}: {error}.") from None


def describe_adapter(adapter: nn.Module | None) -> dict[str, Any] | None:
    """Return its settings. Of a user's own class, return the name alone, which is never imported."""
    if isinstance(adapter, Adapter) and type(adapter) in KINDS.values():
        return adapter.settings
    return None if adapter is None else {"kind": "custom", "class": type(adapter).__name__}


def output_width(adapter: nn.Module | None, width: int) -> int:
    if adapter is None:
        return width
    with torch.no_grad(), evaluating(adapter):
        return over_rows(adapter, torch.zeros(2, width), torch.tensor([2])).shape[1]
