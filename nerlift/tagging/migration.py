"""Models of format 1, which held their history, and had no segmenter."""

from collections.abc import Mapping, Sequence
from math import log
from typing import Any

import numpy as np

from nerlift.nn.bases.base import Base
from nerlift.tagging.domains import Router, typical_counts, word_features
from nerlift.text.segmenting.normalising import normal_forms
from nerlift.text.segmenting.segmenter import Segmenter

# The frequency that stands for a word which a model has not counted.
_RARE = 1e-5


def upgraded(part: Mapping[str, Any]) -> dict[str, Any]:
    """Return a part as format 2 describes it. Its router must wait for its weights."""
    words = [*part["history"]["word_counts"]]
    segmenter = Segmenter(normalises=normal_forms(words) == words)
    return {
        **part,
        "segmenter": segmenter.describe(),
        "notes": part["history"]["notes"],
        "mean_vector": None,
        "router": None,
    }


class _WordCountRule:
    """Format 1's test: whether the words are likelier, by a margin, in an older model's text."""

    def __init__(self, histories: Sequence[Mapping[str, Any]]) -> None:
        self.margin = histories[-1]["foreign_above"]
        counts = [history["word_counts"] for history in histories]
        totals = [sum(each.values()) for each in counts]
        *self.older, self.own = [
            {word: count / total for word, count in each.items()}
            for each, total in zip(counts, totals, strict=True)
        ]

    def odds(self, older: Mapping[str, float], words: Sequence[str]) -> list[float]:
        return [log(older.get(word, 0) + _RARE) - log(self.own.get(word, 0) + _RARE) for word in words]

    def __call__(self, words: Sequence[str]) -> bool:
        return max(sum(self.odds(older, words)) for older in self.older) / max(len(words), 1) > self.margin


def router_of(base: Base, histories: Sequence[Mapping[str, Any]]) -> Router:
    """Return the router of the last of these parts: its own test, and a fit to it that holds no words."""
    rule, rows = _WordCountRule(histories), []
    for older in rule.older:
        others = older or typical_counts(base)
        words, total = [*{**others, **rule.own}], sum(others.values()) or 1
        weights = np.array([others.get(word, 0) / total + rule.own.get(word, 0) for word in words])
        inputs = np.c_[word_features(base, words), np.ones(len(words))]
        targets = np.array(rule.odds(older, words)) - rule.margin
        weighted = inputs.T * weights
        rows.append(np.linalg.lstsq(weighted @ inputs, weighted @ targets, rcond=1e-6)[0])
    return Router(np.stack(rows), rule)
