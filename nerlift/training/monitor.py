"""How training is going, logged with each dev check."""

import time
from collections.abc import Mapping, Sequence
from math import hypot
from typing import Any, cast

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from nerlift.training.data import Batch
from nerlift.training.modules import TaggerModule


class Monitor(Callback):
    """Logs these beside `dev/f1`, with the latest `train/loss`:

    - `seconds`: the time in training so far, with dev checks and the attempts before a resume.
    - `train/tokens_per_second`: since the last check, over all processes.
    - `lr/GROUP`: each parameter group's learning rate.
    - `drift/LAYER`: a base layer's distance from its starting weights, as a share of their length.
    """

    def __init__(self) -> None:
        self._earlier_seconds = 0.0
        self._started: float | None = None

    def setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        # Lightning restores a checkpoint only after this hook, so a resumed run sees the same weights here.
        if stage == "fit":
            layers = cast(TaggerModule, module).base_layers().values()
            self._origin = {p: p.detach().cpu().clone() for layer in layers for p in layer if p.requires_grad}

    def on_train_start(self, *_: Any) -> None:
        self._started = time.monotonic()
        self.on_validation_end()

    def on_train_batch_end(
        self, _: Trainer, __: LightningModule, outputs: Any, batch: Batch, *___: Any
    ) -> None:
        self._tokens += sum(map(len, batch.sentences))
        self._last_step = time.monotonic()

    def on_validation_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self._started is None:
            return
        values = {"seconds": self._seconds()}
        if self._tokens:
            rate = self._tokens / (self._last_step - self._last_check)
            values["train/tokens_per_second"] = trainer.world_size * rate
        if "train/loss" in trainer.callback_metrics:
            values["train/loss"] = float(trainer.callback_metrics["train/loss"])
        for number, group in enumerate(trainer.optimizers[0].param_groups):
            values[f"lr/{group.get('name', number)}"] = group["lr"]
        for name, layer in _with_parents(cast(TaggerModule, module).base_layers()).items():
            values[f"drift/{name}"] = _drift([(p, self._origin[p]) for p in layer if p in self._origin])
        module.log_dict(values, sync_dist=True)

    def on_validation_end(self, *_: Any) -> None:
        self._tokens, self._last_check = 0, time.monotonic()

    def on_train_end(self, *_: Any) -> None:
        self._earlier_seconds, self._started = self._seconds(), None

    def state_dict(self) -> dict[str, Any]:
        return {"seconds": self._seconds()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._earlier_seconds = state_dict["seconds"]

    def _seconds(self) -> float:
        return self._earlier_seconds + (0 if self._started is None else time.monotonic() - self._started)


def _with_parents(layers: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    """Add `encoder` for all of `encoder.0`, `encoder.1` and so on."""
    found: dict[str, list[Any]] = {}
    for name, layer in layers.items():
        for key in dict.fromkeys([name.partition(".")[0], name] if layer else ()):
            found.setdefault(key, []).extend(layer)
    return found


def _drift(pairs: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> float:
    distance = hypot(*(float(torch.dist(now.detach().cpu(), then)) for now, then in pairs))
    return distance / (hypot(*(float(then.norm()) for _, then in pairs)) or 1)
