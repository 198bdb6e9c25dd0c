import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch.nn.utils import rnn

from nerlift.nn.kernels import LstmWeights, cpu, plain
from nerlift.nn.kernels.cpu.matmul import matmul
from nerlift.nn.tags import TagSet

quick = settings(max_examples=30, deadline=None, derandomize=True)
lengths_lists = st.lists(st.integers(0, 9), min_size=1, max_size=45).filter(any)


def learnable(*shape, scale=1.0):
    return (torch.randn(shape) * scale).requires_grad_()


def lstm_weights(width, units):
    return LstmWeights(
        *(learnable(*s, scale=0.2) for s in [(width, 8 * units), (2, units, 4 * units), (8 * units,)])
    )


def assert_same(actual, expected, inputs, tolerance=1e-4):
    probe = torch.randn_like(expected)
    results = [[result, *torch.autograd.grad(result, inputs, probe)] for result in (actual, expected)]
    torch.testing.assert_close(*results, atol=tolerance, rtol=tolerance)


@pytest.fixture
def restore_threads():
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(0, 210), st.integers(1, 270), st.integers(1, 140), st.booleans())
# Large factors with rows a multiple of 512 bytes apart are copied in blocks, which need not be whole.
@example(256, 401, 256, True)
@example(199, 401, 256, False)
@example(128, 401, 263, True)
def test_matmul_equals_numpys_and_writes_nothing_outside(rows, depth, width, is_transposed):
    random = np.random.default_rng(0)
    left, right, bias = (random.normal(size=s).astype("f") for s in [(rows, depth), (depth, width), width])
    frame = np.full((rows + 2, width + 20), 7, np.float32)
    matmul(np.asfortranarray(left) if is_transposed else left, right, frame[1:-1, 1 : width + 1], bias)
    expected = np.full_like(frame, 7)
    expected[1:-1, 1 : width + 1] = left.astype("d") @ right + bias
    np.testing.assert_allclose(frame, expected, atol=2e-4)


def test_a_product_is_the_same_to_the_bit_wherever_its_factors_lie():
    left, right = np.random.default_rng(0).normal(size=(2, 512, 512)).astype("f")
    left, right = left.T[:203, :401], right[:401, :261]
    matmul(left, right, apart := np.empty((203, 261), "f"))
    matmul(left.copy(), right.copy(), together := np.empty_like(apart))
    assert (apart == together).all()


@pytest.mark.parametrize("backend", [cpu, plain])
@pytest.mark.parametrize("units", [3, 50])
def test_bilstm_equals_torchs_own(backend, units):
    torch.manual_seed(0)
    lengths, reference = torch.tensor([4, 1, 7, 7, 2]), torch.nn.LSTM(6, units, bidirectional=True)
    rows = learnable(21, 6)
    states, (last, _) = reference(rnn.pack_sequence(rows.split(lengths.tolist()), enforce_sorted=False))
    own = [
        [*map(reference.get_parameter, (f"{name}_l0", f"{name}_l0_reverse"))]
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    ]
    weights = LstmWeights(torch.cat(own[0]).T, torch.stack(own[1]).mT, torch.cat(own[2]) + torch.cat(own[3]))
    probe, inputs = torch.randn(21, 2 * units), [rows, *reference.parameters()]
    actual, expected = (
        backend.bilstm([rows], weights, lengths, None, False),
        torch.cat(rnn.unpack_sequence(states)),
    )
    results = [[result, *torch.autograd.grad(result, inputs, probe)] for result in (actual, expected)]
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(backend.bilstm([rows], weights, lengths, None, True), torch.cat([*last], 1))


@quick
@given(lengths_lists, st.integers(1, 40), st.booleans(), st.booleans())
def test_bilstm_equals_the_plain_one(lengths, units, is_indexed, final):
    torch.manual_seed(0)
    count = 5 if is_indexed else sum(lengths)
    parts, weights = [learnable(count, 7), learnable(count, 3)], lstm_weights(10, units)
    arguments = (
        parts,
        weights,
        torch.tensor(lengths),
        torch.randint(5, [sum(lengths)]) if is_indexed else None,
        final,
    )
    assert_same(cpu.bilstm(*arguments), plain.bilstm(*arguments), [*parts, *weights])
    recorded = cpu.bilstm(*arguments)
    with torch.no_grad():
        assert torch.equal(cpu.bilstm(*arguments), recorded)


@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.parametrize("learns_hidden", [False, True])
def test_many_groups_share_the_totals_of_their_gradients(is_indexed, learns_hidden):
    torch.manual_seed(0)
    lengths, weights = torch.randint(0, 7, [400]), lstm_weights(6, 19)
    weights.hidden.requires_grad_(learns_hidden)
    rows = learnable(30 if is_indexed else int(lengths.sum()), 6)
    arguments = (
        [rows],
        weights,
        lengths,
        torch.randint(30, [int(lengths.sum())]) if is_indexed else None,
        False,
    )
    learning = [each for each in (rows, *weights) if each.requires_grad]
    assert_same(cpu.bilstm(*arguments), plain.bilstm(*arguments), learning)


def test_saturated_gates_stay_finite_and_nan_is_not_hidden():
    torch.manual_seed(0)
    rows, weights, lengths = torch.randn(6, 4) * 1e6, lstm_weights(4, 5), torch.tensor([6])
    torch.testing.assert_close(*(b.bilstm([rows], weights, lengths, None, False) for b in (cpu, plain)))
    rows[2, 0] = torch.nan
    assert cpu.bilstm([rows], weights, lengths, None, False)[2].isnan().all()


def test_results_do_not_depend_on_the_number_of_threads(restore_threads):
    torch.manual_seed(0)
    lengths, tags = torch.randint(1, 30, [90]), TagSet("ABCD")
    rows, weights = learnable(int(lengths.sum()), 40), lstm_weights(40, 32)
    results = []
    for threads in (1, 2, 3):
        torch.set_num_threads(threads)
        states = cpu.bilstm([rows], weights, lengths, None, False)
        gradients = torch.autograd.grad(states, [rows, weights.input, weights.hidden], states)
        decoded = cpu.crf_decode(
            states[:, :17].detach(), torch.eye(17), torch.from_numpy(tags.allowed), lengths
        )
        results.append([states, *gradients, *map(torch.from_numpy, decoded)])
        assert torch.get_num_threads() == threads
    for other in results[1:]:
        torch.testing.assert_close(other, results[0], atol=0, rtol=0)


@quick
@given(lengths_lists, st.sampled_from([1, 2, 4, 11, 100]), st.sampled_from([0.1, 3, 18, 300]))
def test_crf_equals_the_plain_one_at_any_confidence(lengths, types, scale):
    torch.manual_seed(0)
    lengths, tags = (
        torch.tensor(lengths[:8] if types == 100 and any(lengths[:8]) else lengths),
        TagSet(map(str, range(types))),
    )
    emissions, transitions = (
        learnable(int(lengths.sum()), len(tags), scale=scale),
        learnable(len(tags), len(tags)),
    )
    allowed = torch.from_numpy(tags.allowed)
    path, evidence = cpu.crf_decode(emissions.detach(), transitions.detach(), allowed, lengths)
    plain_path, plain_evidence = plain.crf_decode(emissions.detach(), transitions.detach(), allowed, lengths)
    np.testing.assert_array_equal(path, plain_path)
    np.testing.assert_allclose(evidence.sum(0), plain_evidence.sum(0), atol=1e-6)
    gold = torch.from_numpy(
        plain.crf_decode(torch.randn_like(emissions), transitions.detach(), allowed, lengths)[0]
    )
    exact = plain.crf_loss(emissions.double(), transitions.double(), allowed, gold, lengths).float()
    assert_same(
        cpu.crf_loss(emissions, transitions, allowed, gold, lengths),
        exact,
        [emissions, transitions],
        1e-4 if scale < 100 else 1e-2,
    )


@pytest.mark.parametrize("rate", [0.05, 0.5])
def test_dropout_drops_independently_at_its_rate_and_its_gradient_follows(rate):
    torch.manual_seed(0)
    ones = torch.ones(2000, 100, requires_grad=True)
    first, second = cpu.dropout(ones, rate), cpu.dropout(ones, rate)
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    dropped = first == 0
    assert (dropped.float().mean(0) - rate).abs().max() < 0.05
    for other in (second == 0, dropped.roll(1, 0), dropped.roll(1, 1)):
        assert (dropped & other).float().mean() == pytest.approx(rate**2, abs=0.004)
    assert torch.equal(torch.autograd.grad(first.sum(), ones)[0], first)


@pytest.mark.skipif(not cpu.simd.HAS_AVX512, reason="The other tests already run the narrow kernels.")
def test_the_kernels_are_also_right_without_avx512(tmp_path):
    narrow = {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx2,+fma",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "equals", "-p", "no:cacheprovider"]
    done = subprocess.run(command, env=os.environ | narrow, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_batch_of_empty_sequences_has_a_zero_gradient():
    weights = lstm_weights(4, 5)
    states = cpu.bilstm([torch.zeros(0, 4)], weights, torch.tensor([0, 0]), None, True)
    assert not any(result.any() for result in (states, *torch.autograd.grad(states.sum(), weights)))
