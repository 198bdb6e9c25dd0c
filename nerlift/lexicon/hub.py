"""Models on the Hugging Face hub or in a folder: telling which is meant, and fetching single files."""

import json
import os
import re
from os import PathLike
from pathlib import Path
from typing import Any

from nerlift.errors import NerliftError

CONFIG = "config.json"
_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


def is_hub_id(location: str | PathLike[str]) -> bool:
    """Whatever starts with the name of something in the working folder is a path, mistyped or not."""
    return (
        isinstance(location, str)
        and bool(_HUB_ID.fullmatch(location))
        and not os.path.lexists(location.partition("/")[0])
    )


def model_folder(location: str | PathLike[str]) -> Path:
    """Return the model's folder at `location`, which may also be the folder of the run that made it."""
    folder = Path(location).expanduser()
    for candidate in (folder, folder / "model"):
        if (candidate / CONFIG).exists():
            return candidate
    problem = f"{folder} has no {CONFIG}" if folder.is_dir() else f"There is no folder {folder}"
    raise NerliftError(f"{problem}. Give a hub id or a model's folder, such as OUT/model of `nerlift train`.")


def model_config(location: str | PathLike[str]) -> dict[str, Any]:
    """Return the configuration of a model of nerlift's or of the transformers library's."""
    if not is_hub_id(location):
        path: Path | None = model_folder(location) / CONFIG
    else:
        try:
            path = hub_file(str(location), CONFIG)
        except NerliftError as error:
            raise NerliftError(f"There is no folder {location}. {error}") from None
    if path is None:
        raise NerliftError(f"{location} on the hub has no {CONFIG}. Give the id of a tagger or an encoder.")
    try:
        return {**json.loads(path.read_bytes())}
    except (ValueError, TypeError, RecursionError) as error:
        raise NerliftError(f"The model in {location} is damaged ({error}). Copy or train it again.") from None


def hub_file(repository: str, name: str) -> Path | None:
    """Download a file from the Hugging Face hub. Return `None` if the repository has no such file."""
    import huggingface_hub
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    try:
        return Path(huggingface_hub.hf_hub_download(repository, name))
    except Exception as error:  # the kinds of network error change with the library's HTTP client
        if isinstance(error, EntryNotFoundError) and not isinstance(error, LocalEntryNotFoundError):
            return None
        reason = str(error).strip().partition("\n")[0]
        raise NerliftError(
            f"Cannot get {name} of {repository!r} from the Hugging Face hub: {reason} "
            "Check the name and the connection, or use local files."
        ) from None
