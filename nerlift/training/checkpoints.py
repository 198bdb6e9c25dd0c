"""Checkpoints that hold only tensors and plain values, and the vector table that goes with them."""

import pickle
import zipfile
import zlib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.plugins import TorchCheckpointIO

from nerlift.errors import NerliftError
from nerlift.lexicon.vectors.tables import MANIFEST_FILE, VECTOR_FILES, WordVectors, load_vectors
from nerlift.nn.network import SLOTS
from nerlift.storage import atomic
from nerlift.tagging.folder import check_format
from nerlift.tagging.history import History
from nerlift.tagging.model import Model, weights_under
from nerlift.training.internals import attached_trainer

KEY = "nerlift"


class RunCheckpointIO(TorchCheckpointIO):
    """Writes a checkpoint whole or not at all. The vectors lie beside it, once."""

    def __init__(self, vectors: WordVectors | None) -> None:
        super().__init__()
        self.vectors = vectors

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        path = Path(path)
        if self.vectors and not (path.parent / MANIFEST_FILE).exists():
            self.vectors.save(path.parent)
        with atomic(path) as draft, draft.open("wb") as file:
            try:
                torch.save(checkpoint, file)
            except RuntimeError as error:  # torch hides a full disk's error behind one of its own.
                raise error.__context__ if isinstance(error.__context__, OSError) else error from None

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return read_checkpoint(path)


def read_checkpoint(path: str | PathLike[str], advice: str = "Use another checkpoint.") -> dict[str, Any]:
    if not Path(path).exists():
        raise NerliftError(f"The checkpoint {path} is missing. {advice}")
    try:
        with Path(path).open("rb") as file:
            if not _is_intact(file):
                raise ValueError
            file.seek(0)
            checkpoint = torch.load(file, map_location="cpu", weights_only=True)
        check_format(checkpoint[KEY]["model"], Path(path))
    except NerliftError:
        raise
    except pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, ValueError:
        raise NerliftError(
            f"{path} is damaged, holds code, or is not a checkpoint of nerlift's. {advice}"
        ) from None
    return checkpoint


def _is_intact(file: IO[bytes] | Path) -> bool:
    """torch writes a checksum for each tensor, but never reads it."""
    try:
        with zipfile.ZipFile(file) as archive:
            return archive.testzip() is None
    except zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError, EOFError, ValueError, OSError:
        return False


def _pack_vectors(vectors: WordVectors) -> dict[str, torch.Tensor]:
    with TemporaryDirectory() as folder:
        vectors.save(folder)
        return {name: torch.from_numpy(np.fromfile(Path(folder, name), np.uint8)) for name in VECTOR_FILES}


def _checkpoint_vectors(checkpoint: dict[str, Any], path: str | PathLike[str]) -> WordVectors | None:
    if not checkpoint[KEY]["model"]["vectors"]:
        return None
    if "vectors" not in checkpoint[KEY]:
        return load_vectors(Path(path).parent)
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name in VECTOR_FILES:
            checkpoint[KEY]["vectors"][name].numpy().tofile(Path(folder, name))
        return load_vectors(folder)


def add_model(checkpoint: dict[str, Any], module: Any) -> None:
    """Put into a checkpoint all that is needed to build the module again."""
    model = module.model
    checkpoint[KEY] = {
        "model": model.describe(),
        "history": [part.history.describe() for part in model.parts],
        "options": dict(module.hparams),
        "mentions": module.mentions,
        "bonus": module.partial_loss.bonus.tolist(),
    }
    vectors = model.network.base.vectors
    if vectors and not isinstance(module.trainer.strategy.checkpoint_io, RunCheckpointIO):
        checkpoint[KEY]["vectors"] = _pack_vectors(vectors)


def restore_bonus(checkpoint: dict[str, Any], module: Any) -> None:
    bonus, stored = module.partial_loss.bonus, checkpoint[KEY].get("bonus", ())
    if len(stored) == len(bonus):
        bonus.copy_(torch.tensor(stored))


def check_resumable(checkpoint: dict[str, Any], module: Any) -> None:
    """Refuse weights that would load without an error, and mean something else."""
    if (trainer := attached_trainer(module)) is None:
        return
    path = Path(trainer.ckpt_path or "")
    # A stock Trainer has read the file by itself.
    if (
        path.is_file()
        and not isinstance(trainer.strategy.checkpoint_io, RunCheckpointIO)
        and not _is_intact(path)
    ):
        raise NerliftError(f"{path} is damaged. Use another checkpoint.")
    if _symbols(checkpoint[KEY]["model"]) != _symbols(module.model.describe()):
        raise NerliftError(
            f"The weights in {path} are for other words or letters than this module has. "
            "Open the file with load_from_checkpoint, or train from the start."
        )


def _symbols(description: Mapping[str, Any]) -> list[Any]:
    base = description["parts"][-1]["network"]["base"]
    return [description["vectors"], base.get("alphabet"), base.get("words")]


def load_module[M: LightningModule](
    module_class: type[M], path: str | PathLike[str], strict: bool, options: Mapping[str, Any]
) -> M:
    checkpoint, own_names = read_checkpoint(path), ("base", *SLOTS)
    stored = checkpoint[KEY]
    kept = (f"kept_networks.{number}." for number in range(len(stored["model"]["parts"]) - 1))
    model = Model.restore(
        stored["model"],
        _checkpoint_vectors(checkpoint, path),
        [*map(History.restore, stored.get("history", ()))],
        weights_under([*kept, "network."], checkpoint["state_dict"]),
        strict,
        **{name: options.get(name) for name in own_names},
    )
    given = {
        name: value
        for name, value in options.items()
        if name not in (*own_names, "weights_only", "hparams_file")
    }
    module = module_class(model, **{**stored["options"], "mentions": stored["mentions"], **given})
    module.on_load_checkpoint(checkpoint)
    module.load_state_dict(checkpoint["state_dict"], strict)
    return module
