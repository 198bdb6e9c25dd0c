"""From settings to a Lightning Trainer."""

from inspect import signature
from math import ceil
from typing import Any

import torch
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import LambdaCallback
from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)

from nerlift.errors import NerliftError
from nerlift.experiments.config.settings import Settings
from nerlift.experiments.config.validation import check_arguments
from nerlift.experiments.loggers.tracking import Tracking
from nerlift.experiments.run.devices import outside_launch, whole_batch
from nerlift.experiments.run.resuming import RunCheckpoints
from nerlift.experiments.run.run_folder import CHECKPOINTS, NeverStarted
from nerlift.garbage import release_memory
from nerlift.nn.precision import mixed_precision
from nerlift.recipe import DEFAULTS_BY_KIND
from nerlift.training.callbacks.patience import DevPatience
from nerlift.training.callbacks.progress import Progress
from nerlift.training.checkpoints import RunCheckpointIO
from nerlift.training.internals import leave_signals_alone
from nerlift.training.modules import TaggerModule
from nerlift.training.schedule import dev_checks
from nerlift.training.trainers import make_trainer

REFUSALS = (MisconfigurationException, ValueError, TypeError)
_NOT_SETTINGS = {"callbacks", "logger", "plugins", "default_root_dir", "enable_checkpointing"}


def check_trainer_settings(settings: Settings) -> None:
    check_arguments("trainer", settings.trainer, signature(Trainer).parameters.keys() - _NOT_SETTINGS)
    epochs = settings.trainer.get("max_epochs")
    if epochs is not None and not (isinstance(epochs, int) and (epochs >= 0 or epochs == -1)):
        raise NerliftError(f"trainer.max_epochs is {epochs}. It must be a whole number, or null.")


def refused(error: Exception) -> NeverStarted:
    return NeverStarted(f"The trainer's settings cannot be used: {' '.join(str(error).split())}")


def trainer_arguments(settings: Settings, sentences: int) -> dict[str, Any]:
    """Return the Trainer's settings, as every fit of the run takes them."""
    arguments = dict(settings.trainer)
    if arguments.get("accelerator") == "auto" and not torch.cuda.is_available():
        arguments["accelerator"] = "cpu"  # Not Apple's GPU, on which packed LSTMs are slow and fragile.
    if arguments.get("precision") == "auto":
        is_wide = DEFAULTS_BY_KIND[str(settings.base)].is_stacked
        arguments["precision"] = mixed_precision(arguments.get("accelerator", "auto")) if is_wide else 32
    if arguments.get("max_epochs") is None:
        by_size = DEFAULTS_BY_KIND[str(settings.base)].default_epochs(sentences)
        arguments["max_epochs"] = (
            -1 if _max_steps(arguments) else max(by_size, arguments.get("min_epochs") or 0)
        )
    return arguments


def _max_steps(arguments: dict[str, Any]) -> int:
    steps = arguments.get("max_steps")
    return steps if isinstance(steps, int) and steps > 0 else 0


def build_trainer(
    settings: Settings, module: TaggerModule, sentences: int, checkpoints: RunCheckpoints, tracking: Tracking
) -> Trainer:
    arguments, base, patience = (
        trainer_arguments(settings, sentences),
        module.network.base,
        settings.optim.patience,
    )
    if arguments.get("check_val_every_n_epoch") == "auto":
        epochs = arguments["max_epochs"]
        if epochs < 0:
            steps_an_epoch = ceil(
                sentences / whole_batch(settings) / arguments.get("accumulate_grad_batches", 1)
            )
            epochs = _max_steps(arguments) // steps_an_epoch
        arguments["check_val_every_n_epoch"], patience = dev_checks(
            epochs, base.defaults.dev_checks, patience
        )
    callbacks: list[Callback] = [checkpoints, *tracking.callbacks()]
    if not checkpoints.keeps_last or (arguments["max_epochs"] < 0 and not _max_steps(arguments)):
        callbacks.insert(0, DevPatience(patience))
    if arguments.get("enable_progress_bar", True):
        callbacks.append(Progress())
    if base.defaults.is_stacked:
        callbacks.append(LambdaCallback(on_train_epoch_end=_release_memory))
    # Under Slurm, Lightning resumes from any hpc_ckpt_* file that it finds in its root folder.
    own = {
        "default_root_dir": checkpoints.out / CHECKPOINTS,
        "callbacks": callbacks,
        "logger": tracking.loggers(),
    }
    try:
        trainer = make_trainer(
            module, arguments | own, [RunCheckpointIO(base.vectors)], _environment(settings)
        )
    except (*REFUSALS, RuntimeError) as error:
        raise refused(error) from None
    leave_signals_alone(trainer)  # `checkpoints` answers them.
    return trainer


def _release_memory(*_: Any) -> None:
    release_memory()


def _environment(settings: Settings) -> ClusterEnvironment | None:
    if (launch := outside_launch(settings.trainer)) is None:
        return None
    return SLURMEnvironment(auto_requeue=False) if launch.launcher == "srun" else TorchElasticEnvironment()
