"""`${by_base:BILSTM,TRANSFORMER}`: a setting whose default depends on the kind of base that the run has."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from omegaconf import DictConfig, OmegaConf

from nerlift.errors import NerliftError
from nerlift.lexicon.hub import is_hub_id, model_config


def register_presets() -> None:
    OmegaConf.register_new_resolver("by_base", _by_base, replace=True)


def _by_base(bilstm: Any, transformer: Any, *, _root_: DictConfig) -> Any:
    return transformer if _has_transformer(_root_) else bilstm


def _has_transformer(config: DictConfig) -> bool:
    """The base is the source model's if the method starts from one, and otherwise `model`."""
    if not (config.method.from_source and config.source.model):
        return config.model.kind == "transformer"
    location = config.source.model
    return (_is_remote_transformer if is_hub_id(location) else _is_transformer)(location)


def _is_transformer(location: str) -> bool:
    # A model may be yet to come, as in an experiment's plan. The run that opens it says what is wrong.
    with suppress(NerliftError, OSError):
        stored = model_config(location)
        return "model_type" in stored or stored.get("base") == "transformer"
    return False


_is_remote_transformer = lru_cache(_is_transformer)
