"""From a CRF's best path, and the evidence for it, to each sentence's spans and scores."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nerlift.errors import NerliftError
from nerlift.nn.calibration import calibrated
from nerlift.nn.tags import TagSet
from nerlift.text.sentence import Span


class Prediction(NamedTuple):
    """A sentence's spans, the probability of each, and the probability of the whole labelling."""

    spans: list[Span]
    scores: list[float]
    confidence: float


def predictions_of(
    tags: TagSet, path: np.ndarray, evidence: np.ndarray, sizes: np.ndarray, calibration: Sequence[float]
) -> list[Prediction]:
    """`path` and `evidence` are those of `kernels.crf_decode`, and `sizes` the sentences' lengths."""
    if np.isnan(evidence).any():
        raise NerliftError("The CRF's scores are not finite numbers. If training, lower the learning rate.")
    (first, last), ends = tags.bounds(path), sizes.cumsum()
    spans, parts = _spans(tags, path, first, last, sizes)
    scores = calibrated(_probabilities(evidence[0, first] + evidence[1, last]), calibration).tolist()
    whole, live = np.zeros(len(sizes)), sizes > 0
    whole[live] = evidence[0, (ends - sizes)[live]] + evidence[1, ends[live] - 1]
    return [
        Prediction(spans[start:end], scores[start:end], confidence)
        for (start, end), confidence in zip(parts, _probabilities(whole).tolist(), strict=True)
    ]


def spans_along(tags: TagSet, path: np.ndarray, sizes: np.ndarray) -> list[list[Span]]:
    spans, parts = _spans(tags, path, *tags.bounds(path), sizes)
    return [spans[start:end] for start, end in parts]


def _spans(
    tags: TagSet, path: np.ndarray, first: np.ndarray, last: np.ndarray, sizes: np.ndarray
) -> tuple[list[Span], list[tuple[int, int]]]:
    """Return all the spans, and each sentence's range of them."""
    ends = sizes.cumsum()
    origins = (ends - sizes)[ends.searchsorted(first, "right")]
    labels = map(tags.labels.__getitem__, tags.types[path[first]].tolist())
    spans = list(map(Span, (first - origins).tolist(), (last + 1 - origins).tolist(), labels, strict=True))
    return spans, [*pairwise([0, *first.searchsorted(ends).tolist()])]


def _probabilities(logs: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(logs, 0))
