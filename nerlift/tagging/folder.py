"""The model folder: everything that tagging needs, with no pickle and no path that leads outside it."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors.torch
from xxhash import xxh3_128

from nerlift.errors import NerliftError
from nerlift.lexicon.hub import CONFIG, model_folder
from nerlift.lexicon.vectors import load_vectors
from nerlift.storage import atomic
from nerlift.tagging.card import model_card
from nerlift.tagging.history import read_history, write_history
from nerlift.tagging.model import FORMAT, Model, weights_under

WEIGHTS, CARD = "weights.safetensors", "README.md"


def check_format(description: Mapping[str, Any], path: Path) -> None:
    if description["format"] not in range(1, FORMAT + 1):
        raise NerliftError(
            f"{path} has format {description['format']!r}, and this nerlift reads up to {FORMAT}. Upgrade it."
        )


def save_model(model: Model, folder: str | PathLike[str], with_history: bool = False) -> None:
    """Write the folder whole or not at all. Nothing that exists is replaced.

    A run saves `with_history`, which goes beside the folder.
    """
    folder = Path(folder).expanduser().absolute()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise NerliftError(
            f"{folder} already exists. Save the model under another name, or delete that first."
        )
    state = {
        name: (tensor.float() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in model.networks().state_dict().items()
    }
    # safetensors refuses tensors that share their memory, and a transformer is too large to copy for nothing.
    users = Counter(tensor.untyped_storage().data_ptr() for tensor in state.values())
    state = {name: t.clone() if users[t.untyped_storage().data_ptr()] > 1 else t for name, t in state.items()}
    if not all(tensor.sum().isfinite() for tensor in state.values()):
        raise NerliftError(
            "The model's weights are not finite, so it was not saved. Lower the learning rate."
        )
    description = model.without_history().describe()
    with atomic(folder) as draft:
        draft.mkdir()
        _write_weights(state, draft / WEIGHTS)
        description["checksum"] = _checksum(description, draft / WEIGHTS)
        if with_history:
            write_history(folder.parent, description["checksum"], [part.history for part in model.parts])
        (draft / CONFIG).write_text(json.dumps(description, indent=1) + "\n")
        # safetensors makes its file private, which would keep a service's account from reading the model.
        (draft / WEIGHTS).chmod((draft / CONFIG).stat().st_mode)
        (draft / CARD).write_text(model_card(model), "utf-8", "backslashreplace")
        if vectors := model.network.base.vectors:
            vectors.save(draft)


def _write_weights(state: dict[str, Any], path: Path) -> None:
    try:
        safetensors.torch.save_file(state, path)
    except safetensors.SafetensorError as error:
        raise OSError(str(error)) from None


def read_model(folder: str | PathLike[str], **own: Any) -> Model:
    folder = model_folder(folder)
    try:
        description = json.loads(_regular(folder / CONFIG).read_bytes())
        check_format(description, folder)
        weights = _regular(folder / WEIGHTS)
        if (checksum := description.pop("checksum")) != _checksum(description, weights):
            raise ValueError(f"{WEIGHTS} and {CONFIG} do not match their checksum")
        prefixes = (f"{number}." for number in reversed(range(len(description["parts"]))))
        model = Model.restore(
            description,
            load_vectors(folder) if description["vectors"] else None,
            read_history(folder.resolve().parent, checksum),
            weights_under(prefixes, safetensors.torch.load_file(weights)),
            strict=True,
            **own,
        )
    except NerliftError:
        raise
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
        safetensors.SafetensorError,
    ) as error:
        reason = " ".join(str(error).split())
        raise NerliftError(f"The model in {folder} is damaged ({reason}). Copy or train it again.") from None
    model.networks().eval()
    return model


def _regular(path: Path) -> Path:
    if path.is_symlink() or not path.is_file():
        raise ValueError(f"{path.name} is missing or is not a regular file")
    return path


def _checksum(description: Mapping[str, Any], weights: Path) -> str:
    digest = xxh3_128(json.dumps(description, sort_keys=True).encode())
    with weights.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest()
