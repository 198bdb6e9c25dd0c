"""The kernels while torch traces a network for export, when no size may be read from a tensor's values."""

from collections.abc import Sequence

import torch
from torch import Tensor

from nerlift.nn.kernels.plain import LstmWeights, dropout, linear

__all__ = ["bilstm", "dropout", "linear"]


@torch.library.custom_op("nerlift::recurrence", mutates_args=())
def recurrence(
    rows: Tensor, weight: Tensor, hidden: Tensor, bias: Tensor, lengths: Tensor, final: bool
) -> Tensor:
    """Holds the place of ONNX's LSTM, and takes its weights as that does."""
    raise NotImplementedError("This operator is only ever traced.")


@recurrence.register_fake
def _(rows: Tensor, weight: Tensor, hidden: Tensor, bias: Tensor, lengths: Tensor, final: bool) -> Tensor:
    return rows.new_empty((lengths if final else rows).shape[0], 2 * hidden.shape[2])


recurrence_operator = torch.ops.nerlift.recurrence.default


def bilstm(
    parts: Sequence[Tensor], weights: LstmWeights, lengths: Tensor, index: Tensor | None, final: bool
) -> Tensor:
    rows = torch.cat([*parts], 1)
    weight = _in_onnx_order(weights.input.T.unflatten(0, (2, -1)))
    bias = torch.nn.functional.pad(_in_onnx_order(weights.bias.view(2, -1)), (0, weight.shape[1]))
    hidden = _in_onnx_order(weights.hidden.mT)
    return recurrence(rows if index is None else rows[index], weight, hidden, bias, lengths, final)


def _in_onnx_order(gates: Tensor) -> Tensor:
    write, keep, new, show = gates.chunk(4, 1)
    return torch.cat([write, show, keep, new], 1)
