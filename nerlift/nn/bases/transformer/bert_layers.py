"""The layers that BERT and its kin share, over rows with no padding."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.functional import embedding, gelu, scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint

from nerlift.nn import kernels
from nerlift.nn.bases.transformer.piece_windows import Padding, padding
from nerlift.nn.kernels.plain import send
from nerlift.nn.layers import Linear, is_frozen

# Pieces in one pass: what stays in a CPU's cache, and what fills a GPU.
_CPU_PIECES, _GPU_PIECES = 1024, 32768
_ROWS_AT_ONCE, _PIECES_AT_ONCE = 48, 8


class Dense(Linear):
    """Under mixed precision it takes torch's product, which a CPU with bfloat16 runs twice as fast."""

    def forward(self, *parts: Tensor) -> Tensor:
        if torch.is_autocast_enabled(self.weight.device.type):
            return torch.addmm(self.bias, parts[0], self.weight)
        return super().forward(*parts)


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

    In float32 a CPU takes one window at a time, so that a result is the same to the last bit in any batch.
    """

    def __init__(self, heads: int, windows: list[int] | Padding) -> None:
        """`windows` are their lengths, or how to pad them."""
        self.heads, self.windows = heads, windows

    def __call__(self, projected: Float[Tensor, "piece 3*width"]) -> Float[Tensor, "piece width"]:
        if not isinstance(self.windows, Padding):
            return torch.cat([self._attend(window[None], None) for window in projected.split(self.windows)])
        if torch.compiler.is_exporting():
            return self._attend_by_gathers(projected, self.windows)
        rows, is_live, places = self.windows
        padded = projected.index_select(0, rows.flatten()).unflatten(0, rows.shape)
        return self._attend(padded, is_live[:, None, None]).index_select(0, places)

    def _attend_by_gathers(self, projected: Tensor, windows: Padding) -> Tensor:
        """ONNX Runtime is slow to transpose, split and mask, so each head's rows are picked by number."""
        (rows, is_live, places), heads = windows, torch.arange(self.heads)
        by_head, longest = projected.reshape(-1, projected.shape[1] // (3 * self.heads)), rows.shape[1]
        firsts = 3 * self.heads * rows[:, None] + heads[:, None]
        queries, keys, values = (embedding(firsts + part * self.heads, by_head) for part in range(3))
        scores = queries @ keys.mT * queries.shape[-1] ** -0.5 + is_live.float().log()[:, None, None]
        mixed = (scores.softmax(-1) @ values).flatten(0, 2)
        own = places + places // longest * (self.heads - 1) * longest
        return embedding(own[:, None] + longest * heads, mixed).flatten(1)

    def _attend(self, projected: Float[Tensor, "window piece 3*width"], mask: Tensor | None) -> Tensor:
        parts = projected.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if mask is None or not projected.is_cpu:
            mixed = scaled_dot_product_attention(parts[0], parts[1], parts[2], mask)
        else:  # In bfloat16 on a CPU, the fused operator's backward pass takes five times as long.
            queries, keys, values = parts.contiguous()
            scores = queries * queries.shape[-1] ** -0.5 @ keys.mT
            mixed = scores.masked_fill(~mask, -torch.inf).softmax(-1) @ values
        return mixed.transpose(1, 2).flatten(2).flatten(0, 1)


class EncoderLayer(nn.Module):
    def __init__(self, width: int, inner_width: int, epsilon: float) -> None:
        super().__init__()
        self.project, self.mix = Dense(width, 3 * width), Dense(width, width)
        self.widen, self.narrow = Dense(width, inner_width), Dense(inner_width, width)
        self.attention_norm, self.output_norm = nn.LayerNorm(width, epsilon), nn.LayerNorm(width, epsilon)

    @property
    def learns(self) -> bool:
        return not is_frozen(self)

    def forward(self, rows: Float[Tensor, "piece width"], attention: Attention, dropout: float) -> Tensor:
        dropout *= self.training and self.learns
        mixed = self.mix(attention(self.project(rows))).to(rows.dtype)
        rows = self.attention_norm(rows + kernels.dropout(mixed, dropout))
        change = self.narrow(gelu(self.widen(rows))).to(rows.dtype)
        return self.output_norm(rows + kernels.dropout(change, dropout))


def through_layers(
    layers: Sequence[EncoderLayer], rows: Tensor, lengths: Tensor, heads: int, dropout: float
) -> Float[Tensor, "piece width"]:
    """Transform the windows that lie end to end in `rows`, some at a time."""
    if not (layers and len(rows)):
        return rows
    most, left, learns = _CPU_PIECES if rows.is_cpu else _GPU_PIECES, len(rows), torch.is_grad_enabled()
    groups, done = _groups(lengths.tolist(), most), []
    for group, part in zip(groups, rows.split([*map(sum, groups)]), strict=True):
        windows: list[int] | Padding = group
        if not rows.is_cpu or torch.is_autocast_enabled("cpu"):
            # A CPU compiles and keeps a bfloat16 kernel for each shape, so the shapes must be few.
            part = nn.functional.pad(part, (0, 0, 0, spare := -len(part) % _ROWS_AT_ONCE))
            places, is_live, own = padding(np.array(group), _PIECES_AT_ONCE)
            arrays = places, is_live, np.pad(own, (0, spare))
            windows = Padding(*(send(torch.from_numpy(each), rows.device) for each in arrays))
        through = partial(through_each, layers, Attention(heads, windows), dropout)
        # Learning keeps half a megabyte for each piece. Past the limit, it computes those values again.
        is_recomputed = learns and left > max(3 * most // 2, sum(group))
        part = checkpoint(through, part, use_reentrant=False) if is_recomputed else through(part)
        done.append(part[: sum(group)])
        left -= sum(group)
    return torch.cat(done)


def through_each(
    layers: Sequence[EncoderLayer], attention: Attention, dropout: float, rows: Tensor
) -> Tensor:
    for layer in layers:
        rows = layer(rows, attention, dropout)
    return rows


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
