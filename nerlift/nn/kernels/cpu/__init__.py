"""The kernels for float32 on a CPU, compiled by Numba. Without gradients they skip autograd's wrappers."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nerlift.nn import numpy_crf
from nerlift.nn.kernels import plain
from nerlift.nn.kernels.cpu import crf, simd
from nerlift.nn.kernels.cpu.dropout import Dropout
from nerlift.nn.kernels.cpu.lstm import Recurrence, recur
from nerlift.nn.kernels.cpu.matmul import Linear, linear_forward
from nerlift.nn.kernels.cpu.runtime import array


def linear(parts: Sequence[Tensor], weight: Tensor, bias: Tensor) -> Tensor:
    if sum(part.shape[1] for part in parts) != len(weight) or len({part.shape[0] for part in parts}) > 1:
        raise ValueError(
            f"Inputs of shapes {[tuple(p.shape) for p in parts]} do not fit width {len(weight)}."
        )
    if not simd.HAS_AVX2:  # torch's BLAS knows such a processor better.
        with torch.autocast("cpu", enabled=False):
            return plain.linear(parts, weight, bias)
    parts = [part.float() for part in parts]
    if torch.is_grad_enabled():
        return Linear.apply(weight, bias, *parts)
    return torch.from_numpy(linear_forward([*map(array, parts)], array(weight), array(bias)))


def bilstm(
    parts: Sequence[Tensor], weights: plain.LstmWeights, lengths: Tensor, index: Tensor | None, final: bool
) -> Tensor:
    if not simd.IS_X86:  # The recurrence relies on masked loads, which ARM's vectors lack.
        return plain.bilstm(parts, weights, lengths, index, final)
    inputs = linear(parts, weights.input, weights.bias)
    if inputs.requires_grad or (torch.is_grad_enabled() and weights.hidden.requires_grad):
        return Recurrence.apply(inputs, weights.hidden, lengths, index, final)
    return torch.from_numpy(recur(inputs.numpy(), array(weights.hidden), lengths, index, final, False)[0])


def dropout(values: Tensor, rate: float) -> Tensor:
    return Dropout.apply(values, rate)


def crf_loss(
    emissions: Tensor, transitions: Tensor, allowed: Tensor, tags: Tensor, lengths: Tensor
) -> Tensor:
    is_dense = len(transitions) == emissions.shape[1]
    loss = crf.Loss.apply if is_dense and crf.is_in_range(emissions, transitions) else plain.crf_loss
    return loss(emissions, transitions, allowed, tags, lengths)


def crf_decode(
    emissions: Tensor, transitions: Tensor, allowed: Tensor, lengths: Tensor
) -> tuple[np.ndarray, np.ndarray]:
    if not crf.is_in_range(emissions, transitions):
        return plain.crf_decode(emissions, transitions, allowed, lengths)
    if len(transitions) < emissions.shape[1]:
        return numpy_crf.decode(array(emissions), array(transitions), lengths.numpy())
    return crf.decode(emissions, transitions, allowed, lengths)
