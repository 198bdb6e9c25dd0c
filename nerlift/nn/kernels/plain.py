"""The kernels in torch's own operators, for every device, precision and size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Generator, Tensor

from nerlift.nn.kernels.moves import Combine, Moves, moves_of


class LstmWeights(NamedTuple):
    """The forward direction comes first, and gates are in torch's order."""

    input: Float[Tensor, "feature 8*unit"]
    hidden: Float[Tensor, "2 unit 4*unit"]
    bias: Float[Tensor, "8*unit"]


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy without waiting on CUDA alone. Apple's GPUs may read the source after it is freed."""
    return tensor.to(device, non_blocking=device.type == "cuda")


class Steps:
    """The order of a `PackedSequence`, for sequences laid end to end: by step, longest sequence first."""

    def __init__(self, lengths: Tensor, device: torch.device) -> None:
        lengths = lengths.cpu()
        order = lengths.argsort(descending=True, stable=True)[: int(lengths.count_nonzero())]
        self.sizes = lengths.bincount().flip(0).cumsum(0).flip(0)[1:]
        step = torch.repeat_interleave(self.sizes)
        rank = torch.arange(len(step)) - (self.sizes.cumsum(0) - self.sizes)[step]
        first = (lengths.cumsum(0) - lengths)[order][rank]
        places = [order, first + step, first + lengths[order][rank] - 1 - step, lengths[lengths > 0]]
        on_device = send(torch.cat(places), device).split([*map(len, places)])
        self.order, self.forwards, self.backwards, self.nonzero_lengths = on_device


def _unpack(packed: Tensor, places: Tensor) -> Tensor:
    return torch.empty_like(packed).index_put_((places,), packed)


def linear(parts: Sequence[Tensor], weight: Tensor, bias: Tensor) -> Tensor:
    return torch.addmm(bias, torch.cat([part.to(weight.dtype) for part in parts], 1), weight)


def _torch_weights(weights: LstmWeights) -> list[Tensor]:
    """Return the weights as `torch.lstm` takes them, in one block of memory in cuDNN's order."""
    matrices = [m.T for pair in zip(weights.input.chunk(2, 1), weights.hidden, strict=True) for m in pair]
    biases = [b for bias in weights.bias.chunk(2) for b in (bias, torch.zeros_like(bias))]
    tensors = matrices + biases
    block = torch.cat([tensor.flatten() for tensor in tensors]).split([t.numel() for t in tensors])
    return [block[i].view(tensors[i].shape) for i in (0, 1, 4, 5, 2, 3, 6, 7)]


def bilstm(
    parts: Sequence[Tensor], weights: LstmWeights, lengths: Tensor, index: Tensor | None, final: bool
) -> Tensor:
    rows, units = torch.cat([part.to(weights.input.dtype) for part in parts], 1), weights.hidden.shape[1]
    steps = Steps(lengths, rows.device)
    if not len(steps.order):
        return rows.new_zeros(len(lengths) if final else 0, 2 * units)
    packed = rows.index_select(0, steps.forwards if index is None else index[steps.forwards])
    zeros = rows.new_zeros(2, len(steps.order), units)
    learning = torch.is_grad_enabled()
    # Autocast gives cuDNN float16 even when asked for bfloat16, and then nothing scales the gradients.
    with torch.autocast(rows.device.type, enabled=False):
        states, last, _ = torch.lstm(
            packed, steps.sizes, (zeros, zeros), _torch_weights(weights), True, 1, 0.0, learning, True
        )
    if final:
        return last.new_zeros(len(lengths), 2 * units).index_put_((steps.order,), torch.cat([*last], 1))
    return _unpack(states, steps.forwards)


def dropout(values: Tensor, rate: float) -> Tensor:
    return torch.nn.functional.dropout(values, rate)


def _scan(emissions: Tensor, moves: Moves, places: Tensor, sizes: Tensor, combine: Combine) -> Tensor:
    """Return, for each token and tag, the combined score of the paths that lead to it, less its emission."""
    scores = emissions.index_select(0, places).split(sizes.tolist())
    reached = [moves.after(places.new_zeros(1)).expand_as(scores[0])]
    for earlier, size in zip(scores, sizes[1:].tolist(), strict=False):
        reached.append(moves.onward(reached[-1][:size] + earlier[:size], combine))
    return _unpack(torch.cat(reached), places)


def _previous(tags: Tensor, lengths: Tensor) -> Tensor:
    return tags.roll(1).index_fill(0, lengths.cumsum(0) - lengths, 0)


def crf_loss(
    emissions: Tensor, transitions: Tensor, allowed: Tensor, tags: Tensor, lengths: Tensor
) -> Tensor:
    if not len(emissions):
        return emissions.sum() + 0 * transitions.sum()
    steps, moves = Steps(lengths, tags.device), moves_of(transitions, allowed, emissions.shape[1])
    lengths = steps.nonzero_lengths
    last = lengths.cumsum(0) - 1
    # Against the gold tags' scores, or a confident sentence's sums would outgrow float32's precision.
    emissions = emissions - emissions.gather(1, tags[:, None])
    alpha = _scan(emissions, moves, steps.forwards, steps.sizes, torch.logsumexp)[last] + emissions[last]
    outside = tags.new_zeros(1)
    log_z = (alpha + moves.reversed().after(outside)).logsumexp(1).sum()
    return (
        log_z - moves.between(_previous(tags, lengths), tags).sum() - moves.between(tags[last], outside).sum()
    )


def _walk(ahead: Tensor, moves: Moves, steps: Steps) -> Tensor:
    """From left to right, take the tag with the best score for the rest of the sentence."""
    chosen = [steps.order.new_zeros(len(steps.order))]
    for scores in ahead[steps.forwards].split(steps.sizes.tolist()):
        chosen.append((moves.after(chosen[-1][: len(scores)]) + scores).argmax(1))
    return _unpack(torch.cat(chosen[1:]), steps.forwards)


def crf_draw(
    emissions: Tensor, transitions: Tensor, allowed: Tensor, lengths: Tensor, count: int, random: Generator
) -> list[np.ndarray]:
    """Return paths drawn by their probability: the best next tag under Gumbel noise is an exact draw."""
    emissions, steps = emissions.cpu().double(), Steps(lengths, torch.device("cpu"))
    moves = moves_of(transitions.cpu().double(), allowed.cpu(), emissions.shape[1])
    ahead = _scan(emissions, moves.reversed(), steps.backwards, steps.sizes, torch.logsumexp) + emissions
    noises = (torch.empty_like(ahead).exponential_(generator=random).log() for _ in range(count))
    return [_walk(ahead - noise, moves, steps).numpy() for noise in noises]


def crf_decode(
    emissions: Tensor, transitions: Tensor, allowed: Tensor, lengths: Tensor
) -> tuple[np.ndarray, np.ndarray]:
    if not len(emissions):
        return np.empty(0, np.int64), np.empty((2, 0))
    steps = Steps(lengths, emissions.device)
    # Scores add up along a sentence, past float32's precision; Apple's GPUs have nothing wider.
    precision = torch.float32 if emissions.is_mps else torch.float64
    emissions, moves = (
        emissions.to(precision),
        moves_of(transitions.to(precision), allowed, emissions.shape[1]),
    )
    ahead = _scan(emissions, moves.reversed(), steps.backwards, steps.sizes, torch.amax) + emissions
    path = _walk(ahead, moves, steps)

    lengths = steps.nonzero_lengths
    sentence, last = torch.repeat_interleave(lengths, output_size=len(path)), lengths.cumsum(0) - 1
    alpha = _scan(emissions, moves, steps.forwards, steps.sizes, torch.logsumexp) + emissions
    beta = _scan(emissions, moves.reversed(), steps.backwards, steps.sizes, torch.logsumexp)
    log_z = (alpha[last] + beta[last]).logsumexp(1)
    on_path = torch.arange(len(path), device=path.device), path
    first, after = last + 1 - lengths, beta[on_path]
    before = after.roll(1).index_put_((first,), log_z)
    # Each tag's log probability given the one before. Unlike raw scores, these stay small in a batch's sum.
    gains = emissions[on_path] + moves.between(_previous(path, lengths), path) + after - before
    total = gains.cumsum(0)
    so_far = total - (total - gains)[first][sentence]
    evidence = torch.stack([alpha[on_path] + after - log_z[sentence] - so_far, so_far])
    return path.cpu().numpy(), evidence.cpu().double().numpy()
