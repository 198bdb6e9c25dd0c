"""The captured step against `Network.loss`. Without a GPU, running the work again stands in for a graph."""

import os
import subprocess
import sys
from copy import deepcopy
from types import SimpleNamespace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from nerlift.lexicon.gazetteer import Gazetteer
from nerlift.nn.adapters import ResidualConvAdapter
from nerlift.nn.bases.bilstm import BiLSTMBase
from nerlift.nn.network import Network
from nerlift.text.sentence import Sentence
from nerlift.training.callbacks import buckets
from nerlift.training.callbacks.graph_capture import CapturedLoss, can_capture

INTERPRETED = bool(os.environ.get("TRITON_INTERPRET"))
SMALL = Sentence(["Ada", "met", "Bo", "Li"], [(0, 1, "PER"), (2, 4, "PER")])
OTHER = Sentence(["in", "Oslo"], [(1, 2, "LOC")])
LONG = Sentence(["Bo", "Li", "met", "Ada", "in", "Oslo"] * 3, [(0, 2, "PER"), (17, 18, "LOC")])
EMPTY = Sentence([])


@pytest.fixture(autouse=True)
def small_buckets(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(buckets, "SIZES", (16, 32))


def new_network(sentence_adapter=None, output_adapter=None, gazetteer=False, dropout=0.0, units=3):
    sizes = {"units": units, "char_dim": 2, "char_units": 2}
    base = BiLSTMBase.for_corpus([LONG], 4, dropout=dropout, word_dropout=dropout, **sizes)
    lists = Gazetteer({"people": ["Bo Li"]}) if gazetteer else None
    network = Network(base, ["PER", "LOC"], sentence_adapter, output_adapter, lists)
    if lists and not dropout:
        network.gazetteer.eval()
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return network


def full_network(dropout=0.0):
    settings = {"units": 2, "dropout": dropout}
    adapters = [{"kind": kind, **settings} for kind in ("residual_conv", "residual_bilstm")]
    return new_network(*adapters, gazetteer=True, dropout=dropout)


class Rerun:
    """As graphs that share a pool do, every replay writes over the last one's result."""

    def __init__(self, device=None):
        self.memory, self.recorded = torch.empty(0), []

    def __call__(self, work):
        self.recorded.append(work)
        return lambda: self.memory.resize_as_(result := work()).copy_(result)


def outcome(network, loss, *batches):
    """Return the losses and the gradients, all forward passes first."""
    network.zero_grad()
    losses = [loss(batch) for batch in batches]
    for number, value in enumerate(losses):
        (value / (number + 2)).backward()
    return losses, {name: p.grad for name, p in network.named_parameters() if p.grad is not None}


def assert_same(network, captured, *batches, tolerance=1e-4):
    found = outcome(network, captured, *batches)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NERLIFT_KERNELS", "plain")
        wanted = outcome(network, network.loss, *batches)
    torch.testing.assert_close(found, wanted, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("make", [new_network, full_network, lambda: new_network("bilstm", "bilstm")])
def test_buckets_change_neither_loss_nor_gradients(make):
    network, recorder = make(), Rerun()
    batches = [LONG, SMALL], [SMALL, EMPTY], [OTHER], [LONG], [Sentence(["a"] * 16)], [EMPTY], [LONG, LONG]
    assert_same(network, CapturedLoss(network, lambda device: recorder), *batches)
    assert len(recorder.recorded) == 2


@pytest.mark.parametrize(
    ("sentences", "size"),
    [
        ([Sentence(["a"] * 16)], 16),
        ([Sentence(["a"] * 17)], 32),
        ([Sentence([letter * 4 for letter in "abcdefghijklmnop"])], 16),
        ([Sentence([letter * 22 for letter in "abc"])], 32),
        ([EMPTY, EMPTY], 16),
        ([OTHER] * 3, 32),
    ],
)
def test_fillers_are_short_and_use_every_row(sentences, size):
    arrays = buckets.labelled_arrays(new_network(), sentences)
    assert buckets.bucket_size(arrays) == size
    bucket = buckets.Bucket(size, arrays, torch.device("cpu"))
    bucket.fill(arrays)
    for name, rows in [("lengths", "index"), ("word_lengths", "letters")]:
        assert bucket.inputs[name].sum() == len(bucket.inputs[rows])
        assert bucket.inputs[name][len(arrays[name]) :].max() <= 8


def test_training_with_accumulation_and_clipping_ends_at_the_same_weights():
    networks = [network := full_network(), deepcopy(network)]
    for network, loss in zip(networks, [CapturedLoss(networks[0], Rerun), networks[1].loss], strict=True):
        optimiser = torch.optim.SGD(network.parameters(), 0.1)
        for step in range(3):
            for batch in ([SMALL], [OTHER, LONG], [OTHER]):
                loss(batch).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5)
            optimiser.step()
            optimiser.zero_grad(set_to_none=bool(step))
    torch.testing.assert_close(*(network.state_dict() for network in networks), atol=1e-4, rtol=0)


def test_it_records_again_when_a_layer_is_frozen_or_replaced():
    network = new_network()
    captured = CapturedLoss(network, Rerun)
    assert_same(network, captured, [SMALL])
    network.base.chars.requires_grad_(False)
    assert_same(network, captured, [SMALL])
    network.base.words.extend(["new"])
    assert_same(network, captured, [Sentence(["new"])])


def test_evaluation_records_nothing():
    network, recorder = new_network(), Rerun()
    captured = CapturedLoss(network, lambda device: recorder)
    with torch.no_grad():
        assert captured([SMALL]) == network.loss([SMALL])
    network.eval()
    assert captured([SMALL]) == network.loss([SMALL])
    assert not recorder.recorded


def fitting(strategy="single_device", device="cuda", precision="32-true", anomaly=False):
    names = {"strategy_name": strategy} if strategy else {}
    strategy = SimpleNamespace(root_device=torch.device(device), **names)
    return SimpleNamespace(strategy=strategy, precision=precision, _detect_anomaly=anomaly)


def test_when_a_step_can_be_captured(monkeypatch):
    pytest.importorskip("nerlift.nn.kernels.gpu")
    network = full_network()
    monkeypatch.setenv("NERLIFT_KERNELS", "auto")
    assert not can_capture(fitting(), network)
    others = [
        new_network(units=129),
        new_network(output_adapter=type("Own", (ResidualConvAdapter,), {})),
        Network(network.base, map(str, range(71))),
        hooked := new_network(),
        frozen := new_network(),
    ]
    hooked.head.register_forward_hook(print)
    frozen.base.requires_grad_(False)
    monkeypatch.setenv("NERLIFT_KERNELS", "triton")
    # Triton is already imported, so this only lets tensors on the CPU choose its kernels.
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    assert can_capture(fitting(), network)
    for trainer in (
        fitting(None),
        fitting(device="mps"),
        fitting(precision="bf16-mixed"),
        fitting(anomaly=True),
    ):
        assert not can_capture(trainer, network)
    assert not any(can_capture(fitting(), other) for other in others)


class Operations(TorchDispatchMode):
    """Lists the operators and their shapes, and refuses those that a graph cannot hold."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        options = options or {}
        waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {*operator.tags}
        masked = operator is torch.ops.aten.index.Tensor and any(
            index is not None and index.dtype == torch.bool for index in arguments[1]
        )
        harmless = "output_size" in options or (operator is torch.ops.aten.index.Tensor and not masked)
        assert harmless or not waits, f"{operator} waits for the device"
        self.seen.append((operator, tree_map_only(torch.Tensor, lambda tensor: tensor.shape, arguments)))
        return operator(*arguments, **options)


def operations_without_data(monkeypatch, network, sentences):
    """Run the work on the meta device, where reading a value or mixing in a host tensor raises."""
    triton = pytest.importorskip("triton")
    gpu = pytest.importorskip("nerlift.nn.kernels.gpu")
    network, recorder, launched = network.to("meta"), Rerun(), []
    recorder.memory = recorder.memory.to("meta")
    monkeypatch.setattr("nerlift.nn.kernels.backend", lambda tensor: gpu)
    monkeypatch.setattr(gpu, "_is_supported", lambda tensor: True)
    monkeypatch.setattr(gpu.lstm, "shared_bytes", lambda device: 0)
    monkeypatch.setattr(
        triton.JITFunction, "run", lambda kernel, *_, **options: launched.append(kernel.__name__)
    )
    CapturedLoss(network, lambda device: recorder)(sentences)
    assert launched == [*["_forward"] * 3, "_loss", *["_backward"] * 3]
    with Operations() as operations:
        recorder.recorded[0]()
    return operations.seen


def test_the_work_never_waits_and_is_the_same_for_every_batch_of_a_bucket(monkeypatch):
    one, other = full_network(0.5), full_network(0.5)
    first = operations_without_data(monkeypatch, one, [SMALL, OTHER])
    assert first == operations_without_data(monkeypatch, other, [OTHER])


@pytest.mark.parametrize("wait", [torch.Tensor.item, torch.nonzero, lambda tensor: tensor[tensor > 0]])
def test_waiting_would_be_noticed(wait):
    with pytest.raises(AssertionError, match="waits for the device"), Operations():
        wait(torch.ones(1))


def test_with_the_triton_kernels(request, monkeypatch):
    """Triton chooses its interpreter when it is imported, so that takes a process of its own."""
    tl = pytest.importorskip("triton.language")
    if not INTERPRETED:
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-p",
            "no:cacheprovider",
            f"{__file__}::{request.node.name}",
        ]
        run = subprocess.run(
            command, env={**os.environ, "TRITON_INTERPRET": "1"}, capture_output=True, text=True
        )
        assert run.returncode == 0, run.stdout + run.stderr
        return
    network = full_network()
    monkeypatch.setenv("NERLIFT_KERNELS", "triton")
    monkeypatch.setattr("nerlift.nn.kernels.gpu.lstm.OPERANDS", tl.float32)
    assert_same(network, CapturedLoss(network, Rerun), [SMALL, OTHER])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="A graph needs a CUDA device.")
def test_on_a_gpu(monkeypatch):
    monkeypatch.setenv("NERLIFT_KERNELS", "plain")
    network, noisy = full_network().cuda(), full_network(0.5).cuda()
    monkeypatch.setenv("NERLIFT_KERNELS", "triton")
    if not can_capture(fitting(), network):
        pytest.skip("The Triton kernels do not run on this GPU.")
    captured = CapturedLoss(network)
    for _ in range(2):
        assert_same(network, captured, [LONG, SMALL], [OTHER], [SMALL], [LONG], tolerance=1e-2)
        torch.optim.SGD(network.parameters(), 0.01).step()
    captured = CapturedLoss(noisy)
    assert len({captured([LONG]).item() for _ in range(3)}) == 3
