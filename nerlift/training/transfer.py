"""From a source model to the untrained network for a new domain and label set."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from nerlift.errors import NerliftError
from nerlift.lexicon.gazetteer import Gazetteer
from nerlift.lexicon.projection import fit_projection
from nerlift.lexicon.vectors import WordVectors
from nerlift.nn.adapters import AdapterChoice
from nerlift.nn.bases.base import Base, WordBase
from nerlift.nn.bases.words import PretrainedWords
from nerlift.nn.network import OPTIONAL_LAYERS, Network
from nerlift.tagging.history import word_counts
from nerlift.tagging.model import Model
from nerlift.text.sentence import Sentence
from nerlift.training.teaching import Taught

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WordAdapter:
    """How to fit Z, when the target's vectors are not the source's.

    Attributes:
        orthogonal: Keep lengths and angles. Otherwise Z is the paper's least-squares solution.
        confidence: Weigh each pivot by the Dice coefficient of its frequencies.
        top_k: Pivots are the words among this many most frequent in both domains.
        pairs: More pivots, as (target word, source word).
        source_counts: Word frequencies. By default, those that the source model stored.
        target_counts: Word frequencies. By default, those of the training sentences.
    """

    orthogonal: bool = True
    confidence: bool = False
    top_k: int = 5000
    pairs: Sequence[tuple[str, str]] = field(default=(), repr=False)
    source_counts: Mapping[str, int] | None = field(default=None, repr=False)
    target_counts: Mapping[str, int] | None = field(default=None, repr=False)


def starting_part(source: Model, labels: Sequence[str]) -> Model:
    """Of a source that keeps older types, return the part that shares most with `labels`, else the oldest."""
    return max(source.parts, key=lambda part: len({*part.network.labels} & {*labels}))


def labels_of(sentences: Iterable[Sentence]) -> list[str]:
    labellings = (
        spans
        for each in sentences
        for spans in (each.spans, *(each.draws if isinstance(each, Taught) else ()))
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
    projection = fit_projection(
        old.vectors,
        vectors,
        source.history.word_counts if adapter.source_counts is None else adapter.source_counts,
        word_counts(train) if adapter.target_counts is None else adapter.target_counts,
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
    layers, fresh = base.layers(), base.restore(base.describe(), base.vectors).layers()
    for name in names:
        if name not in layers:
            raise NerliftError(f"There is no layer {name!r} to reset. This base has {', '.join(layers)}.")
        for parameter, random in zip(layers[name], fresh[name], strict=True):
            parameter.copy_(random)


def adapted_network(
    source: Network,
    labels: Sequence[str],
    adapters: Mapping[str, AdapterChoice],
    gazetteer: Gazetteer | None,
    tied_tags: bool,
) -> tuple[Network, list[str]]:
    """Return a network that shares the source's base, and the other layers that count as part of that base.

    A source's own adapters and gazetteer stay, so adapting again never grows a model. One that the method
    asks for goes on learning at the full rate, and one that it does not ask for learns as the encoder does.
    """
    asked: dict[str, Any] = {**adapters, "gazetteer": gazetteer}
    kept = {name: layer for name in OPTIONAL_LAYERS if (layer := getattr(source, name)) is not None}
    if kept:
        log.info("The source's own %s will be kept.", " and ".join(name.replace("_", " ") for name in kept))
    if gazetteer and source.gazetteer:
        source.gazetteer.extend(gazetteer)
    return Network(source.base, labels, **{**asked, **kept}, tied=tied_tags), [
        name for name in kept if asked[name] is None
    ]
