"""From a source model to the untrained network for a new domain and label set."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from nerlift.errors import NerliftError
from nerlift.lexicon.gazetteer import Gazetteer
from nerlift.lexicon.projection import fit_projection
from nerlift.lexicon.vectors import WordVectors
from nerlift.nn.bases.base import Base, WordBase
from nerlift.nn.bases.kinds import restore_base
from nerlift.nn.bases.transformer.bert import BertBase
from nerlift.nn.bases.words import PretrainedWords
from nerlift.nn.network import OPTIONAL_LAYERS, SLOTS, Network
from nerlift.recipe import Recipe, WordAdapter
from nerlift.tagging.history import word_counts
from nerlift.tagging.model import Model
from nerlift.text.sentence import Sentence
from nerlift.training.sentences.teaching import TeacherLabelled

log = logging.getLogger(__name__)


def starting_part(source: Model, labels: Sequence[str]) -> Model:
    """Of a source that keeps older types, return the part that shares most with `labels`, else the oldest."""
    return max(source.parts, key=lambda part: len({*part.network.labels} & {*labels}))


def labels_of(sentences: Iterable[Sentence]) -> list[str]:
    labellings = (
        spans
        for each in sentences
        for spans in (each.spans, *(each.draws if isinstance(each, TeacherLabelled) else ()))
    )
    labels = sorted({span.label for spans in labellings for span in spans})
    if not labels:
        raise NerliftError(
            "The training sentences hold no entity. Label some, or check which column was read."
        )
    return labels


def swap_vectors(
    source: Model, vectors: WordVectors, adapter: WordAdapter | None, train: Sequence[Sentence]
) -> None:
    """Make the source read other vectors, through Z if there is a word adapter."""
    base = source.network.base
    if not isinstance(base, WordBase) or not isinstance(base.words, PretrainedWords):
        raise NerliftError(
            "The source model has no pretrained word vectors to replace. Leave embeddings unset."
        )
    old = base.words
    if vectors.fingerprint == old.vectors.fingerprint:
        return
    if adapter is None:
        if vectors.dim != old.width:
            raise NerliftError(
                f"The source reads {old.width} dimensions, and {vectors.name} has {vectors.dim}. "
                "Use a method with a word adapter (lift, lin_lu), or vectors of the same width."
            )
        base.words = PretrainedWords(vectors)
        return
    counts = word_counts(train) if adapter.target_counts is None else adapter.target_counts
    projection = fit_projection(
        old.vectors,
        vectors,
        (source.history.word_counts or counts) if adapter.source_counts is None else adapter.source_counts,
        counts,
        adapter.pairs,
        adapter.top_k,
        adapter.confidence,
        adapter.orthogonal,
    )
    base.words = PretrainedWords(vectors, old.width)
    base.words.projection = old(torch.from_numpy(projection)).contiguous()


@torch.no_grad()
def reset_layers(base: Base, names: Sequence[str]) -> None:
    """Give the named layers random weights again."""
    if not names:
        return
    layers, fresh = base.layers(), _fresh(base).layers()
    for name in names:
        if name not in layers:
            raise NerliftError(f"There is no layer {name!r} to reset. This base has {', '.join(layers)}.")
        for parameter, random in zip(layers[name], fresh[name], strict=True):
            parameter.copy_(random)


def _fresh(base: Base) -> Base:
    if isinstance(base, BertBase):
        return BertBase(**base.describe())
    return restore_base(base.kind, base.describe(), base.vectors)


def adapted_network(
    source: Network,
    labels: Sequence[str],
    recipe: Recipe,
    gazetteer: Gazetteer | None,
) -> tuple[Network, list[str]]:
    """Return a network that shares the source's base, and the other layers that count as part of that base.

    A source's own adapters and gazetteer stay, so adapting again never grows a model. One that the method
    asks for goes on learning at the full rate, and one that it does not ask for learns as the encoder does.
    """
    asked: dict[str, Any] = {**{slot: getattr(recipe, slot) for slot in SLOTS}, "gazetteer": gazetteer}
    kept = {name: layer for name in OPTIONAL_LAYERS if (layer := getattr(source, name)) is not None}
    if kept:
        log.info("The source's own %s will be kept.", " and ".join(name.replace("_", " ") for name in kept))
    if gazetteer and source.gazetteer:
        source.gazetteer.extend(gazetteer)
    return Network(source.base, labels, **{**asked, **kept}, tied=recipe.tied_tags), [
        name for name in kept if asked[name] is None
    ]
