"""Platt scaling of span scores, so that of the spans scored 0.8, eight in ten are right."""

from collections.abc import Sequence

import numpy as np

Judged = Sequence[tuple[float, bool]]
"""Each predicted span's score, and whether it was right."""

UNCALIBRATED = (1.0, 0.0)
_SUREST = 1 - 1e-6
# A trained CRF is too sure of itself by about this much, on the dev sets of tweets, news and Wikipedia alike.
TYPICAL = (0.55, -0.6)
# How firmly slope and offset are held there, which decides for a dev set of a few entities.
_PRIOR = np.diag([50.0, 5.0])


def _log_odds(scores: np.ndarray) -> np.ndarray:
    scores = scores.clip(1 - _SUREST, _SUREST)
    return np.log(scores / (1 - scores))


def calibrated(scores: np.ndarray, calibration: Sequence[float]) -> np.ndarray:
    slope, offset = calibration
    if (slope, offset) == UNCALIBRATED:
        return scores
    return 1 / (1 + np.exp(-slope * _log_odds(scores) - offset))


def fit_calibration(judged: Judged) -> tuple[float, float]:
    """Return the slope and offset on the log odds, by logistic regression."""
    scores, is_right = np.array(judged, float).reshape(-1, 2).T
    features = np.stack([_log_odds(scores), np.ones(len(scores))], 1)
    fitted = np.zeros(2)
    for _ in range(25):
        chances = 0.5 + 0.5 * np.tanh(features @ fitted / 2)
        gradient = features.T @ (chances - is_right) + _PRIOR @ (fitted - TYPICAL)
        fitted -= np.linalg.solve((features.T * chances * (1 - chances)) @ features + _PRIOR, gradient)
    # A slope of zero or less would lose or reverse the order of the scores.
    return max(float(fitted[0]), 0.05), float(fitted[1])


def calibration_error(judged: Judged, bins: int = 10) -> float:
    """Return the expected calibration error, over bins of equal width."""
    values, is_right = np.array(judged, float).reshape(-1, 2).T
    gaps = np.bincount(np.minimum(values * bins, bins - 1).astype(int), values - is_right, bins)
    return float(np.abs(gaps).sum() / max(len(values), 1))
