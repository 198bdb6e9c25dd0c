"""A step's forward and backward passes as one CUDA graph, since on a GPU launches are most of their cost."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from jaxtyping import Float
from pytorch_lightning import Callback, Trainer
from torch import Tensor

from nerlift.nn import kernels
from nerlift.nn.adapters import KINDS
from nerlift.nn.bases.base import Inputs
from nerlift.nn.bases.bilstm import BiLSTMBase
from nerlift.nn.layers import BiLSTM
from nerlift.nn.network import SLOTS, Network
from nerlift.text.sentence import Sentence
from nerlift.training.callbacks.buckets import Bucket, BucketLoss, bucket_size, labelled_arrays
from nerlift.training.internals import detects_anomalies, has_hooks, own_tensors

type Work = Callable[[], Tensor]


class GraphCapture(Callback):
    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        if can_capture(trainer, module.network):
            module.network.captured_loss = CapturedLoss(module.network)

    def on_fit_end(self, trainer: Trainer, module: Any) -> None:
        module.network.captured_loss = None

    def on_exception(self, trainer: Trainer, module: Any, exception: BaseException) -> None:
        self.on_fit_end(trainer, module)


def can_capture(trainer: Any, network: Network) -> bool:
    """Return whether `CapturedLoss(network)` can stand for `network.loss` under a Trainer that is fitting."""
    return (
        getattr(trainer.strategy, "strategy_name", None) == "single_device"
        and trainer.strategy.root_device.type == "cuda"
        and trainer.precision == "32-true"
        # Both read values on the host.
        and not (detects_anomalies(trainer) or torch.are_deterministic_algorithms_enabled())
        and _stays_on_device(network)
    )


def _stays_on_device(network: Network) -> bool:
    """Return whether the network's shapes, and all that Python does in a step, are the same for a bucket."""
    transitions, layers = network.head.crf.transitions, list(network.modules())
    backend = kernels.backend(transitions)
    return (
        backend not in (kernels.plain, kernels.cpu)
        and type(network) is Network
        and type(network.base) is BiLSTMBase
        and not network.has_fixed_base
        and all(type(getattr(network, slot)) in (type(None), *KINDS.values()) for slot in SLOTS)
        and not any(map(has_hooks, layers))
        and all(backend.suits_lstm(layer.hidden) for layer in layers if isinstance(layer, BiLSTM))
        and not network.head.crf.is_shared
        and backend.suits_crf(transitions)
    )


class CudaRecorder:
    """Its graphs share their working memory, so a replay's result lasts until the next replay of any."""

    def __init__(self, device: torch.device) -> None:
        self._stream, self._pool = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()

    def __call__(self, work: Work) -> Work:
        device, graph = self._stream.device, torch.cuda.CUDAGraph()
        self._stream.wait_stream(torch.cuda.current_stream(device))
        # A first run compiles the kernels. It leaves the random state alone, so a resumed fit matches.
        with torch.random.fork_rng([device]), torch.cuda.stream(self._stream):
            work()
        # By default, a DataLoader's thread that pins memory would break the capture.
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            result = work()

        def replay() -> Tensor:
            graph.replay()
            return result

        return replay


class _KnownGradients(torch.autograd.Function):
    """Hands autograd a loss and the gradients that follow it in `result`."""

    @staticmethod
    def forward(ctx: Any, result: Tensor, *parameters: Tensor) -> Tensor:
        ctx.save_for_backward(result[1:].clone())
        ctx.shapes = [parameter.shape for parameter in parameters]
        return result[0].clone()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        gradients = (ctx.saved_tensors[0] * d_loss).split([shape.numel() for shape in ctx.shapes])
        return None, *map(Tensor.view, gradients, ctx.shapes, strict=True)


class CapturedLoss:
    """Stands for `network.loss`, with one graph for each bucket in use. A larger batch runs as usual.

    The loss is an ordinary node of autograd, so accumulation, clipping and the optimiser work as they do.
    """

    def __init__(
        self, network: Network, new_recorder: Callable[[torch.device], Callable[[Work], Work]] = CudaRecorder
    ) -> None:
        self._network, self._loss, self._new_recorder = network, BucketLoss(network), new_recorder
        self._recorded_for: list[object] = []
        self._steps: dict[int, tuple[Bucket, Work]] = {}

    def __call__(self, sentences: Sequence[Sentence]) -> Float[Tensor, ""]:
        network = self._network
        arrays = labelled_arrays(network, sentences)
        if not (size := bucket_size(arrays)) or not (network.training and torch.is_grad_enabled()):
            return network.eager_loss(sentences)
        device = network.head.crf.transitions.device
        if (state := self._state()) != self._recorded_for:
            self._recorded_for, self._steps, self._record = state, {}, self._new_recorder(device)
            self._trained = {name: each for name, each in self._loss.named_parameters() if each.requires_grad}
        if size in self._steps:
            bucket, replay = self._steps[size]
            bucket.fill(arrays)
        else:
            bucket = Bucket(size, arrays, device)
            bucket.fill(arrays)
            replay = self._record(partial(_loss_and_gradients, self._loss, self._trained, bucket.inputs))
            self._steps[size] = bucket, replay
        return _KnownGradients.apply(replay(), *self._trained.values())

    def _state(self) -> list[object]:
        """Return what a graph has fixed and a callback may change, as by freezing a layer."""
        layers = [*self._network.modules()]
        return [
            *((id(each), each.data_ptr(), each.requires_grad) for each in own_tensors(layers)),
            *((layer.training, vars(layer).get("dropout")) for layer in layers),
        ]


def _loss_and_gradients(module: BucketLoss, trained: dict[str, Any], inputs: Inputs) -> Tensor:
    # New leaves over the same memory: a parameter's own node may belong to a stream that is not captured.
    leaves = {name: weight.detach().requires_grad_() for name, weight in trained.items()}
    loss = torch.func.functional_call(module, leaves, (inputs,))
    gradients = torch.autograd.grad(loss, list(leaves.values()))
    return torch.cat([tensor.flatten() for tensor in (loss.detach(), *gradients)])
