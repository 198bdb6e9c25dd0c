"""Model folders on the Hugging Face hub: fetching one, and uploading one."""

import logging
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

from nerlift.errors import NerliftError
from nerlift.formats.decoding import read_text
from nerlift.lexicon.hub import CONFIG, LOG_IN, explaining, hub_config, model_config, model_folder
from nerlift.lexicon.vectors.tables import VECTOR_FILES
from nerlift.storage import cache_folder
from nerlift.tagging.card import FORMAT_1_DISCLOSURE, card_for_hub, disclosure, model_card
from nerlift.tagging.folder import CARD, WEIGHTS, check_format, read_model, save_model
from nerlift.tagging.model import FORMAT

log = logging.getLogger(__name__)


def fetch_model(repository: str) -> Path | None:
    """Return a folder with the repository's newest model, or `None` if that is not one of nerlift's."""
    from huggingface_hub import hf_hub_download

    # The hub's cache names a folder after its commit, and offline it remembers the last that it saw.
    snapshot = hub_config(repository).parent
    description = model_config(snapshot)
    if "checksum" not in description or "format" not in description:
        return None
    check_format(description, Path(repository))
    # That cache is made of symbolic links, which a model folder may not hold.
    folder = cache_folder() / "hub" / repository.replace("/", "--") / snapshot.name
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        for name in _files(bool(description.get("vectors"))):
            with explaining(f"Cannot get {name} of {repository} from the Hugging Face hub"):
                hf_hub_download(repository, name, revision=snapshot.name, local_dir=folder)
    return folder


def push_model(location: str | PathLike[str], repository: str, public: bool = False, **own: Any) -> str:
    """Upload a model's own files and its card in one commit, and return the repository's address."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token

    folder = model_folder(location)
    if "format" not in (description := model_config(folder)):
        raise NerliftError(f"{folder} is not a model of nerlift's. Give one that `train` or `adapt` wrote.")
    model = read_model(folder, **own)
    has_card = (folder / CARD).is_file() and not (folder / CARD).is_symlink()
    card = read_text(folder / CARD) if has_card else model_card(model)
    card = card.replace(FORMAT_1_DISCLOSURE, disclosure(model))
    names = _files(model.network.base.vectors is not None)
    if not get_token():
        raise NerliftError(f"Pushing needs a Hugging Face token that can write: {LOG_IN}.")
    api = HfApi()
    with TemporaryDirectory() as scratch, explaining(f"Cannot push to {repository}"):
        if description["format"] < FORMAT:  # It holds words of its training text.
            save_model(model, folder := Path(scratch, "model"))
        address = api.create_repo(repository, private=not public, exist_ok=True)
        info = api.model_info(address.repo_id)
        present = {file.rfilename for file in info.siblings or ()}
        _check_destination(address.repo_id, present, bool(info.private), public)
        log.info(
            "Uploading to the %s %s. %s",
            "public" if public else "private",
            address.repo_id,
            disclosure(model),
        )
        api.create_commit(
            address.repo_id,
            [
                *(CommitOperationAdd(name, folder / name) for name in names),
                CommitOperationAdd(CARD, card_for_hub(card, address.repo_id).encode(errors="replace")),
                *(CommitOperationDelete(name) for name in present & {*VECTOR_FILES} - {*names}),
            ],
            commit_message="Upload a nerlift model",
            parent_commit=info.sha,
        )
    return str(address)


def _files(has_vectors: bool) -> tuple[str, ...]:
    return CONFIG, WEIGHTS, *(VECTOR_FILES if has_vectors else ())


def _check_destination(repository: str, present: set[str], is_private: bool, public: bool) -> None:
    if not is_private and not public:
        raise NerliftError(f"{repository} exists and is public. Give --public, or choose another name.")
    if is_private and public:
        raise NerliftError(
            f"{repository} exists and is private, and making it public would show its history too. "
            "Change that in its settings on the hub, or leave out --public."
        )
    if CONFIG in present and WEIGHTS not in present:
        raise NerliftError(f"{repository} holds a model that is not nerlift's. Choose another name.")
