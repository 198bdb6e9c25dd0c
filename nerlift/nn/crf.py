"""A linear-chain CRF over IOBES tags."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from nerlift.errors import NerliftError
from nerlift.nn import kernels
from nerlift.nn.calibration import UNCALIBRATED, calibrated
from nerlift.nn.kernels.plain import crf_draw, send
from nerlift.nn.rows import unpad
from nerlift.nn.tags import TagSet
from nerlift.text.sentence import Span


class Prediction(NamedTuple):
    """A sentence's spans, the probability of each, and the probability of the whole labelling."""

    spans: list[Span]
    scores: list[float]
    confidence: float


class CRF(nn.Module):
    """Impossible transitions are forbidden in the loss and in decoding alike.

    `emissions` have `len(crf.tags)` scores for each token. They are a padded batch, or the rows of all the
    sentences end to end. A sentence is read as if an O stood on each side of it.
    """

    allowed: Tensor

    def __init__(self, labels: Iterable[str]) -> None:
        super().__init__()
        self.tags = TagSet(labels)
        self.transitions = nn.Parameter(torch.zeros(len(self.tags), len(self.tags)))
        self.register_buffer("allowed", torch.from_numpy(self.tags.allowed), persistent=False)

    def forward(
        self,
        emissions: Float[Tensor, "... tag"],
        lengths: Int[Tensor, "batch"],
        spans: Sequence[Sequence[Span]],
    ) -> Float[Tensor, ""]:
        """Return the negative log-likelihood of each sentence's spans, summed."""
        emissions, transitions, lengths = self._inputs(emissions, lengths)
        tags = send(torch.from_numpy(self.tags.encode(spans, lengths.tolist())), emissions.device)
        return kernels.crf_loss(emissions, transitions, self.allowed, tags, lengths)

    def decode(
        self,
        emissions: Float[Tensor, "... tag"],
        lengths: Int[Tensor, "batch"],
        calibration: Sequence[float] = UNCALIBRATED,
    ) -> list[Prediction]:
        """Return each sentence's most probable labelling."""
        emissions, transitions, lengths = self._inputs(emissions, lengths)
        path, evidence = kernels.crf_decode(emissions, transitions, self.allowed, lengths)
        first, last = self.tags.bounds(path)
        if np.isnan(evidence).any():
            raise NerliftError(
                "The CRF's scores are not finite numbers. If training, lower the learning rate."
            )
        sizes = lengths.cpu().numpy()
        ends = sizes.cumsum()
        spans, parts = self._spans(path, first, last, sizes)
        scores = calibrated(_probabilities(evidence[0, first] + evidence[1, last]), calibration).tolist()
        whole, live = np.zeros(len(sizes)), sizes > 0
        whole[live] = evidence[0, (ends - sizes)[live]] + evidence[1, ends[live] - 1]
        return [
            Prediction(spans[start:end], scores[start:end], confidence)
            for (start, end), confidence in zip(parts, _probabilities(whole).tolist(), strict=True)
        ]

    def draw(
        self,
        emissions: Float[Tensor, "... tag"],
        lengths: Int[Tensor, "batch"],
        count: int,
        generator: torch.Generator,
    ) -> Iterator[list[list[Span]]]:
        """Yield `count` times a labelling of each sentence, drawn by its probability."""
        emissions, transitions, lengths = self._inputs(emissions.detach(), lengths)
        for path in crf_draw(emissions, transitions.detach(), self.allowed, lengths, count, generator):
            spans, parts = self._spans(path, *self.tags.bounds(path), lengths.cpu().numpy())
            yield [spans[start:end] for start, end in parts]

    def _spans(
        self, path: np.ndarray, first: np.ndarray, last: np.ndarray, sizes: np.ndarray
    ) -> tuple[list[Span], Iterator[tuple[int, int]]]:
        """Return all the spans, and each sentence's range of them."""
        ends = sizes.cumsum()
        origins = (ends - sizes)[ends.searchsorted(first, "right")]
        labels = map(self.tags.labels.__getitem__, self.tags.types[path[first]].tolist())
        spans = list(map(Span, (first - origins).tolist(), (last + 1 - origins).tolist(), labels))
        return spans, pairwise([0, *first.searchsorted(ends).tolist()])

    def _inputs(self, emissions: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        lengths = torch.as_tensor(lengths, dtype=torch.int64)
        if emissions.dim() == 3:
            emissions = unpad(emissions, lengths)
        if emissions.shape != (expected := (sum(lengths.tolist()), len(self.tags))):
            raise ValueError(f"The CRF expected {expected} scores, and got {tuple(emissions.shape)}.")
        precision = torch.promote_types(emissions.dtype, torch.float32)
        return emissions.to(precision), self.transitions.to(precision), lengths


def _probabilities(logs: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(logs, 0))
