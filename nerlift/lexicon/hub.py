"""Models in the package, in a folder or on the Hugging Face hub, and telling which is meant."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from nerlift.errors import NerliftError

DEFAULT_ENCODER = "FacebookAI/roberta-base"
SHIPPED = "nerlift:"
ACCURATE, FAST, MULTILINGUAL = (SHIPPED + name for name in ("accurate", "fast", "multilingual"))
CONFIG = "config.json"
LOG_IN = "run `hf auth login` or set HF_TOKEN"
_SHIPPED_FOLDER = Path(__file__).parents[1] / "sources"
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
    if isinstance(location, str) and location.startswith(SHIPPED):
        if location not in (names := (ACCURATE, FAST, MULTILINGUAL)):
            raise NerliftError(f"There is no model {location}. nerlift ships {', '.join(names)}.")
        return _SHIPPED_FOLDER / location.removeprefix(SHIPPED)
    folder = Path(location).expanduser()
    for candidate in (folder, folder / "model"):
        if (candidate / CONFIG).exists():
            return candidate
    problem = f"{folder} has no {CONFIG}" if folder.is_dir() else f"There is no folder {folder}"
    raise NerliftError(f"{problem}. Give a hub id or a model's folder, such as OUT/model of `nerlift train`.")


def model_config(location: str | PathLike[str]) -> dict[str, Any]:
    """Return the configuration of a model of nerlift's or of the transformers library's."""
    path = hub_config(str(location)) if is_hub_id(location) else model_folder(location) / CONFIG
    try:
        return {**json.loads(path.read_bytes())}
    except (ValueError, TypeError, RecursionError) as error:
        raise NerliftError(f"The model in {location} is damaged ({error}). Copy or train it again.") from None


def hub_config(repository: str) -> Path:
    from huggingface_hub import hf_hub_download

    with explaining(f"There is no folder {repository}, and it cannot be fetched from the Hugging Face hub"):
        return Path(hf_hub_download(repository, CONFIG))


def hub_file(repository: str, name: str, revision: str | None = None) -> Path | None:
    """Download a file from the Hugging Face hub. Return `None` if the repository has no such file."""
    from huggingface_hub import errors, hf_hub_download

    with explaining(f"Cannot get {name} of {repository!r} from the Hugging Face hub"):
        try:
            return Path(hf_hub_download(repository, name, revision=revision))
        except errors.EntryNotFoundError as error:
            if isinstance(error, errors.LocalEntryNotFoundError):
                raise
            return None


@contextmanager
def explaining(what: str) -> Iterator[None]:
    """Turn the hub client's errors into one line that starts with `what`."""
    from huggingface_hub import errors

    try:
        yield
    except NerliftError:
        raise
    except Exception as error:  # The kinds of network error change with the library's HTTP client.
        status = getattr(getattr(error, "response", None), "status_code", None)
        reason = getattr(error, "server_message", None) or str(error).strip().partition("\n")[0]
        if isinstance(error, errors.RepositoryNotFoundError) and not isinstance(error, errors.GatedRepoError):
            advice = f"no such repository is open to you. Check the name; for a private one, {LOG_IN}"
        elif status in (401, 403):
            advice = f"{reason.rstrip('.')}. For a token with that right, {LOG_IN}"
        elif isinstance(error, errors.LocalEntryNotFoundError):
            advice = "the hub does not answer, and the file is not in the cache. Check the connection"
        elif isinstance(error, errors.EntryNotFoundError):
            advice = "a file of the model is missing. Check the name, or push the model again"
        else:
            advice = f"{reason.rstrip('.')}. Check the name and the connection"
        raise NerliftError(f"{what}: {' '.join(advice.split())}.") from None
