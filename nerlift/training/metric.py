"""Span precision, recall and F1 as a torchmetrics metric."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from nerlift.text.scoring.counts import count_spans, scores_from_counts
from nerlift.text.sentence import Span

OTHER_TYPES = "(other)"


class SpanF1(Metric):
    """Sums counts over batches and processes, then divides. A span is right if its bounds and type are.

    `compute` gives `precision`, `recall`, `f1` and `support`, overall and as `TYPE/f1` and so on. Types
    outside `labels` count overall, and together under `(other)`.
    """

    higher_is_better = True
    is_differentiable = False
    full_state_update = False
    counts: Tensor

    def __init__(self, labels: Iterable[str], **metric_options: Any) -> None:
        super().__init__(**metric_options)
        self._rows = {label: row for row, label in enumerate(dict.fromkeys([*labels, OTHER_TYPES]))}
        self.add_state("counts", torch.zeros(len(self._rows), 3, dtype=torch.int64), dist_reduce_fx="sum")

    def update(self, predicted: Sequence[Sequence[Span]], gold: Sequence[Sequence[Span]]) -> None:
        """Count a batch: for each sentence, its `(start, end, label)` spans."""
        counts = count_spans(gold, predicted)
        rows = self.counts.new_tensor([self._rows.get(label, self._rows[OTHER_TYPES]) for label in counts])
        self.counts = self.counts.index_add(0, rows, self.counts.new_tensor([*counts.values()]).view(-1, 3))

    def compute(self) -> dict[str, Tensor]:
        scores = scores_from_counts(dict(zip(self._rows, self.counts.tolist(), strict=True)))
        for label, row in scores.pop("types").items():
            scores.update({f"{label}/{name}": value for name, value in row.items()})
        return {name: torch.tensor(float(value), device=self.counts.device) for name, value in scores.items()}
