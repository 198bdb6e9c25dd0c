"""A run's two checkpoints: the best on dev, and the last, from which it goes on as if it had not stopped."""

import logging
import signal
import time
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from xxhash import xxh32_intdigest

from nerlift.errors import NerliftError
from nerlift.experiments.run.run_folder import BEST, LAST
from nerlift.experiments.run.signals import HeldSignals
from nerlift.training.internals import close_the_finished_epoch

log = logging.getLogger(__name__)

SECONDS_BETWEEN_SAVES = 60
_DUE = 0.5  # Below any signal's number, so that the greatest wish among the processes is the most urgent.


class RunCheckpoints(Checkpoint):
    """Saves after each dev check, once a minute, and when a signal asks the run to stop.

    It seeds each step from its place in the run, so there is no random state to save.
    """

    def __init__(self, out: Path, seed: int) -> None:
        self.out, self.seed, self.signals = out, seed, HeldSignals()
        self.best_f1: float | None = None
        # For a dev set with unmarked mentions, whose F1 falls as more of those are found.
        self.keeps_last = False
        self.has_started = self._has_ended = self._was_checked = False
        self._started = self._saved = time.monotonic()

    @property
    def seconds(self) -> float:
        """The time since this was made, and that of the run before it was resumed."""
        return time.monotonic() - self._started

    def state_dict(self) -> dict[str, Any]:
        return {"best_f1": self.best_f1, "has_ended": self._has_ended, "seconds": self.seconds}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.best_f1, self._has_ended = state["best_f1"], state["has_ended"]
        self._started -= state["seconds"]

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.should_stop = self._has_ended  # Lightning forgets that it had stopped early.
        is_resumed = trainer.ckpt_path is not None
        if trainer.strategy.broadcast(is_resumed) != is_resumed:
            raise NerliftError(f"Not every node sees {self.out / LAST}. Put out= on a shared file system.")

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.has_started = True
        self.signals.hold()
        close_the_finished_epoch(trainer)

    def on_train_batch_start(self, trainer: Trainer, module: LightningModule, batch: Any, index: int) -> None:
        seed = xxh32_intdigest(repr((self.seed, trainer.current_epoch, index, trainer.global_rank)).encode())
        if module.device.type == "cpu":
            torch.default_generator.manual_seed(seed)  # A hundredth of the time of seeding every device.
        else:
            torch.manual_seed(seed)

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, index: int
    ) -> None:
        # A checkpoint holds no accumulated gradient, and Lightning resumes after a check that is still due.
        batches = trainer.num_training_batches
        is_check_due = trainer.val_check_batch != batches or index + 1 == batches
        if not is_check_due and (index + 1) % trainer.accumulate_grad_batches == 0:
            self._save_if_wanted(trainer)

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.sanity_checking:
            return
        self._was_checked, f1 = True, float(trainer.callback_metrics["dev/f1"])
        # Of equals, the later has learnt more.
        if self.keeps_last or self.best_f1 is None or f1 >= self.best_f1:
            self.best_f1 = f1
            trainer.save_checkpoint(self.out / BEST, weights_only=True)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._save_if_wanted(trainer, self._was_checked)
        self._was_checked = False

    def _save_if_wanted(self, trainer: Trainer, is_due: bool = False) -> None:
        wish = self.signals.received or _DUE * (
            is_due or time.monotonic() - self._saved > SECONDS_BETWEEN_SAVES
        )
        if trainer.world_size > 1:
            own = torch.tensor(float(wish), device=trainer.strategy.root_device)
            wish = float(trainer.strategy.reduce(own, reduce_op="max"))
        if not wish:
            return
        self._has_ended = trainer.should_stop
        for logger in trainer.loggers:
            logger.save()
        trainer.save_checkpoint(self.out / LAST, weights_only=False)
        self._saved = time.monotonic()
        if number := int(wish):
            log.warning(
                "Saved at step %s after %s. To go on, give the same command with resume=true.",
                trainer.global_step,
                signal.Signals(number).name,
            )
            self.signals.pass_on(number)
