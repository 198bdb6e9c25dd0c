"""Calibrating the span scores on each dev check."""

from collections.abc import Mapping
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer

from nerlift.nn.calibration import UNCALIBRATED, fit_calibration


def _is_a_check(trainer: Trainer) -> bool:
    return trainer.state.fn == "fit" and not trainer.sanity_checking


class Calibration(Callback):
    """It reads `judged` from what `validation_step` returns."""

    def on_validation_epoch_start(self, trainer: Trainer, module: Any) -> None:
        self._judged: list[tuple[float, bool]] = []
        if _is_a_check(trainer):
            module.model.network.head.calibrate(UNCALIBRATED)

    def on_validation_batch_end(self, trainer: Trainer, module: Any, outputs: Any, *_: Any) -> None:
        if isinstance(outputs, Mapping):
            self._judged += outputs.get("judged", ())

    def on_validation_epoch_end(self, trainer: Trainer, module: Any) -> None:
        if _is_a_check(trainer):
            shares = [self._judged] * trainer.world_size
            if len(shares) > 1:
                torch.distributed.all_gather_object(shares, self._judged)
            module.model.network.head.calibrate(
                fit_calibration(sorted(pair for share in shares for pair in share))
            )
