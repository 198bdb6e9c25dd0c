"""The five operations that the network is built from, each sent to the fastest code for its device.

Sequences lie end to end in the rows of a matrix, with no padding, and `lengths` says where each ends.
`plain` is torch's own operators; `cpu` and `gpu` are tested against it for outputs and gradients.
"""

import os
import shutil
import sysconfig
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from nerlift.errors import NerliftError
from nerlift.nn.kernels import cpu, plain
from nerlift.nn.kernels.plain import LstmWeights

__all__ = ["LstmWeights", "backend", "bilstm", "crf_decode", "crf_loss", "dropout", "linear"]


def backend(tensor: Tensor) -> ModuleType:
    """Choose by a tensor's device and type, and by `NERLIFT_KERNELS`: `auto`, `plain` or `triton`."""
    if torch.compiler.is_exporting():
        return import_module("nerlift.nn.kernels.traced")
    choice = os.environ.get("NERLIFT_KERNELS", "auto")
    if choice not in ("auto", "plain", "triton"):
        raise NerliftError(f"NERLIFT_KERNELS is {choice!r}. Set it to auto, plain or triton.")
    if choice == "plain" or tensor.dtype != torch.float32:
        return plain
    if choice == "triton":
        wants_triton = tensor.is_cuda or bool(os.environ.get("TRITON_INTERPRET"))
    else:
        wants_triton = tensor.is_cuda and _can_run_triton()
    if wants_triton:
        try:
            return import_module("nerlift.nn.kernels.gpu")
        except ImportError as error:
            raise NerliftError(f"Triton cannot be used ({error}). Set NERLIFT_KERNELS=plain.") from None
    return cpu if tensor.is_cpu else plain


@cache
def _can_run_triton() -> bool:
    """Triton builds its launchers with a C compiler and Python's headers, which slim containers lack."""
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    return bool(find_spec("triton") and compiler and Path(sysconfig.get_path("include"), "Python.h").exists())


def linear(
    parts: Sequence[Float[Tensor, "row _"]], weight: Float[Tensor, "feature out"], bias: Float[Tensor, "out"]
) -> Float[Tensor, "row out"]:
    """Return `cat(parts, 1) @ weight + bias`."""
    return backend(weight).linear(parts, weight, bias)


def bilstm(
    parts: Sequence[Float[Tensor, "row _"]],
    weights: LstmWeights,
    lengths: Int[Tensor, "sequence"],
    index: Int[Tensor, "element"] | None = None,
    final: bool = False,
) -> Float[Tensor, "_ 2*unit"]:
    """Run a BiLSTM over the rows `cat(parts, 1)[index]`, projecting a repeated row only once.

    Return each element's two states or, with `final`, each sequence's last state in both directions.
    """
    return backend(weights.input).bilstm(parts, weights, lengths, index, final)


def dropout(values: Tensor, rate: float) -> Tensor:
    return backend(values).dropout(values, rate) if rate else values


def crf_loss(
    emissions: Float[Tensor, "token tag"],
    transitions: Float[Tensor, "tag tag"],
    allowed: Bool[Tensor, "tag tag"],
    tags: Int[Tensor, "token"],
    lengths: Int[Tensor, "sentence"],
) -> Float[Tensor, ""]:
    """Return the summed negative log-likelihood. Tag 0 stands before and after every sentence.

    If all the types share their transitions, `transitions` and `allowed` are those of one type.
    """
    return backend(emissions).crf_loss(emissions, transitions, allowed, tags, lengths)


def crf_decode(
    emissions: Float[Tensor, "token tag"],
    transitions: Float[Tensor, "tag tag"],
    allowed: Bool[Tensor, "tag tag"],
    lengths: Int[Tensor, "sentence"],
) -> tuple[Int[np.ndarray, "token"], Float[np.ndarray, "2 token"]]:
    """Return the best path, and evidence for it.

    Within a sentence, `evidence[0, i] + evidence[1, j]` is the log probability that tokens i to j, both
    included, have the path's tags.
    """
    return backend(emissions).crf_decode(emissions.detach(), transitions.detach(), allowed, lengths)
