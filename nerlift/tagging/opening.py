"""A model from wherever users keep one: a folder or the hub, in nerlift's format or transformers'."""

from os import PathLike
from typing import Any

from nerlift.lexicon.hub import is_hub_id, model_config, model_folder
from nerlift.nn.bases.transformer.pretrained import open_pretrained
from nerlift.nn.network import Network
from nerlift.tagging.folder import read_model
from nerlift.tagging.model import Model
from nerlift.tagging.sharing import fetch_model


def load_model(location: str | PathLike[str], **own: Any) -> Model:
    """`own` supplies users' modules, by slot. A bare encoder gives a model with no types."""
    is_remote = is_hub_id(location)
    if is_remote and (folder := fetch_model(str(location))):
        return read_model(folder, **own)
    if not is_remote and "model_type" not in model_config(location):
        return read_model(location, **own)
    base, head = open_pretrained(str(location if is_remote else model_folder(location).absolute()))
    return Model(Network(base, head).eval())
