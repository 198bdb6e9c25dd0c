"""Vectors for words: pretrained, learned from the corpus, or spelled from characters."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from nerlift.lexicon.vectors import WordVectors
from nerlift.nn import kernels
from nerlift.nn.bases.symbols import Alphabet, numbered, rows_of
from nerlift.nn.layers import BiLSTM


class PretrainedWords(nn.Module):
    """Frozen vectors, then Lin & Lu's word adaptation layer Z if `width` is given."""

    projection: Tensor | None

    def __init__(self, vectors: WordVectors, width: int | None = None) -> None:
        super().__init__()
        self.vectors, self.width = vectors, width or vectors.dim
        self.register_buffer("projection", None if width is None else torch.eye(vectors.dim, width))

    def read(self, words: Sequence[str]) -> np.ndarray:
        return self.vectors.lookup(words)

    def forward(self, vectors: Tensor) -> Tensor:
        if self.projection is None:
            return vectors
        return kernels.linear([vectors], self.projection, self.projection.new_zeros(self.width))


class Lookup(nn.Module):
    """A learned row for each known symbol. Row 0 serves all others."""

    def __init__(self, symbols: Iterable[str], width: int) -> None:
        super().__init__()
        self.width = width
        self.rows = numbered(symbols)
        self.table = nn.Parameter(torch.randn(len(self.rows) + 1, width) / 2)
        self.table.data[0] = 0

    def extend(self, symbols: Iterable[str], sort: bool = True) -> None:
        """Add rows that start as the unknown row, so that no result changes until they are trained."""
        known, symbols = self.rows, [*dict.fromkeys([*self.rows, *symbols])]
        if sort:
            symbols.sort()
        self.rows = numbered(symbols)
        self.table = nn.Parameter(self.table.data[[0, *(known.get(symbol, 0) for symbol in symbols)]])

    def read(self, symbols: Iterable[str]) -> np.ndarray:
        return rows_of(self.rows, symbols)

    def forward(self, rows: Tensor) -> Tensor:
        return self.table.index_select(0, rows)


class Speller(nn.Module):
    """The last states of a BiLSTM over a word's characters."""

    def __init__(self, alphabet: str, dim: int, units: int) -> None:
        super().__init__()
        self.letters = Lookup(alphabet, dim)
        self.lstm = BiLSTM(dim, units)
        self.reader = Alphabet(self.alphabet)

    @property
    def alphabet(self) -> str:
        return "".join(self.letters.rows)

    def extend(self, alphabet: str) -> None:
        self.letters.extend(alphabet, sort=False)
        self.reader = Alphabet(self.alphabet)

    @torch.no_grad()
    def group_letters(self) -> None:
        """Start each letter as its lower-case form plus a vector that its class shares.

        Many vector tables ignore case, and otherwise the network must learn each capital by itself.
        """
        rows, table = self.letters.rows, self.letters.table
        lower = [rows.get(letter.lower(), row) for letter, row in rows.items()]
        classes = [letter.islower() + 2 * letter.isupper() + 3 * letter.isdigit() for letter in rows]
        table[1:] = table[lower] + torch.randn(4, table.shape[1])[classes]

    def forward(self, rows: Tensor, lengths: Tensor) -> Tensor:
        if not torch.compiler.is_exporting() and len(rows) < len(self.letters.table):
            return self.lstm.over_parts([self.letters(rows)], lengths, final=True)
        return self.lstm.over_parts([self.letters.table], lengths, rows, final=True)
