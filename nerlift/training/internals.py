"""What nerlift needs of the private parts of Lightning and torch. pyproject.toml bounds their versions."""

from collections.abc import Sequence
from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from torch import Tensor, nn


def lerp_all(starts: Sequence[Tensor], ends: Sequence[Tensor], weight: float) -> None:
    """`lerp_` on each pair, in one launch."""
    torch._foreach_lerp_([*starts], [*ends], weight)


def has_hooks(layer: nn.Module) -> bool:
    return bool(layer._forward_hooks or layer._forward_pre_hooks or layer._backward_hooks)


def own_tensors(layers: Sequence[nn.Module]) -> list[Tensor]:
    """The layers' parameters and buffers, without the walks that `parameters()` and `buffers()` make."""
    tables: list[Any] = [table for layer in layers for table in (layer._parameters, layer._buffers)]
    return [tensor for table in tables for tensor in table.values() if tensor is not None]


def detects_anomalies(trainer: Any) -> bool:
    return bool(trainer._detect_anomaly)


def attached_trainer(module: LightningModule) -> Trainer | None:
    return module._trainer


def leave_signals_alone(trainer: Trainer) -> None:
    """Lightning's answer to SIGTERM exits with 0, and can hang DDP."""
    trainer._signal_connector.register_signal_handlers = lambda: None  # type: ignore[method-assign]


def steps_already_taken(trainer: Trainer) -> int:
    """Return how many of this epoch's steps a resumed fit took before it stopped."""
    return trainer.fit_loop.batch_idx + 1 if trainer.fit_loop.restarting else 0


def close_the_finished_epoch(trainer: Trainer) -> None:
    """Under `max_steps`, a fit that resumes at an epoch's end would count that epoch twice."""
    loop = trainer.fit_loop
    if loop.restarted_on_epoch_end:
        loop.epoch_progress.increment_completed()
        for part in (loop, loop.epoch_loop, loop.epoch_loop.val_loop):
            part.on_iteration_done()
