"""What every base encoder offers: the part of a network that a source model hands on."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn

from nerlift.lexicon.vectors import WordVectors, subword_vectors
from nerlift.nn.bases.words import Lookup, PretrainedWords
from nerlift.nn.kernels.plain import send
from nerlift.nn.text import Text
from nerlift.recipe import DEFAULTS_BY_KIND, BaseDefaults
from nerlift.text.sentence import Sentence

log = logging.getLogger(__name__)

type Inputs = dict[str, Any]
"""A batch as tensors. `lengths` counts each sentence's tokens, and stays on the CPU."""

type Front = Callable[[Tensor, Tensor, Tensor | None], Tensor]
"""What stands before the encoder: from `(rows, lengths, index)` to a new vector for each of `rows[index]`."""

type Vectors = WordVectors | int
"""Pretrained vectors, or the width of vectors to learn from the corpus."""


class Base(nn.Module):
    """From text to a state for each token.

    Attributes:
        input_width: The width of the vectors that a sentence adapter transforms, or 0 if it has none.
        width: The width of the states.
        dropout: The rate that a head applies to them.
        softmax: Whether a head feeds its CRF probabilities.
        mixes_lengths: Whether it trains best on batches that are not sorted by length.
    """

    kind: ClassVar[str]
    mixes_lengths: ClassVar[bool] = False
    softmax: bool = False
    input_width: int
    width: int
    dropout: float

    @property
    def defaults(self) -> BaseDefaults:
        """Its default recipes and schedule."""
        return DEFAULTS_BY_KIND[self.kind]

    @classmethod
    def restore(cls, description: Mapping[str, Any], vectors: WordVectors | None) -> Self:
        """Return a base that the weights of the one described will fit."""
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        """Return what `restore` needs, as plain JSON values."""
        raise NotImplementedError

    @property
    def vectors(self) -> WordVectors | None:
        return None

    @property
    def has_own_vocabulary(self) -> bool:
        """Whether it holds words of its training text, as it must to learn vectors for them."""
        return False

    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        """Return a vector for each word, out of context."""
        return np.zeros((len(words), 0), np.float32)

    def ranked_words(self) -> list[str]:
        """Return the words of a pretrained vocabulary, roughly the commonest first."""
        return []

    def layers(self) -> dict[str, list[nn.Parameter]]:
        """Return every parameter, under the names that psi uses."""
        raise NotImplementedError

    def extend(self, layer: str, train: Sequence[Sentence]) -> None:
        """Let a layer that will be trained know the symbols of new text, changing no result."""

    def prepare_for_new_head(self) -> None:
        """Drop what served only the source's own head."""

    def report_fit(self, counts: Mapping[str, int]) -> None:
        """Log how well the pretrained vocabulary covers these words."""
        if vectors := self.vectors:
            log.info("Vectors: %s", vectors.coverage(counts))
            vectors.warn_if_unfit(counts)

    def read(self, text: Text) -> Mapping[str, Any]:
        """Return the arrays that become `forward`'s inputs."""
        raise NotImplementedError

    def forward(self, inputs: Inputs, front: Front | None = None) -> Float[Tensor, "token width"]:
        raise NotImplementedError

    @property
    def frozen_depth(self) -> int:
        """How many of its lowest layers are frozen, if `lower` can run those alone and `upper` the rest."""
        return 0

    def lower(self, inputs: Inputs, depth: int) -> Float[Tensor, "piece width"]:
        raise NotImplementedError

    def upper(self, rows: Tensor, inputs: Inputs, depth: int) -> Float[Tensor, "token width"]:
        raise NotImplementedError


class WordBase(Base):
    """A base that starts from a vector for each word."""

    def __init__(self, words: PretrainedWords | Lookup) -> None:
        super().__init__()
        self.words, self.input_width = words, words.width

    @property
    def vectors(self) -> WordVectors | None:
        return self.words.vectors if isinstance(self.words, PretrainedWords) else None

    @property
    def has_own_vocabulary(self) -> bool:
        return isinstance(self.words, Lookup)

    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        found = self.words.read(words)
        return (
            self.words.table.detach()[found].float().cpu().numpy()
            if isinstance(self.words, Lookup)
            else found
        )

    @staticmethod
    def new_words(tokens: Sequence[str], vectors: Vectors | None) -> PretrainedWords | Lookup:
        if isinstance(vectors, int):
            return Lookup(repeated(tokens), vectors)
        return PretrainedWords(vectors or subword_vectors())

    @staticmethod
    def restore_words(
        description: Mapping[str, Any], vectors: WordVectors | None
    ) -> PretrainedWords | Lookup:
        if vectors is None:
            return Lookup(description["vocabulary"], description["width"])
        return PretrainedWords(vectors, description["projected_to"])

    def describe_words(self) -> dict[str, Any]:
        if isinstance(self.words, Lookup):
            return {"width": self.words.width, "vocabulary": list(self.words.rows)}
        return {"projected_to": None if self.words.projection is None else self.words.width}


def repeated(symbols: Sequence[str]) -> list[str]:
    """Return the symbols seen twice or more. The others train the row for unknown ones."""
    return sorted(symbol for symbol, count in Counter(symbols).items() if count > 1)


def to_inputs(arrays: Mapping[str, Any], device: torch.device) -> Inputs:
    inputs = dict(arrays)
    for name, array in arrays.items():
        if isinstance(array, np.ndarray):
            tensor = torch.from_numpy(array)
            # Lengths steer loops on the host, which would have to wait for the device to read them.
            inputs[name] = (
                tensor if device.type == "cpu" or name.endswith("lengths") else send(tensor, device)
            )
    return inputs
