"""The model folder: everything that tagging needs, with no pickle and no path that leads outside it."""

import json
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
        name: (tensor.float() if tensor.is_floating_point() else tensor).cpu().contiguous().clone()
        for name, tensor in model.networks().state_dict().items()
    }
    if not all(tensor.isfinite().all() for tensor in state.values()):
        raise NerliftError(
            "The model's weights are not finite, so it was not saved. Lower the learning rate."
        )
    weights = safetensors.torch.save(state)
    description = model.without_history().describe()
    description["checksum"] = _checksum(description, weights)
    if with_history:
        write_history(folder.parent, description["checksum"], [part.history for part in model.parts])
    with atomic(folder) as draft:
        draft.mkdir()
        (draft / WEIGHTS).write_bytes(weights)
        (draft / CONFIG).write_text(json.dumps(description, indent=1) + "\n")
        (draft / CARD).write_text(model_card(model), "utf-8", "backslashreplace")
        if vectors := model.network.base.vectors:
            vectors.save(draft)


def read_model(folder: str | PathLike[str], **own: Any) -> Model:
    folder = model_folder(folder)
    try:
        description = json.loads(_read(folder / CONFIG))
        check_format(description, folder)
        weights = _read(folder / WEIGHTS)
        if (checksum := description.pop("checksum")) != _checksum(description, weights):
            raise ValueError(f"{WEIGHTS} and {CONFIG} do not match their checksum")
        prefixes = (f"{number}." for number in reversed(range(len(description["parts"]))))
        model = Model.restore(
            description,
            load_vectors(folder) if description["vectors"] else None,
            read_history(folder.resolve().parent, checksum),
            weights_under(prefixes, safetensors.torch.load(weights)),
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


def _read(path: Path) -> bytes:
    if path.is_symlink() or not path.is_file():
        raise ValueError(f"{path.name} is missing or is not a regular file")
    return path.read_bytes()


def _checksum(description: Mapping[str, Any], weights: bytes) -> str:
    digest = xxh3_128(json.dumps(description, sort_keys=True).encode())
    digest.update(weights)
    return digest.hexdigest()
