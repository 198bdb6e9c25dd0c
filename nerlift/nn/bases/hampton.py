"""Hampton et al.'s base: embeddings of the word, its POS and its chunk, then their LSTM."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from nerlift.lexicon.vectors import WordVectors
from nerlift.nn.bases.base import Front, Inputs, Vectors, WordBase, repeated
from nerlift.nn.bases.coupled_lstm import CoupledBiLSTM
from nerlift.nn.bases.words import Lookup, PretrainedWords
from nerlift.nn.rows import gather
from nerlift.nn.text import Text
from nerlift.text.parts_of_speech import tag_columns
from nerlift.text.schemes import spans_from_tags, split_tag, tags_from_spans
from nerlift.text.sentence import Sentence

_DIGIT = re.compile(r"\d")


class HamptonBase(WordBase):
    """Words are lower-cased with digits as 0, chunks are read as IOBES, and a softmax feeds the CRF.

    The CRF takes the softmax's logarithms, which to it are the same as the scores before the softmax. With
    `probabilities` it takes the probabilities themselves, so that no word can outvote a transition.
    """

    kind = "hampton"
    columns = ("pos", "chunk")

    def __init__(
        self,
        words: PretrainedWords | Lookup,
        symbols: Mapping[str, Sequence[str]],
        units: int = 100,
        tag_dim: int = 25,
        dropout: float = 0.4,
        probabilities: bool = False,
    ) -> None:
        super().__init__(words)
        self.width, self.dropout, self.softmax = 2 * units, dropout, probabilities
        self._sizes = {"units": units, "tag_dim": tag_dim, "dropout": dropout, "probabilities": probabilities}
        self.tags = nn.ModuleDict({name: Lookup(symbols[name], tag_dim) for name in self.columns})
        self.encoder = CoupledBiLSTM(words.width + len(self.columns) * tag_dim, units)

    @classmethod
    def for_corpus(cls, train: Sequence[Sentence], vectors: Vectors | None, **settings: Any) -> Self:
        symbols = {name: repeated(values) for name, values in _symbols(Text.of(train)).items()}
        words = [_plain(token) for sentence in train for token in sentence.tokens]
        return cls(cls.new_words(words, vectors), symbols, **settings)

    @classmethod
    def restore(cls, description: Mapping[str, Any], vectors: WordVectors | None) -> Self:
        return cls(**{**description, "words": cls.restore_words(description["words"], vectors)})

    def describe(self) -> dict[str, Any]:
        symbols = {name: list(table.rows) for name, table in self._tables()}
        return {**self._sizes, "symbols": symbols, "words": self.describe_words()}

    def layers(self) -> dict[str, list[nn.Parameter]]:
        return {name: list(getattr(self, name).parameters()) for name in ("words", "tags", "encoder")}

    def extend(self, layer: str, train: Sequence[Sentence]) -> None:
        if layer == "words" and isinstance(self.words, Lookup):
            self.words.extend(repeated([_plain(token) for sentence in train for token in sentence.tokens]))

    def read(self, text: Text) -> dict[str, np.ndarray]:
        words, index = text.distinct_words()
        symbols = _symbols(text)
        tags = {name: table.read(symbols[name]) for name, table in self._tables()}
        return {"words": self.words.read([*map(_plain, words)]), "index": index, **tags}

    def forward(self, inputs: Inputs, front: Front | None = None) -> Tensor:
        words, index, lengths = self.words(inputs["words"]), inputs["index"], inputs["lengths"]
        words = gather(words, index) if front is None else front(words, lengths, index)
        tags = [table(inputs[name]) for name, table in self._tables()]
        return self.encoder.over_rows(torch.cat([words, *tags], 1), lengths)

    def _tables(self) -> list[tuple[str, Any]]:
        return list(self.tags.items())


def _plain(word: str) -> str:
    return _DIGIT.sub("0", word.lower())


def _symbols(text: Text) -> dict[str, list[str]]:
    columns = [
        given if {*HamptonBase.columns} <= {*given} else {**tag_columns(tuple(tokens)), **given}
        for tokens, given in zip(text.tokens, text.columns or [{}] * len(text.tokens), strict=True)
    ]
    chunks = (
        spans_from_tags([tag if split_tag(tag) else "O" for tag in given["chunk"]]) for given in columns
    )
    iobes = (
        tags_from_spans(spans, len(tokens), "iobes")
        for spans, tokens in zip(chunks, text.tokens, strict=True)
    )
    return {
        "pos": [tag for given in columns for tag in given["pos"]],
        "chunk": list(chain.from_iterable(iobes)),
    }
