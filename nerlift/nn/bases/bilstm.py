"""Lin & Lu's base model: word vectors and spellings, joined, then a BiLSTM."""

from collections.abc import Mapping, Sequence
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import torch
from torch import Tensor, nn

from nerlift.lexicon.vectors import WordVectors
from nerlift.nn import kernels
from nerlift.nn.bases.base import Front, Inputs, Vectors, WordBase, repeated
from nerlift.nn.bases.symbols import words_and_letters
from nerlift.nn.bases.words import Lookup, PretrainedWords, Speller
from nerlift.nn.layers import BiLSTM
from nerlift.nn.rows import gather
from nerlift.nn.text import Text
from nerlift.text.sentence import Sentence


class BiLSTMBase(WordBase):
    """`units` and `char_units` count one direction. `word_dropout` is the share of vectors set to zero."""

    kind = "bilstm"

    def __init__(
        self,
        words: PretrainedWords | Lookup,
        alphabet: str,
        units: int = 100,
        char_dim: int = 50,
        char_units: int = 50,
        dropout: float = 0.35,
        word_dropout: float = 0.05,
        grouped_letters: bool = True,
    ) -> None:
        super().__init__(words)
        self.width, self.dropout, self.word_dropout = 2 * units, dropout, word_dropout
        self._sizes = {
            "units": units,
            "char_dim": char_dim,
            "char_units": char_units,
            "grouped_letters": grouped_letters,
        }
        self.chars = Speller(alphabet, char_dim, char_units)
        if grouped_letters:
            self.chars.group_letters()
        self.encoder = BiLSTM(words.width + 2 * char_units, units)

    @classmethod
    def for_corpus(cls, train: Sequence[Sentence], vectors: Vectors | None, **settings: Any) -> Self:
        tokens = _tokens(train)
        return cls(cls.new_words(tokens, vectors), _alphabet(tokens), **settings)

    @classmethod
    def restore(cls, description: Mapping[str, Any], vectors: WordVectors | None) -> Self:
        return cls(**{**description, "words": cls.restore_words(description["words"], vectors)})

    def describe(self) -> dict[str, Any]:
        rates = {"dropout": self.dropout, "word_dropout": self.word_dropout}
        return {**self._sizes, **rates, "alphabet": self.chars.alphabet, "words": self.describe_words()}

    def layers(self) -> dict[str, list[nn.Parameter]]:
        return {name: list(getattr(self, name).parameters()) for name in ("chars", "words", "encoder")}

    def extend(self, layer: str, train: Sequence[Sentence]) -> None:
        if layer == "chars":
            self.chars.extend(_alphabet(_tokens(train)))
        elif layer == "words" and isinstance(self.words, Lookup):
            self.words.extend(repeated(_tokens(train)))

    def read(self, text: Text) -> dict[str, np.ndarray]:
        return words_and_letters(text, self.words.read, self.chars.reader)

    def forward(self, inputs: Inputs, front: Front | None = None) -> Tensor:
        lengths = inputs["lengths"]
        index: Tensor | None = inputs["index"]
        words, spellings = self.words(inputs["words"]), self.chars(inputs["letters"], inputs["word_lengths"])
        noisy = self.training and self.encoder.input.requires_grad
        if not noisy and front is None:
            return self.encoder.over_parts([words, spellings], lengths, index)
        spellings = gather(spellings, index)
        if noisy:
            words, index = gather(words, index), None
            words = words * (torch.rand(len(words), 1, device=words.device) >= self.word_dropout)
        parts = [words if front is None else front(words, lengths, index), spellings]
        return self.encoder.over_parts(
            [kernels.dropout(part, self.dropout * noisy) for part in parts], lengths
        )


def _tokens(sentences: Sequence[Sentence]) -> list[str]:
    return [normalize("NFC", token) for sentence in sentences for token in sentence.tokens]


def _alphabet(tokens: Sequence[str]) -> str:
    return "".join(repeated("".join(tokens)))
