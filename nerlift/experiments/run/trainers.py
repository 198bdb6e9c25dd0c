"""From settings to a Lightning Trainer."""

from inspect import signature
from typing import Any

import torch
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)

from nerlift.errors import NerliftError
from nerlift.experiments.config.settings import Settings
from nerlift.experiments.config.validation import check_arguments
from nerlift.experiments.launch.processes import outside_launch
from nerlift.experiments.loggers.tracking import Tracking
from nerlift.experiments.run.resuming import RunCheckpoints
from nerlift.experiments.run.run_folder import CHECKPOINTS, NeverStarted
from nerlift.nn.bases.base import Base
from nerlift.training.checkpoints import RunCheckpointIO
from nerlift.training.progress import Progress
from nerlift.training.schedule import DevPatience, default_epochs, epochs_between_checks, patience_in_checks

REFUSALS = (MisconfigurationException, ValueError, TypeError)
_NOT_SETTINGS = {"callbacks", "logger", "plugins", "default_root_dir", "enable_checkpointing"}


def check_trainer_settings(settings: Settings) -> None:
    check_arguments("trainer", settings.trainer, signature(Trainer).parameters.keys() - _NOT_SETTINGS)
    epochs = settings.trainer.get("max_epochs")
    if epochs is not None and not (isinstance(epochs, int) and (epochs >= 0 or epochs == -1)):
        raise NerliftError(f"trainer.max_epochs is {epochs}. It must be a whole number, or null.")


def refused(error: Exception) -> NeverStarted:
    return NeverStarted(f"The trainer's settings cannot be used: {' '.join(str(error).split())}")


def build_trainer(
    settings: Settings,
    checkpoints: RunCheckpoints,
    sentences: int,
    base: Base,
    tracking: Tracking,
) -> Trainer:
    arguments: dict[str, Any] = {"num_sanity_val_steps": 0, "enable_model_summary": False, **settings.trainer}
    if arguments.get("accelerator") == "auto" and not torch.cuda.is_available():
        arguments["accelerator"] = "cpu"  # Not Apple's GPU, on which packed LSTMs are slow and fragile.
    if arguments.get("max_epochs") is None:
        arguments["max_epochs"] = default_epochs(sentences, base.kind)
    patience = settings.optim.patience
    if arguments.get("check_val_every_n_epoch") == "auto":
        patience = patience_in_checks(patience, int(arguments["max_epochs"]), base.kind)
        arguments["check_val_every_n_epoch"] = epochs_between_checks(int(arguments["max_epochs"]), base.kind)
    callbacks: list[Callback] = [DevPatience(patience), checkpoints, *tracking.callbacks()]
    if arguments.pop("enable_progress_bar", True):
        callbacks.append(Progress())
    try:
        trainer = Trainer(
            **arguments,
            enable_progress_bar=False,
            # Under Slurm, Lightning resumes from any hpc_ckpt_* file that it finds here.
            default_root_dir=checkpoints.out / CHECKPOINTS,
            callbacks=callbacks,
            logger=tracking.loggers(),
            plugins=[RunCheckpointIO(base.vectors), _environment(settings)],
        )
    except (*REFUSALS, RuntimeError) as error:
        raise refused(error) from None
    # Lightning's answer to SIGTERM exits with 0, and can hang DDP. `checkpoints` has its own.
    trainer._signal_connector.register_signal_handlers = lambda: None  # type: ignore[method-assign]
    return trainer


def _environment(settings: Settings) -> ClusterEnvironment:
    """Lightning would take any process inside a Slurm allocation for one of a DDP run's."""
    if (launch := outside_launch(settings.trainer)) is None:
        return LightningEnvironment()
    return SLURMEnvironment(auto_requeue=False) if launch.launcher == "srun" else TorchElasticEnvironment()
