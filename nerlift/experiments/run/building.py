"""From settings to a LightningModule. What a method does follows from its settings, never from its name."""

import logging
from collections.abc import Mapping
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from nerlift.errors import NerliftError
from nerlift.experiments.config.corpora import locate
from nerlift.experiments.config.settings import RANKS, Embeddings, Settings
from nerlift.experiments.config.validation import check_arguments
from nerlift.experiments.launch.processes import uses_gpu
from nerlift.experiments.run.inputs import Corpora, open_vectors, read
from nerlift.lexicon.counts import read_counts
from nerlift.lexicon.gazetteer import Gazetteer
from nerlift.lexicon.pivots import read_pairs
from nerlift.lexicon.vectors import WordVectors
from nerlift.nn.adapters import AdapterChoice
from nerlift.nn.network import SLOTS, base_class
from nerlift.tagging.model import Model
from nerlift.tagging.opening import load_model
from nerlift.tagging.tagger import Tagger
from nerlift.text.segmenting.pieces import training_sentences
from nerlift.training.modules import AdaptedModule, MultModule, SourceModule
from nerlift.training.psi_search import AutoPsi
from nerlift.training.steps import TaggerSteps
from nerlift.training.teaching import teacher_vectors
from nerlift.training.transfer import WordAdapter

log = logging.getLogger(__name__)


def adapter_choices(settings: Settings) -> dict[str, AdapterChoice]:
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


def open_source(settings: Settings) -> Model | None:
    source, method = settings.source, settings.method
    if source.data.train and not method.lam:
        log.info("%s trains on no source data, so source.data.train is ignored.", method.name)
    if source.model and not method.from_source:
        log.info("%s starts from random weights, so source.model is ignored.", method.name)
    if not (source.model and method.from_source):
        return None
    model = load_model(source.model, **adapter_choices(settings))
    if (model.network.base.kind == "transformer") != settings.has_transformer:
        raise NerliftError(
            f"{source.model} could not be read when the defaults were chosen, or has changed since. "
            "Give the same command again."
        )
    return model


def build_module(
    settings: Settings,
    source: Model | None,
    corpora: Corpora,
    gazetteer: Gazetteer | None = None,
    teacher: Tagger | None = None,
) -> TaggerSteps:
    method, optim, train = settings.method, settings.optim, corpora.train
    options: dict[str, Any] = {
        **adapter_choices(settings),
        "gazetteer": gazetteer,
        "psi": _auto_psi(settings, corpora) if method.psi == "auto" else method.psi,
        "tuned_layers": method.tuned_layers,
        "depth_decay": method.depth_decay,
        "tied_tags": method.tied_tags,
        "averaging": method.averaging,
        "mention_replacement": method.mention_replacement,
        "recasing": method.recasing,
        "optimiser": optim.name,
        "lr": optim.lr,
        "decay": optim.decay,
        "warmup": optim.warmup,
        "clip": optim.clip,
    }
    base_settings = dict(settings.model)
    kind = base_settings.pop("kind")
    check_arguments("model", base_settings, base_class(kind).setting_names())
    if method.lam:
        source_train = training_sentences(read(settings.source.data.train, "source.data.train"))
        options.update(lam=method.lam, source_train=source_train)
    vectors = _vectors(settings.embeddings, None if source or kind == "transformer" else teacher)
    if source is None:
        module = MultModule if method.lam else SourceModule
        return module.from_corpus(train, vectors, base=kind, base_settings=base_settings, **options)
    if isinstance(vectors, int):
        if source.network.base.vectors:
            raise NerliftError("The source model needs its pretrained vectors. Leave out embeddings=none.")
        vectors = None
    return (MultModule if method.lam else AdaptedModule).from_source(
        source,
        train,
        vectors=vectors,
        word_adapter=_word_adapter(settings),
        head_start=method.head_start,
        reset=method.reset,
        keep_labels=method.keep_labels,
        **options,
    )


def _vectors(embeddings: Embeddings, teacher: Tagger | None) -> WordVectors | int | None:
    if teacher and not embeddings.path:
        is_transformer = teacher.model.network.base.kind == "transformer"
        if embeddings.kind == "auto" or (embeddings.kind == "subword" and is_transformer):
            return teacher_vectors(teacher, embeddings.dim)
    return open_vectors(embeddings)


def _auto_psi(settings: Settings, corpora: Corpora) -> AutoPsi:
    on_gpu = uses_gpu(settings.trainer)
    epochs = max(settings.trainer.get("max_epochs") or 0, 0)
    return AutoPsi(corpora.dev, settings.data.batch_size, epochs, "cuda" if on_gpu else "cpu")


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
