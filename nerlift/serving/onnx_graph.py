"""A network as an ONNX graph, traced from its own code. The graph gives each word's score for each tag."""

import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnxscript import ir, opset20
from torch import Tensor, nn

from nerlift.nn.bases.base import to_inputs
from nerlift.nn.kernels import traced
from nerlift.nn.network import Network

OPSET = 20
op: Any = opset20


class _Emissions(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        network, lengths = self.network, inputs["lengths"]
        return network.head(network.adapt_output(network.encode(inputs), lengths), lengths)


def write_graph(network: Network, example: Mapping[str, np.ndarray], path: Path) -> None:
    inputs = to_inputs(example, torch.device("cpu"))
    # Only the widths of the vectors are fixed.
    free = {
        name: dict.fromkeys(range(1 if value.is_floating_point() else value.dim()), torch.export.Dim.DYNAMIC)
        for name, value in inputs.items()
    }
    with _hushed(), torch.no_grad():
        program: Any = torch.onnx.export(
            _Emissions(network).eval(),
            kwargs={"inputs": inputs},
            input_names=[*inputs],
            output_names=["emissions"],
            dynamic_shapes={"inputs": free},
            custom_translation_table={traced.recurrence_operator: _recurrence},
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    graph = program.model.graph
    for unused in [value for value in graph.inputs if not value.uses()]:
        graph.inputs.remove(unused)
    # The exporter notes the path of every file that it went through.
    for item in (
        graph,
        *ir.traversal.RecursiveGraphIterator(graph),
        *graph.inputs,
        *graph.initializers.values(),
    ):
        item.metadata_props.clear()
    program.save(path)


def _recurrence(rows: Any, weight: Any, hidden: Any, bias: Any, lengths: Any, final: bool) -> Any:
    """`traced.recurrence`, as ONNX's own LSTM over the padded sequences."""
    zero, one = op.Constant(value_int=0), op.Constant(value_int=1)
    steps = op.Unsqueeze(op.Range(zero, op.Max(op.ReduceMax(lengths, keepdims=False), one), one), [1])
    places = op.Add(op.CumSum(lengths, zero, exclusive=1), steps)
    is_live = op.Less(steps, lengths)
    padded = op.Gather(rows, op.Where(is_live, places, zero))
    sizes = op.Cast(lengths, to=ir.DataType.INT32)
    states, last, _ = op.LSTM(
        padded, weight, hidden, bias, sizes, direction="bidirectional", hidden_size=hidden.shape[2]
    )
    width = [-1, 2 * hidden.shape[2]]
    if final:
        return op.Reshape(op.Transpose(last, perm=[1, 0, 2]), width)
    by_sequence = op.Reshape(op.Transpose(states, perm=[2, 0, 1, 3]), width)
    return op.Compress(by_sequence, op.Reshape(op.Transpose(is_live, perm=[1, 0]), [-1]), axis=0)


def quantise(path: Path) -> None:
    """Round the weights of the graph's large matrix products to 8 bits."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    with _hushed():
        # A processor without VNNI would overflow on all eight bits.
        quantize_dynamic(
            path, path, ["MatMul", "Gemm"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8
        )


@contextmanager
def _hushed() -> Iterator[None]:
    """Hide the advice that the libraries give to those who write graphs."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
