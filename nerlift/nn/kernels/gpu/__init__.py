"""The kernels for float32 on an NVIDIA GPU, in Triton. Each loop over time is one launch.

Lengths stay on the device, so training never waits for the GPU and can be captured in a CUDA graph.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nerlift.nn.kernels import plain
from nerlift.nn.kernels.gpu import crf, lstm
from nerlift.nn.kernels.moves import FORBIDDEN
from nerlift.nn.kernels.plain import dropout, linear

__all__ = ["bilstm", "crf_decode", "crf_loss", "dropout", "linear", "suits_crf", "suits_lstm"]


def suits_lstm(hidden: Tensor) -> bool:
    return hidden.shape[1] <= lstm.MOST_UNITS and _is_supported(hidden)


def suits_crf(transitions: Tensor) -> bool:
    return len(transitions) <= crf.MOST_TAGS and _is_supported(transitions)


def _is_supported(tensor: Tensor) -> bool:
    """Triton needs Ampere or later. A tensor on the CPU is here for the interpreter."""
    return tensor.is_cpu or (
        not torch.version.hip and torch.cuda.get_device_capability(tensor.device)[0] >= 8
    )


def _on_device(tensor: Tensor, *indices: Tensor) -> list[Tensor]:
    return [plain.send(index.long(), tensor.device).contiguous() for index in indices]


def bilstm(
    parts: Sequence[Tensor], weights: plain.LstmWeights, lengths: Tensor, index: Tensor | None, final: bool
) -> Tensor:
    if not suits_lstm(weights.hidden):
        return plain.bilstm(parts, weights, lengths, index, final)
    inputs, hidden = linear(parts, weights.input, weights.bias).float(), weights.hidden.contiguous()
    learning = torch.is_grad_enabled() and (inputs.requires_grad or hidden.requires_grad)
    index = None if index is None else _on_device(inputs, index)[0]
    return lstm.Recurrence.apply(inputs, hidden, *_on_device(inputs, lengths), index, final, learning)


def crf_loss(
    emissions: Tensor, transitions: Tensor, allowed: Tensor, tags: Tensor, lengths: Tensor
) -> Tensor:
    if len(transitions) < emissions.shape[1] or not suits_crf(transitions):
        return plain.crf_loss(emissions, transitions, allowed, tags, lengths)
    moves = transitions.masked_fill(~allowed, FORBIDDEN).contiguous()
    return crf.Loss.apply(emissions.contiguous(), moves, *_on_device(emissions, tags, lengths))


def crf_decode(
    emissions: Tensor, transitions: Tensor, allowed: Tensor, lengths: Tensor
) -> tuple[np.ndarray, np.ndarray]:
    if len(transitions) < emissions.shape[1] or not suits_crf(transitions):
        return plain.crf_decode(emissions, transitions, allowed, lengths)
    moves = transitions.masked_fill(~allowed, FORBIDDEN).contiguous()
    return crf.decode(emissions.contiguous(), moves, *_on_device(emissions, lengths))
