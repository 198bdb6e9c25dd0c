"""From a composed config to settings that are known to make sense, before any work starts."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from difflib import get_close_matches
from functools import reduce
from operator import getitem
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException

from nerlift.errors import NerliftError
from nerlift.experiments.config.defaults import with_defaults
from nerlift.experiments.config.settings import Settings
from nerlift.recipe import SETTINGS, SettingError

EMBEDDINGS = ("auto", "subword", "glove", "file", "spacy", "none")


def validated(config: DictConfig) -> Settings:
    try:
        settings = cast(Settings, OmegaConf.to_object(with_defaults(config)))
        settings.recipe()
    except SettingError as error:
        raise SettingError(str(SETTINGS[error.name].key), error.value, error.wanted) from None
    except OmegaConfBaseException as error:
        raise explained(error) from None
    for problem in _problems(settings):
        raise NerliftError(problem)
    return settings


def explained(error: OmegaConfBaseException) -> NerliftError:
    if isinstance(error, ConfigKeyError | ConfigAttributeError):
        return unknown_setting(str(error.full_key or error.key))
    reason = str(error).splitlines()[0].rstrip(".")
    return NerliftError(f"{error.full_key or 'A setting'} cannot be used: {reason}.")


def unknown_setting(key: str, known: Iterable[str] | None = None) -> NerliftError:
    close = get_close_matches(key, [*(known or _keys(asdict(Settings())))], n=1)
    advice = f"Did you mean {close[0]}?" if close else "`--cfg job` lists them."
    return NerliftError(f"There is no setting {key}. {advice}")


def check_arguments(section: str, given: Iterable[str], known: Iterable[str]) -> None:
    """Refuse a key of an open section that the class which receives it does not take."""
    known = list(known)
    for key in given:
        if key not in known:
            raise unknown_setting(f"{section}.{key}", [f"{section}.{name}" for name in known])


def _keys(section: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in section.items():
        yield prefix + key
        if isinstance(value, Mapping):
            yield from _keys(value, f"{prefix}{key}.")


def _problems(settings: Settings) -> Iterator[str]:
    data, method, embeddings = settings.data, settings.method, settings.embeddings
    for key, value in method.fixed.items():
        if getattr(method, key, None) != value:
            yield (
                f"method.{key} is {value} in {method.name} by definition, so it cannot be "
                f"{getattr(method, key, None)}. Leave it out, or choose another method."
            )
    if settings.teacher and not data.unlabelled:
        yield "A teacher needs raw text to label. Give data.unlabelled=FILE."
    if data.terms and not (data.train or data.unlabelled):
        yield "data.terms needs text in which to find the terms. Give data.unlabelled=FILE."
    if data.terms and data.partial:
        yield "data.terms checks the list against complete labels. Leave it out, or leave out data.partial."
    if data.terms and settings.teacher:
        yield "Give data.terms when you train the teacher, and not here."
    if not (data.train or settings.adds_sentences):
        yield "There is no training data. Give data.train=FILE, or a named corpus such as data=sample_news."
    if (data.folds or 0) > 1 and (data.dev or settings.adds_sentences or data.fraction < 1):
        yield "data.folds needs a run with no dev file, teacher, terms or data.fraction. Leave one out."
    if data.partial and (data.folds or 0) > 1:
        yield "data.folds needs complete labels to score against. Leave it out, or leave out data.partial."
    if data.partial and settings.teacher:
        yield "A teacher's labels are complete. Give data.partial when you train the teacher, and not here."
    if (
        (data.partial or data.terms)
        and settings.gazetteer.path
        and {"rows", "contexts"} & {*settings.gazetteer.uses}
    ):
        yield "With data.partial or data.terms, a gazetteer can only give features. Leave out gazetteer.use."
    if method.lam and not settings.source.data.train:
        yield f"{method.name} also trains on the source's data (lam). Give source.data.train=FILE."
    if not method.from_source and (
        method.head_start or method.reset or method.keep_labels or method.psi == "auto"
    ):
        yield f"head_start, reset, keep_labels and psi=auto need a source model, and {method.name} has none."
    if embeddings.kind not in EMBEDDINGS:
        yield f"embeddings.kind is {embeddings.kind!r}. Choose from {', '.join(EMBEDDINGS)}."
    if settings.gazetteer.path == "":
        yield "gazetteer=folder needs its lists. Give gazetteer.path=FOLDER."
    if embeddings.kind == "file" and not embeddings.path:
        yield "embeddings=file needs the file. Give embeddings.path=FILE."
    if embeddings.kind == "none" and embeddings.path:
        yield "embeddings=none reads no embeddings.path. Leave out one of the two."
    ranges = {
        "data.sentences": (data.sentences is None or data.sentences >= 1, "1 or more"),
        "data.folds": (data.folds is None or 1 <= data.folds <= 100, "from 1 to 100"),
        "data.fraction": (0 < data.fraction <= 1, "above 0, up to 1"),
        "embeddings.dim": (embeddings.dim >= 1, "1 or more"),
        "method.word_adapter.top_k": (method.word_adapter.top_k >= 1, "1 or more"),
        "seed": (0 <= settings.seed < 2**32, "from 0 to 4294967295"),
    }
    for key, value in settings.model.items():
        if key.endswith("dropout"):
            ranges[f"model.{key}"] = isinstance(value, int | float) and 0 <= value < 1, "from 0 to below 1"
        elif key.endswith(("units", "dim")):
            ranges[f"model.{key}"] = isinstance(value, int) and value >= 1, "a whole number, 1 or more"
    for key, (is_valid, wanted) in ranges.items():
        if not is_valid:
            value = reduce(getitem, key.split("."), asdict(settings))
            yield f"{key} is {value}. It must be {wanted}."
