"""A model: its segmenter, its network, and the earlier models whose types it keeps."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nerlift.lexicon.vectors import WordVectors
from nerlift.nn.network import Network
from nerlift.nn.tags import TagSet
from nerlift.tagging import migration
from nerlift.tagging.domains import Router, mean_vector, typical_counts
from nerlift.tagging.history import History
from nerlift.text.entity_types import type_key
from nerlift.text.segmenting.segmenter import Segmenter

FORMAT = 2
# From an exact mean of few word vectors, the words could be worked out.
_DOMAIN_DIGITS = 2


@dataclass
class Model:
    """Everything but `history` goes into a model folder.

    Attributes:
        notes: Plain values for the model card.
        kept: The models that go on tagging types which this network lacks, oldest first.
        router: Tells their kind of text from this network's.
        stored_domain: `domain()` as it was saved.
    """

    network: Network
    segmenter: Segmenter = field(default_factory=Segmenter)
    history: History = field(default_factory=History)
    notes: dict[str, Any] = field(default_factory=dict)
    kept: Sequence["Model"] = ()
    router: Router | None = None
    stored_domain: Sequence[float] | None = None

    @property
    def parts(self) -> list[Model]:
        """Each network as a model of its own, oldest first."""
        return [*self.kept, replace(self, kept=())] if self.kept else [self]

    def domain(self) -> np.ndarray:
        """Return the mean word vector of its training text, which says what kind of text that was."""
        if self.stored_domain is not None:
            return np.array(self.stored_domain)
        return mean_vector(self.network.base, self.history.word_counts or typical_counts(self.network.base))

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

    def without_history(self) -> Model:
        """Return what a model folder holds."""
        *kept, newest = (
            replace(p, history=History(), stored_domain=_rounded(p.domain(), _DOMAIN_DIGITS))
            for p in self.parts
        )
        return replace(newest, kept=kept)

    def respell(self, labels: Iterable[str]) -> None:
        """Spell each type as `labels` does, where the two differ only in case."""
        spellings = {type_key(label): label for label in labels}
        for part in self.parts:
            crf = part.network.head.crf
            respelled = [spellings.get(type_key(label), label) for label in crf.tags.labels]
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
            "parts": [
                {
                    "network": part.network.describe(),
                    "segmenter": part.segmenter.describe(),
                    "notes": part.notes,
                    "mean_vector": part.stored_domain,
                    "router": part.router and [*map(_rounded, part.router.weights)],
                }
                for part in self.parts
            ],
        }

    @classmethod
    def restore(
        cls,
        description: Mapping[str, Any],
        vectors: WordVectors | None,
        histories: Sequence[History],
        weights: Sequence[Mapping[str, Tensor]],
        strict: bool = True,
        **own: Any,
    ) -> "Model":
        """`histories`, which may be empty, and `weights` have an item for each part."""
        if description["vectors"] != (vectors and vectors.fingerprint):
            raise ValueError("its vectors belong to another model")
        described = description["parts"]
        if is_old := description["format"] == 1:
            described = [*map(migration.upgraded, described)]
            histories = [History.restore(part["history"]) for part in described]
        parts: list[Model] = []
        for part, history, state in zip(
            described, histories or [History()] * len(weights), weights, strict=True
        ):
            # The weights drawn here are replaced, and must not move the caller's random state.
            with torch.random.fork_rng(devices=[]):
                network = Network.restore(part["network"], vectors, **own)
            network.load_state_dict(state, strict)
            router = part["router"] and Router(np.array(part["router"]))
            if is_old and parts:
                earlier = [each["history"] for each in described[: len(parts) + 1]]
                router = migration.router_of(parts[0].network.base, earlier)
            segmenter = Segmenter.restore(part["segmenter"])
            parts.append(cls(network, segmenter, history, part["notes"], (), router, part["mean_vector"]))
        return replace(parts[-1], kept=parts[:-1])


def _rounded(values: np.ndarray, digits: int = 7) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in values.tolist()]


def weights_under(prefixes: Iterable[str], state: Mapping[str, Tensor]) -> list[dict[str, Tensor]]:
    """Return the part of a state dict under each prefix."""
    return [
        {name.removeprefix(prefix): tensor for name, tensor in state.items() if name.startswith(prefix)}
        for prefix in prefixes
    ]
