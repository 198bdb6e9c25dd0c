"""The interpreter forgives much that Triton's compiler refuses, and compiling needs no GPU."""

import os
import re
import subprocess

import pytest
import torch

from nerlift.nn.kernels import LstmWeights

triton = pytest.importorskip("triton")
gpu = pytest.importorskip("nerlift.nn.kernels.gpu")

pytestmark = pytest.mark.skipif(bool(os.environ.get("TRITON_INTERPRET")), reason="Nothing is compiled.")

POINTERS = {torch.float32: "*fp32", torch.float64: "*fp64", torch.int64: "*i64"}
SHARED_BYTES = {80: 163 << 10, 86: 99 << 10, 90: 227 << 10}
# A chip with no room for the weights keeps their addresses, and a few of those leave the registers.
SPILLED_BYTES = {80: 0, 86: 256, 90: 0}


def compile_launch(kernel, arguments, options, architecture):
    signature, constants, aligned = {}, {}, {}
    for number, (parameter, value) in enumerate(zip(kernel.params, arguments, strict=True)):
        if parameter.is_constexpr or value is None:
            signature[parameter.name], constants[parameter.name] = "constexpr", value
        elif isinstance(value, torch.Tensor):
            signature[parameter.name], aligned[number,] = POINTERS[value.dtype], [["tt.divisibility", 16]]
        else:
            signature[parameter.name] = "i32"
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    return triton.compile(source, triton.backends.compiler.GPUTarget("cuda", architecture, 32), options)


def resources(compiled, folder):
    (path := folder / "kernel.cubin").write_bytes(compiled.asm["cubin"])
    report = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", path], text=True)
    return {name: int(value) for name, value in re.findall(r"(REG|STACK):(\d+)", report)}


def launches(monkeypatch, architecture, units, tags, indexed):
    """Return what training and decoding would launch."""
    found = []

    def note(kernel, *arguments, grid, warmup, **options):
        found.append((kernel, arguments, options))

    monkeypatch.setattr(triton.JITFunction, "run", note)
    monkeypatch.setattr(gpu.lstm, "shared_bytes", lambda device: SHARED_BYTES[architecture])
    lengths, index = torch.tensor([1]), torch.tensor([0])
    weights = LstmWeights(torch.ones(1, 8 * units), torch.ones(2, units, 4 * units), torch.ones(8 * units))
    rows = torch.ones(1, 1, requires_grad=True)
    gpu.bilstm([rows], weights, lengths, index if indexed else None, indexed).sum().backward()
    scores = torch.ones(1, tags), torch.ones(tags, tags), torch.ones(tags, tags, dtype=torch.bool)
    gpu.crf_loss(*scores, index, lengths)
    gpu.crf_decode(*scores, lengths)
    return found


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@pytest.mark.parametrize(
    ("architecture", "units", "tags", "indexed"),
    [(86, 100, 5, True), (90, 100, 17, False), (90, 100, 265, False)],
)
def test_kernels_compile_and_fit_the_chip(monkeypatch, tmp_path, architecture, units, tags, indexed):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    found = launches(monkeypatch, architecture, units, tags, indexed)
    assert len(found) == 4
    for launch in found:
        compiled = compile_launch(*launch, architecture)
        assert compiled.metadata.shared <= SHARED_BYTES[architecture]
        assert resources(compiled, tmp_path)["STACK"] <= SPILLED_BYTES[architecture]
