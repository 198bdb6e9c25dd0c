"""Settings that would have no effect on a run, given its other settings."""

import logging
from collections.abc import Iterable, Iterator

from nerlift.errors import NerliftError
from nerlift.experiments.config.settings import Settings, Typed

log = logging.getLogger(__name__)


def refuse_unused(typed: Typed, unused: Iterable[tuple[str, str]]) -> None:
    """Take keys, each with a reason. A sweep's key may be meant for its other jobs, so there it warns."""
    for key, reason in unused:
        for given in (each for each in typed.keys if f"{each}.".startswith(f"{key}.")):
            if not typed.in_sweep:
                raise NerliftError(f"{given} would have no effect: {reason}. Leave it out.")
            log.warning("%s has no effect on this job: %s.", given, reason)


def unused(settings: Settings) -> Iterator[tuple[str, str]]:
    method, data, gazetteer = settings.method, settings.data, settings.gazetteer
    yield "base", "it follows from source.model or model"
    if settings.base != "transformer":
        for name in ("tuned_layers", "depth_decay", "transformer_lr"):
            yield f"method.{name}", "the base is not a transformer"
    elif isinstance(method.psi, dict):
        for name in ("tuned_layers", "depth_decay"):
            yield f"method.{name}", "method.psi gives each layer's own factor"
    if method.transformer_lr not in (None, settings.optim.lr):
        yield "method.transformer_lr", "optim.lr is set"
    if settings.trainer.get("gradient_clip_val") is not None:
        yield "optim.clip", "trainer.gradient_clip_val is set"
    if method.final_fit is True and (data.dev or settings.adds_sentences or data.fraction < 1):
        yield "method.final_fit", "a run with a dev file, a teacher, terms or data.fraction has no final fit"
    if data.unlabelled and not (settings.adds_sentences or (gazetteer.path and "contexts" in gazetteer.uses)):
        yield "data.unlabelled", "only a teacher, data.terms and a gazetteer's contexts read raw text"
    if not data.train:
        for name in ("sentences", "fraction", "partial"):
            yield f"data.{name}", "it is about data.train, and there is none"
    if not data.unlabelled:
        yield "data.unlabelled_column", "there is no data.unlabelled"
    if not gazetteer.path:
        yield "gazetteer.use", "there is no gazetteer.path"
    if not (gazetteer.path and {"rows", "contexts"} & {*gazetteer.uses}):
        yield "gazetteer.types", "only a gazetteer's rows and contexts have types"
    has_other_vectors = (
        settings.embeddings != type(settings.embeddings)() and settings.embeddings.kind != "none"
    )
    if not (method.from_source and method.word_adapter.enabled and has_other_vectors):
        for name in vars(method.word_adapter):
            if name != "enabled" or method.word_adapter.enabled:
                yield (
                    f"method.word_adapter.{name}",
                    "Z is fitted only when it is enabled, for other embeddings than the source's",
                )
    if settings.logger.kind != "wandb":
        for name in vars(settings.logger).keys() - {"kind"}:
            yield f"logger.{name}", "it needs logger=wandb"
