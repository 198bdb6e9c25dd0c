"""The layers that BERT and its kin share, over rows with no padding."""

from collections.abc import Sequence

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.functional import gelu, scaled_dot_product_attention

from nerlift.nn import kernels
from nerlift.nn.kernels.plain import send
from nerlift.nn.layers import Linear, is_frozen

# Pieces in one pass: what stays in a CPU's cache, and what fills a GPU.
_CPU_PIECES, _GPU_PIECES = 1024, 32768


class PieceVectors(nn.Module):
    def __init__(self, pieces: int, positions: int, width: int, epsilon: float) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.empty(pieces, width).uniform_(-0.03, 0.03))
        self.positions = nn.Parameter(torch.empty(positions, width).uniform_(-0.03, 0.03))
        self.norm = nn.LayerNorm(width, epsilon)

    def forward(self, pieces: Int[Tensor, "piece"], places: Int[Tensor, "piece"]) -> Tensor:
        return self.norm(self.table.index_select(0, pieces) + self.positions.index_select(0, places))


class Attention:
    """Lets each piece attend to its own window.

    A CPU takes one window at a time, so that a result is the same to the last bit in any batch.
    """

    def __init__(self, lengths: list[int], heads: int, device: torch.device, is_padded: bool) -> None:
        self.lengths, self.heads, self.is_padded = lengths, heads, is_padded
        if self.is_padded:
            live = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
            self.live, self.places = send(live, device), send(live.flatten().nonzero()[:, 0], device)

    def __call__(self, projected: Float[Tensor, "piece 3*width"]) -> Float[Tensor, "piece width"]:
        if not self.is_padded:
            return torch.cat([self._attend(window[None], None) for window in projected.split(self.lengths)])
        padded = projected.new_zeros(self.live.numel(), projected.shape[1])
        padded = padded.index_copy(0, self.places, projected).view(*self.live.shape, -1)
        return self._attend(padded, self.live[:, None, None]).index_select(0, self.places)

    def _attend(self, projected: Float[Tensor, "window piece 3*width"], mask: Tensor | None) -> Tensor:
        queries, keys, values = projected.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = scaled_dot_product_attention(queries, keys, values, mask)
        return mixed.transpose(1, 2).flatten(2).flatten(0, 1)


class EncoderLayer(nn.Module):
    def __init__(self, width: int, inner_width: int, epsilon: float) -> None:
        super().__init__()
        self.project, self.mix = Linear(width, 3 * width), Linear(width, width)
        self.widen, self.narrow = Linear(width, inner_width), Linear(inner_width, width)
        self.attention_norm, self.output_norm = nn.LayerNorm(width, epsilon), nn.LayerNorm(width, epsilon)

    @property
    def learns(self) -> bool:
        return not is_frozen(self)

    def forward(self, rows: Float[Tensor, "piece width"], attention: Attention, dropout: float) -> Tensor:
        dropout *= self.training and self.learns
        rows = self.attention_norm(rows + kernels.dropout(self.mix(attention(self.project(rows))), dropout))
        return self.output_norm(rows + kernels.dropout(self.narrow(gelu(self.widen(rows))), dropout))


def through_layers(
    layers: Sequence[EncoderLayer], rows: Tensor, lengths: Tensor, heads: int, dropout: float
) -> Float[Tensor, "piece width"]:
    """Transform the windows that lie end to end in `rows`, some at a time."""
    if not (layers and len(rows)):
        return rows
    groups, done = _groups(lengths.tolist(), _CPU_PIECES if rows.is_cpu else _GPU_PIECES), []
    for group, part in zip(groups, rows.split([*map(sum, groups)]), strict=True):
        attention = Attention(group, heads, rows.device, is_padded=not rows.is_cpu)
        for layer in layers:
            part = layer(part, attention, dropout)
        done.append(part)
    return torch.cat(done)


def _groups(lengths: list[int], most: int) -> list[list[int]]:
    groups: list[list[int]] = []
    size = longest = most
    for length in lengths:
        # The second limit bounds the padding that one long window among short ones brings.
        if size >= most or (len(groups[-1]) + 1) * max(longest, length) > 4 * most:
            groups.append([])
            size = longest = 0
        groups[-1].append(length)
        size, longest = size + length, max(longest, length)
    return groups
