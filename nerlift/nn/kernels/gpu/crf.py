"""The CRF. A program runs one sentence, and keeps the transitions on the chip if they fit.

Scores are logarithms, less their largest at each token, so float32 serves however confident or long it is.
`moves` are the transitions, with the impossible ones at `FORBIDDEN`. Too many to keep are read again at
each step, a `strip` of their columns at a time.
"""
# Triton reads a parameter's annotation as its type on the device, so only constants have one.
# mypy: allow-untyped-defs

from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from nerlift.nn.kernels.moves import FORBIDDEN

MOST_TAGS = 512
_MOST_HELD, _MOST_IN_A_STRIP = 128**2, 8192
_FORBIDDEN = tl.constexpr(FORBIDDEN)


@triton.jit
def _log_sum_exp(scores, axis: tl.constexpr):
    top = tl.max(scores, axis)
    return top + tl.log(tl.sum(tl.exp(scores - tl.max(scores, axis, keep_dims=True)), axis))


@triton.jit
def _log_probability(scores, chosen):
    scores -= tl.max(scores)
    return tl.sum(tl.where(chosen, scores, 0.0)) - tl.log(tl.sum(tl.exp(scores)))


@triton.jit
def _sentence(lengths, ends, tag):
    """Return the sentence's first token, its length, and the scores of the O around it."""
    length = tl.load(lengths + tl.program_id(0))
    return tl.load(ends + tl.program_id(0)) - length, length.to(tl.int32), tl.where(tag == 0, 0.0, _FORBIDDEN)


@triton.jit
def _places(tag, start, width: tl.constexpr, strip: tl.constexpr):
    """Return where the columns from `start` on are in a square table, and which of those places exist."""
    column = start + tl.arange(0, strip)
    return tag[:, None] * width + column[None, :], (tag < width)[:, None] & (column < width)[None, :]


@triton.jit
def _columns(moves, tag, start, width: tl.constexpr, strip: tl.constexpr):
    places, inside = _places(tag, start, width, strip)
    return tl.load(moves + places, inside, _FORBIDDEN)


@triton.jit
def _onward(scores, moves, held, tag, width: tl.constexpr, best: tl.constexpr):
    """Return, for each tag, the summed or the best score of the moves to it. `held` is the first strip."""
    strip: tl.constexpr = held.shape[1]
    if strip >= width:
        paths = scores[:, None] + held
        return tl.max(paths, 0) if best else _log_sum_exp(paths, 0)
    else:
        starts = tl.arange(0, held.shape[0] // strip)[:, None] * strip
        reached = tl.full((held.shape[0] // strip, strip), _FORBIDDEN, tl.float32)
        for start in range(0, width, strip):
            paths = scores[:, None] + _columns(moves, tag, start, width, strip)
            combined = tl.max(paths, 0) if best else _log_sum_exp(paths, 0)
            reached = tl.where(starts == start, combined[None, :], reached)
        return reached.reshape(held.shape[0])


@triton.jit
def _pairs(paths, marginals):
    """Return each move's probability, from the scores of the paths through it and its target's marginal."""
    pairs = tl.exp(paths - tl.max(paths, 0)[None, :])
    return pairs * (marginals / tl.sum(pairs, 0))[None, :]


@triton.jit
def _loss(
    emissions,
    moves,
    tags,
    alphas,
    losses,
    d_emissions,
    d_moves,
    lengths,
    ends,
    width: tl.constexpr,
    block: tl.constexpr,
    strip: tl.constexpr,
):
    """The O after the sentence is a step like the others, so `alphas` has a row more for each sentence.

    Where the moves do not fit the chip, `d_moves` must start as zeros.
    """
    sentence, tag = tl.program_id(0).to(tl.int64), tl.arange(0, block)
    first, length, edge = _sentence(lengths, ends, tag)
    held = _columns(moves, tag, 0, width, strip)
    real = tag < width
    alpha, loss, previous = edge, 0.0, tl.zeros((), tl.int64)
    for step in range(length + 1):
        token, within = first + step, step < length
        tl.store(alphas + (token + sentence) * width + tag, alpha, real)
        gold = tl.load(tags + token, within, 0)
        scores = tl.load(emissions + token * width + tag, tag < tl.where(within, width, 0), edge)
        # Against the gold tag's score, so that a confident sentence's small loss is not lost in rounding.
        scores -= tl.load(emissions + token * width + gold, within, 0.0)
        alpha = _onward(alpha, moves, held, tag, width, False) + scores
        top = tl.max(alpha)
        alpha -= top
        loss += top - tl.load(moves + previous * width + gold)
        previous = gold
    tl.store(losses + sentence, loss)
    tl.debug_barrier()

    marginals, gold = tl.where(tag == 0, 1.0, 0.0), tl.zeros((), tl.int64)
    d_moves += sentence * width * width
    d_held, column = tl.zeros_like(held), tl.arange(0, strip)
    for done in range(length + 1):
        token, within = first + length - done, done < length
        alpha = tl.load(alphas + (token + sentence) * width + tag, real, _FORBIDDEN)
        previous = tl.load(tags + token - 1, within, 0)
        taken = tl.where(tag == previous, 1.0, 0.0)[:, None]
        if strip >= width:
            pairs = _pairs(alpha[:, None] + held, marginals)
            d_held += pairs - tl.where((column == gold)[None, :], taken, 0.0)
            marginals = tl.sum(pairs, 1)
        else:
            starts = tl.arange(0, block // strip)[:, None] * strip
            later, marginals = marginals.reshape(block // strip, strip), tl.zeros_like(marginals)
            for start in range(0, width, strip):
                paths = alpha[:, None] + _columns(moves, tag, start, width, strip)
                pairs = _pairs(paths, tl.sum(tl.where(starts == start, later, 0.0), 0))
                places, inside = _places(tag, start, width, strip)
                change = pairs - tl.where((start + column == gold)[None, :], taken, 0.0)
                tl.store(d_moves + places, tl.load(d_moves + places, inside) + change, inside)
                marginals += tl.sum(pairs, 1)
            tl.debug_barrier()
        gold = previous
        tl.store(
            d_emissions + (token - 1) * width + tag,
            marginals - tl.where(tag == gold, 1.0, 0.0),
            tag < tl.where(within, width, 0),
        )
    if strip >= width:
        places, inside = _places(tag, 0, width, strip)
        tl.store(d_moves + places, d_held, inside)


@triton.jit
def _decode(
    emissions,
    moves,
    back_moves,
    ahead,
    found,
    lengths,
    ends,
    width: tl.constexpr,
    block: tl.constexpr,
    strip: tl.constexpr,
):
    """`ahead` gets the best and the summed score of all that follows; `found` a tag and its evidence."""
    tag = tl.arange(0, block)
    first, length, edge = _sentence(lengths, ends, tag)
    held = _columns(back_moves, tag, 0, width, strip)
    real = tag < width
    best, total = edge, edge
    for done in range(length):
        token = first + length - 1 - done
        scores = tl.load(emissions + token * width + tag, real, _FORBIDDEN)
        best = _onward(best, back_moves, held, tag, width, True) + scores
        total = _onward(total, back_moves, held, tag, width, False) + scores
        best -= tl.max(best)
        total -= tl.max(total)
        tl.store(ahead + 2 * token * width + tag, best, real)
        tl.store(ahead + (2 * token + 1) * width + tag, total, real)
    tl.debug_barrier()

    # Tokens i to j have the probability of i's tag, times that of each later tag given the one before it.
    held = _columns(moves, tag, 0, width, strip)
    alpha, chosen, so_far = edge, 0, tl.zeros((), tl.float64)
    for step in range(length):
        token = first + step
        onward = tl.load(moves + chosen * width + tag, real, _FORBIDDEN)
        best = tl.load(ahead + 2 * token * width + tag, real, _FORBIDDEN)
        total = tl.load(ahead + (2 * token + 1) * width + tag, real, _FORBIDDEN)
        # Scores that are not numbers must not choose a tag past the last.
        chosen = tl.minimum(tl.argmax(onward + best, 0), width - 1)
        so_far += _log_probability(onward + total, tag == chosen).to(tl.float64)
        alpha = _onward(alpha, moves, held, tag, width, False)
        tl.store(found + 3 * token, chosen.to(tl.float64))
        tl.store(
            found + 3 * token + 1, _log_probability(alpha + total, tag == chosen).to(tl.float64) - so_far
        )
        tl.store(found + 3 * token + 2, so_far)
        alpha += tl.load(emissions + token * width + tag, real, _FORBIDDEN)
        alpha -= tl.max(alpha)


def _launch(kernel: Any, emissions: Tensor, *tensors: Tensor, lengths: Tensor) -> None:
    width = emissions.shape[1]
    block = triton.next_power_of_2(width)
    strip = block if block**2 <= _MOST_HELD else _MOST_IN_A_STRIP // block
    with torch.cuda.device_of(lengths):
        kernel[len(lengths),](
            emissions,
            *tensors,
            lengths,
            lengths.cumsum(0),
            width,
            block,
            strip,
            num_warps=min(8, max(1, block**2 // 512)),
            num_stages=1,
        )


class Loss(torch.autograd.Function):
    """The gradients come with the loss, each sentence's apart, so that they add up in a fixed order."""

    @staticmethod
    def forward(ctx: Any, emissions: Tensor, moves: Tensor, tags: Tensor, lengths: Tensor) -> Tensor:
        alphas = emissions.new_empty(len(emissions) + len(lengths), len(moves))
        losses, d_moves = emissions.new_empty(len(lengths)), moves.new_zeros(len(lengths), *moves.shape)
        d_emissions = torch.empty_like(emissions)
        _launch(_loss, emissions, moves, tags, alphas, losses, d_emissions, d_moves, lengths=lengths)
        ctx.save_for_backward(d_emissions, d_moves.sum(0))
        return losses.sum()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        d_emissions, d_moves = ctx.saved_tensors
        return d_emissions * d_loss, d_moves * d_loss, None, None


def decode(emissions: Tensor, moves: Tensor, lengths: Tensor) -> tuple[np.ndarray, np.ndarray]:
    ahead = emissions.new_empty(len(emissions), 2, len(moves))
    found = emissions.new_empty(len(emissions), 3, dtype=torch.float64)
    _launch(_decode, emissions, moves, moves.T.contiguous(), ahead, found, lengths=lengths)
    columns = found.cpu().numpy().T
    return columns[0].astype(np.int64), columns[1:]
