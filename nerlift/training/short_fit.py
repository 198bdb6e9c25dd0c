"""A fit in this process alone, beside a run's main one, and a way to keep it quiet."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from nerlift.training.data import Loaders


def short_fit(
    module: Any, data: Loaders, epochs: int, accelerator: str, *callbacks: Any, **arguments: Any
) -> float | None:
    """Return the dev F1 after the last epoch, if there is a dev set."""
    # The Trainer must come from the same one of Lightning's two packages as the module.
    parent = next(c for c in type(module).__mro__ if c.__name__ == "LightningModule")
    package = parent.__module__.partition(".core.")[0]
    trainer = import_module(package).Trainer(
        accelerator=accelerator,
        devices=1,
        max_epochs=epochs,
        check_val_every_n_epoch=epochs,
        num_sanity_val_steps=0,
        logger=False,
        callbacks=[*callbacks],
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        **arguments,
        plugins=[import_module(f"{package}.plugins.environments").LightningEnvironment()],
    )
    trainer.fit(module, data.train_dataloader(), data.val_dataloader() if data.dev else None)
    return float(trainer.callback_metrics["dev/f1"]) if data.dev else None


@contextmanager
def quietly(logger: str = "nerlift") -> Iterator[None]:
    package = logging.getLogger(logger)
    level = package.level
    package.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        package.setLevel(level)
