"""Filling the settings that were left open, from the recipe that suits the run's base."""

from contextlib import suppress
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf

from nerlift.errors import NerliftError
from nerlift.experiments.config.settings import DEFAULT_ADAPTER, Settings
from nerlift.lexicon.hub import DEFAULT_ENCODER, model_config
from nerlift.recipe import DEFAULTS_BY_KIND, RECIPES, SETTINGS


def with_defaults(config: DictConfig) -> DictConfig:
    """Return a copy under the schema. What is set wins over `per_base`, and that over the base's recipe."""
    filled = cast(DictConfig, OmegaConf.merge(OmegaConf.structured(Settings), config))
    defaults, method = DEFAULTS_BY_KIND.get(_kind(filled), DEFAULTS_BY_KIND["bilstm"]), filled.method
    if method.recipe not in RECIPES:
        raise NerliftError(f"method.recipe is {method.recipe!r}. Choose from {', '.join(RECIPES)}.")
    filled.base = defaults.name
    if filled.model.get("kind") == "transformer" and not method.from_source:
        filled.model = {
            "encoder": DEFAULT_ENCODER,
            **filled.model,
        }  # So that the run's identity has its revision.
    values = vars(getattr(defaults, method.recipe)) | _per_base(filled, "method") | _per_base(filled, "optim")
    if defaults.name == "transformer" and method.transformer_lr is not None:
        values["lr"] = method.transformer_lr
    for name, about in SETTINGS.items():
        if name.endswith("adapter"):
            if isinstance(adapter := method[name], DictConfig) and adapter.get("kind") == DEFAULT_ADAPTER:
                adapter.kind = values[name]
        elif about.key and OmegaConf.select(filled, about.key) is None:
            OmegaConf.update(filled, about.key, values[name], merge=False)
    return filled


def _per_base(config: DictConfig, section: str) -> dict[str, Any]:
    given = config[section].per_base
    for base, values in given.items():
        known = base in DEFAULTS_BY_KIND and isinstance(values, DictConfig) and {*values} <= SETTINGS.keys()
        if not known:
            raise NerliftError(
                f"{section}.per_base.{base} is {values}. "
                "Write it as `bilstm: {psi: 0.5}` or `transformer: {...}`."
            )
    return dict(given.get(config.base, {}))


def _kind(config: DictConfig) -> str:
    """The base is the source model's if the method starts from one, and otherwise `model`."""
    if not config.method.from_source:
        return config.model.get("kind")
    if not config.source.model:  # The run will choose one of the shipped transformers.
        return "transformer"
    # A model may be yet to come, as in an experiment's plan. The run that opens it says what is wrong.
    with suppress(NerliftError, OSError):
        stored = model_config(config.source.model)
        return "transformer" if "model_type" in stored else str(stored.get("base"))
    return "bilstm"
