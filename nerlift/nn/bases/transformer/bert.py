"""An encoder of the BERT family as the base, run by nerlift's own layers. It needs no other library."""

from collections.abc import Mapping
from itertools import takewhile
from typing import Any, Self

import torch
from jaxtyping import Float
from torch import Tensor, nn

from nerlift.lexicon.vectors import WordVectors
from nerlift.lexicon.vectors.pieces import PieceCutter
from nerlift.nn import kernels
from nerlift.nn.bases.base import Front, Inputs
from nerlift.nn.bases.transformer.bert_layers import (
    Attention,
    EncoderLayer,
    PieceVectors,
    through_each,
    through_layers,
)
from nerlift.nn.bases.transformer.piece_windows import PieceWindows
from nerlift.nn.bases.transformer.pieces_base import PiecesBase
from nerlift.nn.layers import is_frozen


class BertBase(PiecesBase):
    """`encoder` names the model that it came from, and `limit` is the most pieces in one window."""

    kind = "transformer"
    # It pads next to nothing, and a batch of the longest sentences would set the peak of memory.
    mixes_lengths = True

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
        encoder: str,
        dropout: float = 0.1,
    ) -> None:
        windows = PieceWindows(PieceCutter(tokenizer, respell=False), marks, limit)
        super().__init__(encoder, windows, mean_pooling, dropout)
        self.tokenizer, self.heads = tokenizer, heads
        self.input_width = self.width = width
        self._sizes = {"pieces": pieces, "limit": limit, "depth": depth, "heads": heads, "width": width}
        self._layer_sizes = {"inner_width": inner_width, "epsilon": epsilon}
        self.words = PieceVectors(pieces, limit, width, epsilon)
        self.encoder = nn.ModuleList(EncoderLayer(width, inner_width, epsilon) for _ in range(depth))

    @classmethod
    def restore(cls, description: Mapping[str, Any], vectors: WordVectors | None) -> Self:
        with torch.device("meta"):  # Drawing weights that will be replaced takes a second.
            base = cls(**description)
        return base.to_empty(device="cpu")

    def describe(self) -> dict[str, Any]:
        named = {"encoder": self.name, "dropout": self.dropout, "marks": self.windows.marks}
        sizes = {**self._sizes, **self._layer_sizes}
        return {**named, **sizes, "mean_pooling": self.mean_pooling, "tokenizer": self.tokenizer}

    def layers(self) -> dict[str, list[nn.Parameter]]:
        stack = {f"encoder.{number}": [*layer.parameters()] for number, layer in enumerate(self.encoder)}
        return {"words": [*self.words.parameters()], **stack}

    @property
    def table(self) -> Tensor:
        return self.words.table

    @property
    def frozen_depth(self) -> int:
        if not is_frozen(self.words):
            return 0
        return sum(1 for _ in takewhile(is_frozen, self.encoder))

    def lower(self, inputs: Inputs, depth: int, front: Front | None = None) -> Float[Tensor, "piece width"]:
        rows = self.with_front(self.words(inputs["pieces"], inputs["places"]), inputs, front)
        rows = kernels.dropout(rows, self.dropout * (self.training and self.words.table.requires_grad))
        return self._through(slice(depth), rows, inputs)

    def upper(self, rows: Tensor, inputs: Inputs, depth: int) -> Float[Tensor, "token width"]:
        return self.pooled(self._through(slice(depth, None), rows, inputs), inputs)

    def _through(self, part: slice, rows: Tensor, inputs: Inputs) -> Tensor:
        layers: list[Any] = [*self.encoder][part]
        if padding := self.given_padding(inputs):
            return through_each(layers, Attention(self.heads, padding), self.dropout, rows)
        return through_layers(layers, rows, inputs["window_lengths"], self.heads, self.dropout)

    def forward(self, inputs: Inputs, front: Front | None = None) -> Tensor:
        return self.upper(self.lower(inputs, 0, front), inputs, 0)
