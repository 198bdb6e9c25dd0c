from types import SimpleNamespace

import pytest
import torch

from nerlift.nn import kernels
from nerlift.nn.bases.transformer.bert_layers import Dense
from nerlift.nn.kernels import cpu
from nerlift.nn.kernels.cpu import free_cores, runtime, simd
from nerlift.nn.layers import BiLSTM


@pytest.mark.parametrize("is_x86", [True, False])
def test_without_avx2_the_products_are_torchs_and_on_arm_the_recurrence_too(is_x86, monkeypatch):
    torch.manual_seed(0)
    lstm, rows, lengths = BiLSTM(6, 5), torch.randn(7, 6), torch.tensor([3, 4])
    wanted = lstm.over_rows(rows, lengths)
    monkeypatch.setattr(simd, "HAS_AVX2", False)
    monkeypatch.setattr(simd, "IS_X86", is_x86)
    for name in ("Linear", "linear_forward", *(() if is_x86 else ("Recurrence", "recur"))):
        monkeypatch.delattr(cpu, name)
    assert kernels.backend(rows) is cpu
    torch.testing.assert_close(lstm.over_rows(rows, lengths), wanted)


@pytest.mark.parametrize(
    ("is_zen", "training", "learns", "is_own"),
    [
        (False, True, True, False),
        (False, False, True, True),
        (False, True, False, True),
        (True, True, True, True),
    ],
)
def test_a_transformer_takes_torchs_product_only_to_learn_off_amd(
    is_zen, training, learns, is_own, monkeypatch
):
    torch.manual_seed(0)
    layer, rows, calls, own = Dense(6, 5), torch.randn(7, 6), [], cpu.linear
    monkeypatch.setattr(simd, "IS_ZEN", is_zen)
    monkeypatch.setattr(cpu, "linear", lambda *given: calls.append(given) or own(*given))
    found = layer.train(training).requires_grad_(learns)(rows)
    torch.testing.assert_close(found, rows @ layer.weight + layer.bias)
    assert bool(calls) == is_own


def test_threads_are_given_up_on_a_busy_machine_and_taken_again_later(monkeypatch):
    now = [0.0, 0.0, 0]
    monkeypatch.setattr(free_cores, "_reading", lambda: tuple(now))
    monkeypatch.setattr(free_cores.time, "monotonic", lambda: now[0])
    cores = free_cores.FreeCores()

    def after(seconds, cores_used, pushes):
        now[:] = now[0] + seconds, now[1] + seconds * cores_used, now[2] + pushes
        return cores.of(8)

    assert [after(1, 2, 20), after(1, 5.2, 4000), after(1, 5, 10), after(10, 5, 10)] == [8, 5, 5, 8]


def test_long_work_takes_every_thread_though_the_machine_was_busy(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(runtime._cores, "of", lambda wanted: 1)
    assert [runtime.launch(lambda threads: threads, work) for work in (10**9, 10**7)] == [2, 1]


@pytest.mark.parametrize(("platform", "first"), [("linux", "omp"), ("darwin", "workqueue")])
def test_numba_never_starts_a_second_pool_that_fights_with_torchs(platform, first, monkeypatch):
    config = SimpleNamespace(THREADING_LAYER="default", THREADING_LAYER_PRIORITY=["tbb", "omp", "workqueue"])
    monkeypatch.setattr(runtime, "_config", config)
    monkeypatch.setattr(runtime, "sys", SimpleNamespace(platform=platform))
    monkeypatch.delenv("NUMBA_THREADING_LAYER_PRIORITY", raising=False)
    runtime._choose_pool()
    layer = config.THREADING_LAYER
    assert (config.THREADING_LAYER_PRIORITY[0] if layer == "default" else layer) == first
