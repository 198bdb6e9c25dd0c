"""How long to train, and when to give up."""

from math import ceil, sqrt

from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import EarlyStopping

from nerlift.training.presets import ByBase, preset

DEV_CHECKS = ByBase(20, 4)


def default_epochs(sentences: int, kind: str = "bilstm") -> int:
    """A small corpus needs many passes and a large one few: 200 for 100 sentences, 10 for 14,000.

    A pretrained transformer needs about a tenth of those.
    """
    epochs = ByBase(
        min(max(1100 / sqrt(sentences), 20_000 / sentences, 3), 300), min(max(200 / sqrt(sentences), 2), 40)
    )
    whole = ceil(preset(epochs, kind))
    return whole - whole % _usual_gap(whole, kind)


def _usual_gap(epochs: int, kind: str) -> int:
    return max(1, epochs // preset(DEV_CHECKS, kind))


def epochs_between_checks(epochs: int, kind: str = "bilstm") -> int:
    """Return a divisor of `epochs`, so that the last epoch is checked too."""
    return max(gap for gap in range(1, _usual_gap(epochs, kind) + 1) if epochs % gap == 0)


def patience_in_checks(patience: int, epochs: int, kind: str = "bilstm") -> int:
    """Stretch the patience where `epochs` has no fitting divisor, and so is checked more often than usual."""
    return patience * _usual_gap(epochs, kind) // epochs_between_checks(epochs, kind)


class DevPatience(EarlyStopping):
    """Stops when dev F1 has stopped rising, but never before the model has found its first entity."""

    def __init__(self, patience: int) -> None:
        super().__init__("dev/f1", patience=patience, mode="max", check_on_train_epoch_end=False)

    def _run_early_stopping_check(self, trainer: Trainer) -> None:
        if trainer.callback_metrics["dev/f1"] > 0 or self.best_score > 0:
            super()._run_early_stopping_check(trainer)
