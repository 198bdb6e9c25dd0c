"""What every module logs: its loss, and its scores on dev and test."""

from math import isfinite
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer

from nerlift.errors import NerliftError


class LossLog(Callback):
    """Logs the mean loss now and then, as reading one waits for the GPU and `log` costs a tenth of a step."""

    def __init__(self) -> None:
        self._losses: list[torch.Tensor] = []

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, index: int) -> None:
        if outputs and "loss" in outputs:
            self._losses.append(outputs["loss"].detach())
        every = getattr(trainer, "log_every_n_steps", 0) or 50
        if self._losses and (trainer.global_step % every == 0 or index + 1 == trainer.num_training_batches):
            # Lightning has divided each loss by the batches that it accumulates.
            loss = trainer.strategy.reduce(torch.stack(self._losses).mean()) * trainer.accumulate_grad_batches
            self._losses.clear()
            if not isfinite(loss.item()):
                raise NerliftError(
                    f"The loss is {loss.item()} by step {trainer.global_step}, so training stopped. "
                    f"Lower the learning rate from {module.recipe.lr:g}, or train in 32-bit precision."
                )
            module.log("train/loss", loss, prog_bar=True)


class ScoreLog(Callback):
    """Logs and resets `module.span_f1`."""

    def on_validation_epoch_end(self, trainer: Trainer, module: Any) -> None:
        self._log(module, "dev")

    def on_test_epoch_end(self, trainer: Trainer, module: Any) -> None:
        self._log(module, "test")

    def _log(self, module: Any, part: str) -> None:
        for name, value in module.span_f1.compute().items():
            # Every process has the same value, which a maximum keeps exactly and a mean might not.
            module.log(f"{part}/{name}", value, prog_bar=name == "f1", sync_dist=True, reduce_fx="max")
        module.span_f1.reset()
