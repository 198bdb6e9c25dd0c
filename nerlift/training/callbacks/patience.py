"""Stopping when dev F1 has stopped rising."""

from typing import Any

from pytorch_lightning import Callback, Trainer


class DevPatience(Callback):
    """Unlike `EarlyStopping`, it counts no check before the model has found its first entity."""

    def __init__(self, patience: int) -> None:
        self.patience, self.best, self.waited = patience, 0.0, 0

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if not trainer.sanity_checking:
            f1 = float(trainer.callback_metrics["dev/f1"])
            self.waited = self.waited + 1 if 0 < self.best >= f1 else 0
            self.best = max(self.best, f1)
            trainer.should_stop |= self.waited >= self.patience

    def state_dict(self) -> dict[str, Any]:
        return {"best": self.best, "waited": self.waited}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best, self.waited = state_dict["best"], state_dict["waited"]
