"""Checkpoints that hold only tensors and plain values, and the vector table that goes with them."""

import io
import pickle
import zipfile
import zlib
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, Self

import numpy as np
import torch
from pytorch_lightning.plugins import TorchCheckpointIO

from nerlift.errors import NerliftError
from nerlift.lexicon.vectors.tables import MANIFEST_FILE, VECTOR_FILES, WordVectors, load_vectors
from nerlift.nn.adapters import AdapterChoice
from nerlift.storage import atomic
from nerlift.tagging.folder import check_format
from nerlift.tagging.history import History
from nerlift.tagging.model import Model, weights_under
from nerlift.training.hooks import ModuleHooks
from nerlift.training.mentions import Mentions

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
        # torch.save reports a full disk as an opaque RuntimeError.
        torch.save(checkpoint, content := io.BytesIO())
        with atomic(path) as draft:
            draft.write_bytes(content.getbuffer())

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return read_checkpoint(path)


def read_checkpoint(path: str | PathLike[str], advice: str = "Use another checkpoint.") -> dict[str, Any]:
    try:
        content = io.BytesIO(
            Path(path).read_bytes()
        )  # From a file, torch takes damage for a fault of the disk.
    except FileNotFoundError:
        raise NerliftError(f"The checkpoint {path} is missing. {advice}") from None
    try:
        if not _is_intact(content):
            raise ValueError
        content.seek(0)
        checkpoint = torch.load(content, map_location="cpu", weights_only=True)
        check_format(checkpoint[KEY]["model"], Path(path))
    except NerliftError:
        raise
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, ValueError):
        raise NerliftError(
            f"{path} is damaged, holds code, or is not a checkpoint of nerlift's. {advice}"
        ) from None
    return checkpoint


def _is_intact(file: IO[bytes] | Path) -> bool:
    """torch writes a checksum for each tensor, but never reads it."""
    try:
        with zipfile.ZipFile(file) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError, EOFError, ValueError, OSError):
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


class Checkpointing(ModuleHooks):
    """Puts into a module's checkpoints all that is needed to build it again."""

    mentions: Mentions

    @property
    def model(self) -> Model:
        raise NotImplementedError

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[KEY] = {
            "model": self.model.describe(),
            "history": [part.history.describe() for part in self.model.parts],
            "options": dict(self.hparams),
            "mentions": self.mentions,
        }
        vectors = self.model.network.base.vectors
        if vectors and not isinstance(self.trainer.strategy.checkpoint_io, RunCheckpointIO):
            checkpoint[KEY]["vectors"] = _pack_vectors(vectors)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if (trainer := self._trainer) is None:
            return
        path = Path(trainer.ckpt_path or "")
        # A stock Trainer has read the file by itself.
        if (
            path.is_file()
            and not isinstance(trainer.strategy.checkpoint_io, RunCheckpointIO)
            and not _is_intact(path)
        ):
            raise NerliftError(f"{path} is damaged. Use another checkpoint.")
        stored, own = (
            checkpoint[KEY]["model"]["parts"][-1]["network"]["base"],
            self.model.network.base.describe(),
        )
        if any(stored.get(symbols) != own.get(symbols) for symbols in ("alphabet", "words")):
            raise NerliftError(
                f"The weights in {path} are for other words or letters than this module has. "
                "Open the file with load_from_checkpoint, or train from the start."
            )

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: str | PathLike[str],
        map_location: str | torch.device | None = None,
        *,
        strict: bool = True,
        sentence_adapter: AdapterChoice = None,
        output_adapter: AdapterChoice = None,
        **options: Any,
    ) -> Self:
        """Rebuild the module from the checkpoint alone, running no code from it. `options` override its own.

        An adapter of your own needs its class, or an instance, under the name of its slot.
        """
        checkpoint = read_checkpoint(checkpoint_path)
        stored, vectors = checkpoint[KEY], _checkpoint_vectors(checkpoint, checkpoint_path)
        kept = (f"kept_networks.{number}." for number in range(len(stored["model"]["parts"]) - 1))
        model = Model.restore(
            stored["model"],
            vectors,
            [*map(History.restore, stored.get("history", ()))],
            weights_under([*kept, "network."], checkpoint["state_dict"]),
            strict,
            sentence_adapter=sentence_adapter,
            output_adapter=output_adapter,
        )
        for lightning_option in ("weights_only", "hparams_file"):
            options.pop(lightning_option, None)
        module = cls(model, **{**stored["options"], "mentions": stored["mentions"], **options})
        module.on_load_checkpoint(checkpoint)
        module.load_state_dict(checkpoint["state_dict"], strict)
        return module.to(map_location or "cpu")
