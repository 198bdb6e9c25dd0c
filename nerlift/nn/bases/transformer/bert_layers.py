"""The layers that BERT and its kin share, over rows with no padding."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn.functional import embedding, gelu, scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint

from nerlift.nn import kernels
from nerlift.nn.bases.transformer.piece_windows import Padding, padding
from nerlift.nn.kernels.cpu import simd
from nerlift.nn.kernels.plain import send
from nerlift.nn.layers import Linear, is_frozen

# Pieces in one pass: what stays in a CPU's cache, and what fills a GPU.
_CPU_PIECES, _GPU_PIECES = 1024, 32768
_ROWS_AT_ONCE, _PIECES_AT_ONCE = 48, 8


class Dense(Linear):
    """It takes torch's product where that is faster: in mixed precision, and to learn on any CPU but AMD's.

    Tagging and frozen layers keep nerlift's in float32, whose result does not depend on the batch.
    """

    def forward(self, *parts: Tensor) -> Tensor:
        learns_on_cpu = self.training and self.weight.requires_grad and self.weight.is_cpu
        if torch.is_autocast_enabled(self.weight.device.type) or (learns_on_cpu and not simd.IS_ZEN):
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


class Buckets(NamedTuple):
    """Windows, padded in sets of like length: each place's row, which are live, and each row's place."""

    rows: Int[Tensor, "place"]
    is_live: list[Bool[Tensor, "window piece"]]
    places: Int[Tensor, "piece"]

    @classmethod
    def of(cls, lengths: np.ndarray, rows: Tensor) -> Self:
        """`rows` may go on after the windows. A GPU gets one set, since each operation costs it a launch."""
        levels = np.ceil(np.log2(lengths.clip(2 * _PIECES_AT_ONCE))) * rows.is_cpu
        sources, masks = [], []
        for chosen in levels == np.unique(levels)[:, None]:
            own, is_live, _ = padding(lengths[chosen], _PIECES_AT_ONCE)
            sources.append(np.flatnonzero(chosen.repeat(lengths))[own])
            masks.append(is_live)
        padded, live = np.concatenate(sources, None), np.flatnonzero(np.concatenate(masks, None))
        places = np.zeros(len(rows), np.int64)
        places[padded[live]] = live
        first, *sent, last = (send(torch.from_numpy(each), rows.device) for each in (padded, *masks, places))
        return cls(first, sent, last)


class Attention:
    """Lets each piece attend to its own window.

    In float32 a CPU takes one window at a time, so that a result is the same to the last bit in any batch.
    """

    def __init__(self, heads: int, windows: list[int] | Buckets | Padding) -> None:
        """`windows` are their lengths, or how to pad them. An exported graph is given a `Padding`."""
        self.heads, self.windows = heads, windows

    def __call__(self, projected: Float[Tensor, "piece 3*width"]) -> Float[Tensor, "piece width"]:
        if isinstance(self.windows, Padding):
            return self._attend_by_gathers(projected, self.windows)
        if not isinstance(self.windows, Buckets):
            return torch.cat([self._attend(window[None], None) for window in projected.split(self.windows)])
        rows, masks, places = self.windows
        parts = projected.index_select(0, rows).split([mask.numel() for mask in masks])
        mixed = [
            self._attend(part.unflatten(0, mask.shape), mask[:, None, None])
            for part, mask in zip(parts, masks, strict=True)
        ]
        return torch.cat(mixed).index_select(0, places)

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
        windows: list[int] | Buckets = group
        if not rows.is_cpu or torch.is_autocast_enabled("cpu"):
            # A CPU compiles and keeps a bfloat16 kernel for each shape, so the shapes must be few.
            part = nn.functional.pad(part, (0, 0, 0, -len(part) % _ROWS_AT_ONCE))
            windows = Buckets.of(np.array(group), part)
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
