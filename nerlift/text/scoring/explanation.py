"""What lies behind an F1: seen against unseen names, errors by kind, and the effect of a minimum score."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from statistics import fmean
from typing import Any

import numpy as np

from nerlift.text.scoring.counts import Tally, scores_of
from nerlift.text.scoring.errors import BOUNDARY, KINDS, TYPE, Mismatch, mismatches
from nerlift.text.sentence import Entity, Sentence, Span, spans_of
from nerlift.text.splits.fingerprints import name_fingerprint

MIN_SCORES = np.arange(100) / 100
_COMMONEST = 10


class Explanation:
    """Counted a record at a time. Beyond a `Tally`, it keeps only the distinct strings of the errors.

    Args:
        names: The `name_fingerprints` of the training text, if they are known.
    """

    def __init__(self, names: Set[int] = frozenset()) -> None:
        self.tally, self._names = Tally(), names
        self.confusions: Counter[tuple[str, str]] = Counter()
        self._strings: dict[str, Counter[str]] = {kind: Counter() for kind in KINDS}
        self._by_novelty = {"seen": [0, 0, 0], "unseen": [0, 0, 0]}
        # For each type, the right predictions and all of them, by the highest minimum score that they pass.
        self._by_score: defaultdict[str, np.ndarray] = defaultdict(
            lambda: np.zeros((2, len(MIN_SCORES)), int)
        )

    def add(self, record: Sentence, entities: Sequence[Entity]) -> list[Mismatch]:
        """Count what a model found in a labelled record, and return its errors."""
        entities = [each for each in entities if record.judges(each.start, each.end, each.label)]
        gold, predicted = record.gold_spans, spans_of(entities)
        self.tally.add(record, predicted, gold)
        right = {*gold} & {*predicted}
        for column, spans in enumerate((right, predicted, gold) if self._names else ()):
            for start, end, _ in spans:
                is_seen = name_fingerprint(record.text[start:end]) in self._names
                self._by_novelty["seen" if is_seen else "unseen"][column] += 1
        for span, entity in zip(predicted, entities, strict=True):
            step = MIN_SCORES.searchsorted(entity.score or 0, "right") - 1
            self._by_score[span.label][:, step] += span in right, 1
        errors = mismatches(gold, predicted)
        for error in errors:
            self._strings[error.kind][record.text[error.span.start : error.span.end]] += 1
            if error.kind == TYPE and error.predicted:
                self.confusions[error.span.label, error.predicted.label] += 1
        return errors

    def scores(self) -> dict[str, Any]:
        """Return a `Tally`'s scores, with `macro`, `overlap`, `seen`, `unseen`, `errors` and `min_score`."""
        scores = self.tally.scores()
        types = scores["types"]
        passing = {label: self._by_score[label][:, ::-1].cumsum(1)[:, ::-1] for label in types}
        overall = sum(passing.values(), np.zeros((2, len(MIN_SCORES)), int))
        correct, predicted = overall[:, 0].tolist()
        macro = {
            key: fmean([row[key] for row in types.values()] or [0]) for key in ("precision", "recall", "f1")
        }
        return {
            **scores,
            "macro": {**macro, "support": scores["support"]},
            "overlap": scores_of(correct + self._strings[BOUNDARY].total(), predicted, scores["support"]),
            **{name: scores_of(*row) if self._names else None for name, row in self._by_novelty.items()},
            "errors": {
                kind: {"count": strings.total(), "commonest": dict(strings.most_common(_COMMONEST))}
                for kind, strings in self._strings.items()
            },
            "min_score": {
                "values": MIN_SCORES.tolist(),
                **_curves(overall, scores["support"]),
                "types": {label: _curves(passing[label], row["support"]) for label, row in types.items()},
            },
        }


def _curves(passing: np.ndarray, gold: int) -> dict[str, list[float | None]]:
    """Precision is `None` where nothing is left to be right or wrong."""
    rows = [scores_of(correct, predicted, gold) for correct, predicted in passing.T.tolist()]
    return {
        "precision": [row["precision"] if left else None for row, left in zip(rows, passing[1], strict=True)],
        **{key: [row[key] for row in rows] for key in ("recall", "f1")},
    }


def error_rows(record: Sentence, number: int, errors: Sequence[Mismatch]) -> Iterator[dict[str, Any]]:
    """Yield each error as plain values. `number` counts the file's labelled records from 1."""

    def described(span: Span | None) -> dict[str, Any] | None:
        return {**span._asdict(), "text": record.text[span.start : span.end]} if span else None

    place = {"record": number, "line": record.line, "document": record.document}
    for error in errors:
        yield {
            "kind": error.kind,
            **place,
            "gold": described(error.gold),
            "predicted": described(error.predicted),
        }
