"""Weights & Biases for one piece of work: no prompt, no error reports, and its files in one folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import wandb


@contextmanager
def wandb_session(folder: Path) -> Iterator[None]:
    # W&B's helper process takes these only from the environment, as it starts.
    variables = {
        "WANDB_DIR": str(folder),
        "WANDB_CACHE_DIR": str(folder / "wandb" / "cache"),
        "WANDB_DATA_DIR": str(folder / "wandb" / "data"),
        "WANDB_ERROR_REPORTING": "false",
    }
    earlier = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(earlier)
        wandb.teardown()


def has_key() -> bool:
    return wandb.login(prompt=False, verify=False)


def reason(error: Exception) -> str:
    """Return W&B's message as one sentence on one line."""
    return " ".join(str(error).split()).rstrip(".") + "."
