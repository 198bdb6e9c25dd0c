"""A model: its network, what it remembers of its training, and the earlier models whose types it keeps."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from torch import nn

from nerlift.corpus.checking import fingerprints
from nerlift.lexicon.vectors import WordVectors
from nerlift.nn.adapters import AdapterChoice
from nerlift.nn.network import Network
from nerlift.nn.tags import TagSet
from nerlift.text.sentence import Sentence

FORMAT = 1
COUNTED_WORDS = 20_000


def word_counts(sentences: Sequence[Sentence]) -> Counter[str]:
    return Counter(token for sentence in sentences for token in sentence.tokens)


@dataclass
class History:
    """What a model remembers of its training.

    Attributes:
        word_counts: The commonest words of its training text, without those seen once.
        trained_on: A hash of each sentence that it or its sources were trained on.
        notes: Plain values for the model card.
        foreign_above: The `foreignness` past which a sentence is the kept models' kind of text.
    """

    word_counts: dict[str, int] = field(default_factory=dict)
    trained_on: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    notes: dict[str, Any] = field(default_factory=dict)
    foreign_above: float = 0.0

    def followed_by(self, train: Sequence[Sentence]) -> "History":
        return History(
            {word: count for word, count in word_counts(train).most_common(COUNTED_WORDS) if count > 1},
            np.union1d(self.trained_on, fingerprints(train)),
            {"Training sentences": len(train)},
        )

    def describe(self) -> dict[str, Any]:
        return {**vars(self), "trained_on": self.trained_on.astype("<u8").tobytes().hex()}

    @classmethod
    def restore(cls, description: Mapping[str, Any]) -> "History":
        return cls(
            **{**description, "trained_on": np.frombuffer(bytes.fromhex(description["trained_on"]), "<u8")}
        )


@dataclass
class Model:
    """`kept` lists, oldest first, the models that go on tagging types which this network lacks."""

    network: Network
    history: History
    kept: Sequence["Model"] = ()

    @property
    def parts(self) -> list["Model"]:
        """Each network with its history, oldest first."""
        return [*self.kept, Model(self.network, self.history)]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(label for part in reversed(self.parts) for label in part.network.labels))

    @property
    def size(self) -> int:
        """The bytes of its weights and vectors."""
        vectors = self.network.base.vectors
        return sum(weight.nbytes for weight in self.networks().parameters()) + (
            vectors.size if vectors else 0
        )

    def respell(self, labels: Iterable[str]) -> None:
        """Spell each type as `labels` does, where the two differ only in case."""
        spellings = {label.casefold(): label for label in labels}
        for part in self.parts:
            crf = part.network.head.crf
            respelled = [spellings.get(label.casefold(), label) for label in crf.tags.labels]
            if len({*respelled}) == len(respelled):
                crf.tags = TagSet(respelled)

    def networks(self) -> nn.ModuleList:
        return nn.ModuleList(part.network for part in reversed(self.parts))

    def describe(self) -> dict[str, Any]:
        """Return all but the weights and vectors, as plain values. Folders and checkpoints both hold it."""
        vectors = self.network.base.vectors
        return {
            "format": FORMAT,
            "written_by": f"nerlift {version('nerlift')}",
            "labels": list(self.labels),
            "base": self.network.base.kind,
            "vectors": vectors and vectors.fingerprint,
            "parts": [{"network": p.network.describe(), "history": p.history.describe()} for p in self.parts],
        }

    @classmethod
    def restore(
        cls, description: Mapping[str, Any], vectors: WordVectors | None, **own: AdapterChoice
    ) -> "Model":
        if description["vectors"] != (vectors and vectors.fingerprint):
            raise ValueError("its vectors belong to another model")
        # The weights drawn here are replaced, and must not move the caller's random state.
        with torch.random.fork_rng(devices=[]):
            *kept, newest = [
                cls(Network.restore(part["network"], vectors, **own), History.restore(part["history"]))
                for part in description["parts"]
            ]
        return cls(newest.network, newest.history, kept)
