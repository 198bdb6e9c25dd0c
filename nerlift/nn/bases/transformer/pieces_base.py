"""What the transformer bases share: a word is read as pieces, and its state comes from theirs."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn

from nerlift.lexicon.vectors.coverage import lettered, warn_if_unfit
from nerlift.nn.bases.base import Base, Front, Inputs
from nerlift.nn.bases.transformer.piece_windows import Padding, PieceWindows
from nerlift.nn.text import Text


class PiecesBase(Base):
    """A word's state is the mean of its pieces', or else its first piece's, which hub taggers are trained on.

    Attributes:
        name: The model that it came from.
    """

    tokenizer: str | Mapping[str, str]

    def __init__(self, name: str, windows: PieceWindows, mean_pooling: bool, dropout: float) -> None:
        super().__init__()
        self.name, self.windows, self.mean_pooling, self.dropout = name, windows, mean_pooling, dropout

    @property
    def table(self) -> Tensor:
        """The input vector of each piece."""
        raise NotImplementedError

    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        pieces, sizes = self.windows.cutter.cut(words)
        table = self.table.detach()
        rows, starts = (table.new_tensor(a, dtype=torch.int64) for a in (pieces, sizes.cumsum() - sizes))
        return nn.functional.embedding_bag(rows, table, starts, mode="mean").float().cpu().numpy()

    def ranked_words(self) -> list[str]:
        return self.windows.cutter.ranked_words()

    def prepare_for_new_head(self) -> None:
        self.mean_pooling = True
        self.windows.leave_out_spaces()

    def report_fit(self, counts: Mapping[str, int]) -> None:
        pieces, sizes = self.windows.cutter.cut([*(counts := lettered(counts))])
        owners = np.arange(len(sizes)).repeat(sizes)
        is_known = np.bincount(owners, pieces == self.windows.marks[2], len(sizes)) == 0
        warn_if_unfit(self.name, counts, is_known, sizes, len(self.table))

    def read(self, text: Text) -> dict[str, np.ndarray]:
        return self.windows.read(text)

    @staticmethod
    def given_padding(inputs: Inputs) -> Padding | None:
        """An exported graph cannot work out how to pad its windows, and gets that with its inputs."""
        return Padding(*(inputs[name] for name in Padding._fields)) if "is_live" in inputs else None

    def with_front(self, rows: Tensor, inputs: Inputs, front: Front | None) -> Float[Tensor, "piece width"]:
        """`front` reads each word's first piece, and its change goes to all the word's pieces."""
        if front is None:
            return rows
        words = rows.index_select(0, inputs["firsts"])
        changes = nn.functional.pad(front(words, inputs["lengths"], None) - words, (0, 0, 0, 1))
        return rows + changes.index_select(0, inputs["owners"])

    def pooled(self, rows: Tensor, inputs: Inputs) -> Float[Tensor, "token width"]:
        if not self.mean_pooling:
            return rows.index_select(0, inputs["firsts"])
        if torch.compiler.is_exporting():  # In ONNX, the operator below is a slow loop.
            totals = nn.functional.pad(rows[inputs["own_rows"]].double().cumsum(0), (0, 0, 1, 0))
            starts = inputs["own_starts"]
            ends = torch.cat([starts, starts.new_full((1,), inputs["own_rows"].shape[0])])[1:]
            return ((totals[ends] - totals[starts]) / (ends - starts)[:, None]).float()
        return nn.functional.embedding_bag(inputs["own_rows"], rows, inputs["own_starts"], mode="mean")
