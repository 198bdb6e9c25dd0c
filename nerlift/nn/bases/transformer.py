"""A pretrained transformer as the base."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any, Self

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn

from nerlift.errors import NerliftError
from nerlift.lexicon.vectors import DEFAULT_ENCODER, WordVectors
from nerlift.lexicon.vectors.coverage import lettered, warn_if_unfit
from nerlift.nn import kernels
from nerlift.nn.bases.base import Base, Front, Inputs, Vectors
from nerlift.nn.bases.bert_layers import EncoderLayer, PieceVectors, through_layers
from nerlift.nn.bases.piece_windows import PieceWindows
from nerlift.nn.text import Text
from nerlift.text.sentence import Sentence


class TransformerBase(Base):
    """`encoder` names the model that it came from, and `limit` is the most pieces in one window.

    A token's state is the mean of its pieces', or else its first piece's, which hub taggers are trained on.
    """

    kind = "transformer"

    def __init__(
        self,
        tokenizer: str,
        marks: list[int],
        pieces: int,
        limit: int,
        depth: int,
        heads: int,
        width: int,
        inner_width: int,
        epsilon: float,
        mean_pooling: bool,
        encoder: str = DEFAULT_ENCODER,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        self.name, self.tokenizer, self.heads, self.dropout = encoder, tokenizer, heads, dropout
        self.input_width = self.width = width
        self.mean_pooling = mean_pooling
        self._sizes = {"pieces": pieces, "limit": limit, "depth": depth, "heads": heads, "width": width}
        self._layer_sizes = {"inner_width": inner_width, "epsilon": epsilon}
        self.windows = PieceWindows(tokenizer, marks, limit)
        self.words = PieceVectors(pieces, limit, width, epsilon)
        self.encoder = nn.ModuleList(EncoderLayer(width, inner_width, epsilon) for _ in range(depth))

    @classmethod
    def for_corpus(  # type: ignore[override]
        cls,
        train: Sequence[Sentence],
        vectors: Vectors | None,
        encoder: str = DEFAULT_ENCODER,
        dropout: float = 0.1,
    ) -> "TransformerBase":
        from nerlift.nn.bases.pretrained import open_pretrained

        if vectors is not None:
            raise NerliftError("A transformer has its own input vectors. Leave embeddings unset.")
        base, _ = open_pretrained(encoder)
        base.dropout = dropout
        base.prepare_for_new_head()
        return base

    @classmethod
    def restore(cls, description: Mapping[str, Any], vectors: WordVectors | None) -> Self:
        return cls(**description)

    def describe(self) -> dict[str, Any]:
        named = {"encoder": self.name, "dropout": self.dropout, "marks": self.windows.marks}
        sizes = {**self._sizes, **self._layer_sizes}
        return {**named, **sizes, "mean_pooling": self.mean_pooling, "tokenizer": self.tokenizer}

    def layers(self) -> dict[str, list[nn.Parameter]]:
        stack = {f"encoder.{number}": [*layer.parameters()] for number, layer in enumerate(self.encoder)}
        return {"words": [*self.words.parameters()], **stack}

    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        pieces, sizes = self.windows.cutter.cut(words)
        table = self.words.table.detach()
        rows, starts = (table.new_tensor(a, dtype=torch.int64) for a in (pieces, sizes.cumsum() - sizes))
        return nn.functional.embedding_bag(rows, table, starts, mode="mean").float().cpu().numpy()

    def ranked_words(self) -> list[str]:
        return self.windows.cutter.ranked_words()

    def prepare_for_new_head(self) -> None:
        self.mean_pooling = True

    def report_fit(self, counts: Mapping[str, int]) -> None:
        pieces, sizes = self.windows.cutter.cut([*(counts := lettered(counts))])
        owners = np.arange(len(sizes)).repeat(sizes)
        is_known = np.bincount(owners, pieces == self.windows.marks[2], len(sizes)) == 0
        warn_if_unfit(self.name, counts, is_known, sizes, len(self.words.table))

    def read(self, text: Text) -> dict[str, np.ndarray]:
        return self.windows.read(text)

    @property
    def frozen_depth(self) -> int:
        """How many of the lowest layers give the same states at every step of training."""
        if self.words.table.requires_grad:
            return 0
        return sum(1 for _ in takewhile(lambda layer: not layer.learns, self.encoder))

    def lower(self, inputs: Inputs, depth: int, front: Front | None = None) -> Float[Tensor, "piece width"]:
        rows = self.words(inputs["pieces"], inputs["places"])
        if front is not None:
            words = rows.index_select(0, inputs["firsts"])
            changes = nn.functional.pad(front(words, inputs["lengths"], None) - words, (0, 0, 0, 1))
            rows = rows + changes.index_select(0, inputs["owners"])
        rows = kernels.dropout(rows, self.dropout * (self.training and self.words.table.requires_grad))
        return self._through(slice(depth), rows, inputs)

    def upper(self, rows: Tensor, inputs: Inputs, depth: int) -> Float[Tensor, "token width"]:
        rows = self._through(slice(depth, None), rows, inputs)
        if not self.mean_pooling:
            return rows.index_select(0, inputs["firsts"])
        return nn.functional.embedding_bag(inputs["own_rows"], rows, inputs["own_starts"], mode="mean")

    def _through(self, part: slice, rows: Tensor, inputs: Inputs) -> Tensor:
        layers: list[Any] = [*self.encoder][part]
        return through_layers(layers, rows, inputs["window_lengths"], self.heads, self.dropout)

    def forward(self, inputs: Inputs, front: Front | None = None) -> Tensor:
        return self.upper(self.lower(inputs, 0, front), inputs, 0)
