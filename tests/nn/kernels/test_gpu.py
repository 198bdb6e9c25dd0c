"""The Triton kernels against torch's operators in float64: on a GPU, or else under Triton's interpreter."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from nerlift.nn import kernels
from nerlift.nn.kernels import LstmWeights, plain
from nerlift.nn.tags import TagSet

tl = pytest.importorskip("triton.language")
gpu = pytest.importorskip("nerlift.nn.kernels.gpu")

INTERPRETED = bool(os.environ.get("TRITON_INTERPRET"))
DEVICE = "cuda" if torch.cuda.is_available() and not INTERPRETED else "cpu"
# More sequences than one program takes, with empty ones at both ends.
LENGTHS = [0, 4, 1, 2, *[1, 0] * 6, 3, 2, 0]


@pytest.mark.skipif(INTERPRETED, reason="This is the interpreter's process.")
def test_under_the_interpreter():
    """Triton chooses its interpreter when it is imported, so that takes a process of its own."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"{__file__}::TestKernels"]
    run = subprocess.run(command, env={**os.environ, "TRITON_INTERPRET": "1"}, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def with_gradients(function, tensors, dtype, device, size=1.0):
    leaves = [tensor.to(device, dtype, copy=True).requires_grad_() for tensor in tensors]
    output = function(*leaves)
    weights = size * (1 + torch.arange(output.numel())).cos().view(output.shape)
    gradients = torch.autograd.grad(output, leaves, weights.to(output))
    return [tensor.detach().cpu().double() for tensor in (output, *gradients)]


def assert_agree(compute, tensors, tolerance, size=1.0, floor=0.0, backend=gpu):
    found = with_gradients(lambda *leaves: compute(backend, *leaves), tensors, torch.float32, DEVICE, size)
    wanted = with_gradients(lambda *leaves: compute(plain, *leaves), tensors, torch.float64, "cpu", size)
    for one, other in zip(found, wanted, strict=True):
        assert one.shape == other.shape
        assert (one - other).norm() <= tolerance * other.norm() + floor


def lstm_case(lengths, units=5, indexed=False, final=False):
    index = torch.randint(4, (2 * sum(lengths),))[::2] if indexed else None
    rows = 4 if indexed else sum(lengths)
    weights = torch.randn(5, 8 * units), torch.randn(2, units, 4 * units) / units**0.5, torch.randn(8 * units)

    def compute(backend, left, right, *weights):
        places = None if index is None else index.to(left.device)
        return backend.bilstm([left, right], LstmWeights(*weights), torch.tensor(lengths), places, final)

    return compute, [torch.randn(rows, 2), torch.randn(rows, 3), *weights]


def crf_case(lengths, types, spread):
    allowed = torch.from_numpy(TagSet(map(str, range(types))).allowed)
    emissions, transitions = spread * torch.randn(sum(lengths), len(allowed)), torch.randn(allowed.shape)
    return emissions, transitions, allowed, torch.tensor(lengths, dtype=torch.int64)


def loss_of(allowed, tags, lengths):
    def compute(backend, emissions, transitions):
        device = emissions.device
        return backend.crf_loss(emissions, transitions, allowed.to(device), tags.to(device), lengths)

    return compute


def test_the_default_loss_is_accurate_for_a_long_and_confident_sentence():
    torch.manual_seed(0)
    emissions, transitions, allowed, lengths = crf_case([300], 4, 100)
    tags, _ = plain.crf_decode(emissions + 2 * torch.randn_like(emissions), transitions, allowed, lengths)
    compute = loss_of(allowed, torch.from_numpy(tags), lengths)
    assert_agree(compute, [emissions, transitions], 2e-4, backend=plain)


def test_the_default_recurrence_ignores_autocast():
    torch.manual_seed(0)
    compute, tensors = lstm_case([3, 0, 2])
    assert_agree(torch.autocast(DEVICE, torch.bfloat16)(compute), tensors, 1e-3, backend=plain)


def poisoned(allocate):
    def allocate_nan(*arguments, **options):
        tensor = allocate(*arguments, **options)
        return tensor.fill_(torch.nan) if tensor.is_floating_point() else tensor

    return allocate_nan


class TestKernels:
    __test__ = INTERPRETED or DEVICE == "cuda"

    @pytest.fixture(autouse=True)
    def seeded_and_poisoned(self, monkeypatch):
        """An element that a kernel should write and does not is left as NaN."""
        torch.manual_seed(0)
        monkeypatch.setattr(torch, "empty_like", poisoned(torch.empty_like))
        monkeypatch.setattr(torch.Tensor, "new_empty", poisoned(torch.Tensor.new_empty))

    def test_they_are_the_default_on_a_gpu_alone(self, monkeypatch):
        monkeypatch.setenv("NERLIFT_KERNELS", "auto")
        assert (kernels.backend(torch.zeros(1, device=DEVICE)) is gpu) == (DEVICE == "cuda")
        monkeypatch.setenv("NERLIFT_KERNELS", "triton")
        assert kernels.backend(torch.zeros(1, device=DEVICE)) is gpu

    @pytest.mark.parametrize("final", [False, True])
    @pytest.mark.parametrize("indexed", [False, True])
    def test_recurrence_is_exact_with_wide_operands(self, monkeypatch, indexed, final):
        monkeypatch.setattr(gpu.lstm, "OPERANDS", tl.float32)
        assert_agree(*lstm_case(LENGTHS, 5, indexed, final), 1e-5)

    @pytest.mark.parametrize(("units", "size"), [(100, 1.0), (50, 1e-12), (128, 1e12), (129, 1.0)])
    def test_recurrence_keeps_three_digits_of_any_gradient(self, units, size):
        assert_agree(*lstm_case([5, 3], units), 1e-3, size)

    def test_recurrence_on_a_chip_too_small_for_the_weights(self, monkeypatch):
        monkeypatch.setattr(gpu.lstm, "shared_bytes", lambda device: 0)
        assert_agree(*lstm_case([3, 2]), 1e-3)

    def test_recurrence_without_gradients(self):
        compute, tensors = lstm_case([3, 0, 2], indexed=True)
        found = compute(gpu, *[tensor.to(DEVICE) for tensor in tensors])
        torch.testing.assert_close(found.cpu(), compute(plain, *tensors), atol=1e-3, rtol=0)

    def test_recurrence_under_autocast(self):
        compute, tensors = lstm_case([3, 2])
        assert_agree(torch.autocast(DEVICE, torch.float16)(compute), tensors, 1e-2)

    @pytest.mark.parametrize("lengths", [[], [0, 0]])
    def test_no_tokens(self, lengths):
        weights = LstmWeights(*(torch.randn(shape, device=DEVICE) for shape in [(2, 8), (2, 1, 4), (8,)]))
        emissions, transitions, allowed, sizes = (tensor.to(DEVICE) for tensor in crf_case(lengths, 1, 1))
        states = gpu.bilstm([emissions[:, :2]], weights, sizes, None, True)
        assert states.tolist() == [[0, 0]] * len(lengths)
        assert gpu.crf_loss(emissions, transitions, allowed, sizes[:0], sizes) == 0
        path, evidence = gpu.crf_decode(emissions, transitions, allowed, sizes)
        assert (path.shape, evidence.shape) == ((0,), (2, 0))

    @pytest.mark.parametrize(
        ("types", "spread"), [(1, 1), (4, 1), (4, 100), (4, 10_000), (31, 3), (32, 3), (70, 100), (128, 3)]
    )
    def test_loss(self, types, spread):
        emissions, transitions, allowed, lengths = crf_case([0, 5, 1, 0, 2], types, spread)
        tags, _ = plain.crf_decode(torch.randn_like(emissions), transitions, allowed, lengths)
        assert_agree(loss_of(allowed, torch.from_numpy(tags), lengths), [emissions, transitions], 2e-5)

    def test_loss_of_a_confident_and_right_sentence_is_near_zero(self):
        emissions, transitions, allowed, lengths = crf_case([12], 2, 1)
        tags = torch.from_numpy(plain.crf_decode(emissions, transitions, allowed, lengths)[0])
        emissions[torch.arange(12), tags] += 1000
        assert_agree(loss_of(allowed, tags, lengths), [emissions, transitions], 0, floor=1e-5)

    @pytest.mark.parametrize(("types", "spread"), [(1, 0), (4, 1), (4, 100), (31, 3), (32, 3), (70, 3)])
    def test_decoding(self, types, spread):
        emissions, transitions, allowed, lengths = crf_case([0, 5, 1, 0, 2], types, spread)
        case = emissions, transitions * bool(spread), allowed, lengths
        path, evidence = gpu.crf_decode(*(tensor.to(DEVICE) for tensor in case))
        wanted_path, wanted_evidence = plain.crf_decode(*case)
        np.testing.assert_array_equal(path, wanted_path, strict=True)
        np.testing.assert_allclose(evidence, wanted_evidence, atol=1e-4)
