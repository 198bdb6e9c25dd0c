"""Training progress on standard error, and a line for each dev check."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer

from nerlift.progress import showing_progress

log = logging.getLogger(__name__)


class Progress(Callback):
    def __init__(self) -> None:
        self._shown = ExitStack()
        self._reach: Callable[[float], None] | None = None

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._started, steps = time.monotonic(), trainer.estimated_stepping_batches
        if trainer.is_global_zero and 0 < steps < float("inf"):
            self._reach = self._shown.enter_context(showing_progress("Training", steps, trainer.global_step))

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if self._reach:
            self._reach(trainer.global_step)

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.is_global_zero and not trainer.sanity_checking:
            metrics = trainer.callback_metrics
            log.info(
                "Epoch %3d%s: loss %7.3f, dev F1 %5.2f, %.0f s",
                trainer.current_epoch + 1,
                f" of {trainer.max_epochs}" if (trainer.max_epochs or 0) > 0 else "",
                metrics.get("train/loss", float("nan")),
                100 * metrics["dev/f1"],
                time.monotonic() - self._started,
            )

    def on_train_end(self, *_: Any) -> None:
        self._shown.close()
        self._reach = None

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()
