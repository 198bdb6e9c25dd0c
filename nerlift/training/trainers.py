"""The one way to make a Trainer: for a run's main fit, and for the fits beside it."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from pytorch_lightning import Trainer

from nerlift.training.data import NerDataModule

_QUIET = {"num_sanity_val_steps": 0, "enable_model_summary": False}
_LIGHTNING_ADVICE = (
    r".*(does not have many workers|smaller than the logging interval|LeafSpec|have no `val_dataloader`"
    r"|in eval mode|GPU available but not used|dataloader is not resumable)"
)


def make_trainer(
    module: Any, arguments: Mapping[str, Any], plugins: Sequence[Any] = (), environment: Any = None
) -> Trainer:
    """Return a Trainer from the same one of Lightning's two packages as the module.

    Args:
        environment: By default this process alone, though Lightning would count any in a Slurm allocation.
    """
    parent = next(each for each in type(module).__mro__ if each.__name__ == "LightningModule")
    package = parent.__module__.partition(".core.")[0]
    environment = environment or import_module(f"{package}.plugins.environments").LightningEnvironment()
    return import_module(package).Trainer(
        **{**_QUIET, **arguments, "enable_progress_bar": False}, plugins=[*plugins, environment]
    )


def side_fit(module: Any, data: NerDataModule, arguments: Mapping[str, Any], *callbacks: Any) -> float | None:
    """Train with the main fit's Trainer `arguments`, but on one device, and write nothing.

    Return the dev F1 at the end, if there is a dev set.
    """
    devices = arguments.get("devices", 1)
    alone = {
        "devices": devices[:1] if isinstance(devices, list) else 1,
        "num_nodes": 1,
        "strategy": "auto",
        "val_check_interval": None,
        "check_val_every_n_epoch": 1,
        "logger": False,
        "enable_checkpointing": False,
        "callbacks": [*callbacks],
    }
    trainer = make_trainer(module, {**arguments, **alone})
    with without_advice():
        trainer.fit(module, data.train_dataloader(module))
        scores = trainer.validate(module, data.val_dataloader(), verbose=False) if data.dev else []
    return float(scores[0]["dev/f1"]) if scores else None


@contextmanager
def without_advice() -> Iterator[None]:
    """Hide those of Lightning's warnings that do not apply to nerlift's modules and loaders."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", _LIGHTNING_ADVICE)
        yield


@contextmanager
def quietly(logger: str = "nerlift") -> Iterator[None]:
    package = logging.getLogger(logger)
    level = package.level
    package.setLevel(logging.ERROR)
    try:
        yield
    finally:
        package.setLevel(level)
