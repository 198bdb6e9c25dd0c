"""How well a run's model will do on new text, from labels that had no say in the weights that tag them.

The best of many dev checks is no such estimate: with a small dev set, it is mostly the luckiest.
"""

import logging
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from nerlift.experiments.config.settings import Settings
from nerlift.experiments.run.evaluation import predictions
from nerlift.experiments.run.inputs import Corpora
from nerlift.experiments.run.refitting import Refit
from nerlift.nn.calibration import UNCALIBRATED, calibrated, calibration_error, fit_calibration
from nerlift.nn.layers import evaluating
from nerlift.recipe import DEFAULTS_BY_KIND
from nerlift.tagging.model import Model
from nerlift.tagging.prediction import Tagged, judged, predict
from nerlift.text.scoring.counts import score_records
from nerlift.text.segmenting.pieces import rejoined
from nerlift.text.sentence import Sentence, Span
from nerlift.text.splits.holdout import divided

log = logging.getLogger(__name__)

FOLDS, MOST_TOKENS = 5, 30_000
# The saved model is not one of those that were scored, and models differ by more than their test text does.
VARIANCE_FACTOR = 2.0
# A final fit has a quarter more text than a fold's model, which may leave only this share of the errors.
_ERRORS_LEFT = 0.93


@dataclass
class HeldOutPredictions:
    """Records, each tagged by a model that was neither trained nor chosen on it."""

    records: list[Sentence] = field(default_factory=list)
    spans: list[list[Span]] = field(default_factory=list)
    judged: list[tuple[float, bool]] = field(default_factory=list)
    folds: int = 0

    def add(self, model: Model, records: list[Sentence]) -> None:
        # The user's labels say nothing of the kept types.
        newest = model.parts[-1]
        head, calibration = newest.network.head, newest.network.head.calibration.clone()
        head.calibrate(UNCALIBRATED)
        with evaluating(newest.network):
            found = [
                *map(Tagged.judged_by, predictions(partial(predict, newest), records), records, strict=True)
            ]
        head.calibration.copy_(calibration)
        self.records += records
        self.spans += [tagged.spans for tagged in found]
        self.judged += judged(found, [record.gold_spans for record in records])
        self.folds += 1

    def scores(self, is_refitted: bool) -> dict[str, Any]:
        scores = score_records(self.records, self.spans, variance_factor=VARIANCE_FACTOR)
        low, high = scores["interval"]
        return {**scores, "interval": [low, round(1 - (1 - high) * _ERRORS_LEFT, 6) if is_refitted else high]}

    def calibration(self) -> tuple[float, float]:
        return fit_calibration(self.judged)

    def calibration_error(self) -> float:
        scores = calibrated(np.array([score for score, _ in self.judged]), self.calibration())
        return calibration_error([*zip(scores, (is_right for _, is_right in self.judged), strict=True)])


def wanted_folds(settings: Settings) -> int:
    data = settings.data
    is_cheap = DEFAULTS_BY_KIND[str(settings.base)].is_cheap and not settings.adds_sentences
    return data.folds or (FOLDS if is_cheap and data.fraction == 1 and not data.partial else 1)


def cross_validate(settings: Settings, corpora: Corpora, refit: Refit, held_out: HeldOutPredictions) -> None:
    """Add the folds after the first, which was the main fit's dev set."""
    if not settings.data.folds and sum(map(len, corpora.train)) > MOST_TOKENS:
        return
    for number, fold in enumerate(corpora.folds[1:], 2):
        log.info("Cross-validation: fold %s of %s.", number, len(corpora.folds))
        train, held = divided(corpora.labelled, fold)
        held_out.add(refit(train, records := rejoined(held)), records)
