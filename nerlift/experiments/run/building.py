"""From settings to a LightningModule. What a method does follows from its settings, never from its name."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from nerlift.errors import NerliftError
from nerlift.experiments.config.corpora import locate
from nerlift.experiments.config.settings import RANKS, Embeddings, Settings, Typed
from nerlift.experiments.config.unused import refuse_unused
from nerlift.experiments.config.validation import check_arguments
from nerlift.experiments.run.devices import whole_batch
from nerlift.experiments.run.inputs import Corpora, open_vectors, read
from nerlift.experiments.run.trainers import trainer_arguments
from nerlift.lexicon.counts import read_counts
from nerlift.lexicon.gazetteer import Gazetteer
from nerlift.lexicon.pivots import read_pairs
from nerlift.lexicon.vectors import WordVectors
from nerlift.nn.adapters import AdapterChoice, describe_adapter
from nerlift.nn.bases.kinds import base_settings
from nerlift.nn.network import SLOTS
from nerlift.recipe import WordAdapter
from nerlift.tagging.model import Model
from nerlift.tagging.opening import load_model
from nerlift.tagging.tagger import Tagger
from nerlift.text.segmenting.pieces import training_sentences
from nerlift.training.adapting.psi_search import AutoPsi
from nerlift.training.modules import AdaptedModule, MultModule, SourceModule, TaggerModule
from nerlift.training.sentences.teaching import teacher_vectors

log = logging.getLogger(__name__)


def adapter_choices(settings: Settings) -> dict[str, Any]:
    return {slot: _adapter_choice(getattr(settings.method, slot), slot) for slot in SLOTS}


def _adapter_choice(value: Any, slot: str) -> AdapterChoice:
    if not isinstance(value, Mapping):
        return None if value in ("none", False) else value
    if "_target_" not in value:
        return None if value == {"kind": None} else value
    try:
        return instantiate({key: value[key] for key in value if key != "kind"}, _partial_=True)
    except InstantiationException:
        raise NerliftError(
            f"method.{slot} names {value['_target_']}, which cannot be imported. Add it to PYTHONPATH."
        ) from None


def open_source(settings: Settings, typed: Typed) -> Model | None:
    source, method = settings.source, settings.method
    if source.data.train and not method.lam:
        log.info("%s trains on no source data, so source.data.train is ignored.", method.name)
    if source.model and not method.from_source:
        log.info("%s starts from random weights, so source.model is ignored.", method.name)
    if not (source.model and method.from_source):
        return None
    model = load_model(source.model, **adapter_choices(settings))
    if model.network.base.defaults.name != settings.base:
        raise NerliftError(
            f"{source.model} could not be read when the defaults were chosen, or has changed since. "
            "Give the same command again."
        )
    _apply_model_settings(settings.model, model, typed.in_sweep)
    refuse_unused(typed, _unused_beside(model, settings))
    return model


def _apply_model_settings(given: Mapping[str, Any], source: Model, in_sweep: bool) -> None:
    """A source's dropout can be changed. Its kind and its sizes cannot."""
    base = source.network.base
    own = {**base.describe(), "kind": "transformer" if base.defaults.is_stacked else base.kind}
    for name, value in given.items():
        if name.endswith("dropout") and name in own:
            for part in source.parts:
                setattr(part.network.base, name, float(value))
        elif own.get(name) != value and (name, value) != ("kind", "bilstm"):
            reason = f"the source's is {own[name]}" if name in own else "the source has no such setting"
            refuse_unused(Typed((key := f"model.{name}",), in_sweep), [(key, reason)])


def _unused_beside(source: Model, settings: Settings) -> Iterator[tuple[str, str]]:
    for slot, choice in adapter_choices(settings).items():
        own = describe_adapter(getattr(source.network, slot))
        asked = {"kind": choice} if isinstance(choice, str) else choice
        if own and isinstance(asked, Mapping) and not asked.items() <= own.items():
            yield f"method.{slot}", f"the source's own {own['kind']} adapter is kept"
    if settings.embeddings.kind == "none" and settings.embeddings.dim != source.network.base.input_width:
        yield "embeddings.dim", "the source's own table of vectors is kept"
    if not source.labels and settings.method.head_start:
        yield "method.head_start", "the source is a bare encoder"


def build_module(
    settings: Settings,
    source: Model | None,
    corpora: Corpora,
    gazetteer: Gazetteer | None = None,
    teacher: Tagger | None = None,
) -> TaggerModule:
    method, train = settings.method, corpora.train
    psi = _auto_psi(settings, corpora) if method.psi == "auto" else method.psi
    changes: dict[str, Any] = {**adapter_choices(settings), "psi": psi}
    options: dict[str, Any] = {"recipe": replace(settings.recipe(), **changes), "gazetteer": gazetteer}
    sizes = dict(settings.model)
    kind = sizes.pop("kind")
    if method.lam:
        options["source_train"] = training_sentences(read(settings.source.data.train, "source.data.train"))
    vectors = _vectors(settings.embeddings, None if source or kind == "transformer" else teacher)
    if source is None:
        check_arguments("model", sizes, base_settings(kind))
        module = MultModule if method.lam else SourceModule
        return module.from_corpus(train, vectors, base=kind, base_settings=sizes, **options)
    if isinstance(vectors, int):
        if source.network.base.vectors:
            raise NerliftError("The source model needs its pretrained vectors. Leave out embeddings=none.")
        vectors = None
    return (MultModule if method.lam else AdaptedModule).from_source(
        source,
        train,
        vectors=vectors,
        word_adapter=_word_adapter(settings),
        **options,
    )


def _vectors(embeddings: Embeddings, teacher: Tagger | None) -> WordVectors | int | None:
    if teacher and not embeddings.path:
        is_transformer = teacher.model.network.base.defaults.is_stacked
        if embeddings.kind == "auto" or (embeddings.kind == "subword" and is_transformer):
            return teacher_vectors(teacher, embeddings.dim)
    return open_vectors(embeddings)


def _auto_psi(settings: Settings, corpora: Corpora) -> AutoPsi:
    return AutoPsi(
        corpora.dev, whole_batch(settings), trainer=trainer_arguments(settings, len(corpora.train))
    )


def _word_adapter(settings: Settings) -> WordAdapter | None:
    chosen = settings.method.word_adapter
    if not chosen.enabled:
        return None
    pairs = read_pairs(locate(chosen.pairs, "method.word_adapter.pairs")) if chosen.pairs else ()
    counts = [_counts(getattr(chosen, name), name) for name in ("source_counts", "target_counts")]
    return WordAdapter(chosen.orthogonal, chosen.confidence, chosen.top_k, pairs, *counts)


def _counts(location: str | None, name: str) -> Mapping[str, int] | None:
    if location is None:
        return None
    return {} if location == RANKS else read_counts(locate(location, f"method.word_adapter.{name}"))
