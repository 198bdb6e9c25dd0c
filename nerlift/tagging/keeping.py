"""Old types beside new ones. The old network is kept as it is, and the two networks' spans are merged.

Where they disagree, the newer wins, unless the sentence's words are clearly of the older one's domain:
a tagger of genes finds genes in the news too, and must not displace the names there.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from math import log

import numpy as np

from nerlift.nn.crf import Prediction
from nerlift.tagging.model import Model, word_counts
from nerlift.text.sentence import Sentence

# The frequency that stands for a word which a model has not counted.
_RARE = 1e-5
# The share of the user's own sentences with entities that must count as their kind of text.
_AT_HOME = 0.97


class Foreignness:
    """How much likelier a sentence's words are in some older part's text than in the newest's, per word."""

    def __init__(self, parts: Sequence[Model]) -> None:
        *self._older, self._own = [
            (counts, max(sum(counts.values()), 1)) for counts in (part.history.word_counts for part in parts)
        ]

    def __call__(self, tokens: Sequence[str], unseen: Counter[str] | None = None) -> float:
        """`unseen` is taken off the newest's counts, to judge a training sentence as if it were new."""
        counts, total = self._own
        own_counts = (counts.get(token, 0) - (unseen[token] if unseen else 0) for token in tokens)
        own = sum(log(count * (count > 1) / total + _RARE) for count in own_counts)
        older = max(sum(log(c.get(token, 0) / size + _RARE) for token in tokens) for c, size in self._older)
        return (older - own) / max(len(tokens), 1)


def keep_types(model: Model, source: Model, train: Sequence[Sentence]) -> None:
    """Make `model` keep each part of the source that has a type which no newer part has."""
    known, kept = set(model.network.labels), []
    source.respell(known)
    for part in reversed(source.parts):
        if not known >= {*part.network.labels}:
            kept.append(part)
            known.update(part.network.labels)
    model.kept = kept[::-1]
    if kept:
        foreignness = Foreignness(model.parts)
        own = [foreignness(sentence.tokens, word_counts([sentence])) for sentence in train if sentence.spans]
        model.history.foreign_above = float(np.quantile(own, _AT_HOME))


def merge_parts(
    parts: Sequence[Model], sentences: Sequence[Sequence[str]], predictions: Sequence[Sequence[Prediction]]
) -> list[Prediction]:
    """Return one prediction for each sentence, from each part's."""
    merged, old_types = list(predictions[0]), set(parts[0].network.labels)
    for number, part in enumerate(parts[1:], 1):
        foreignness, new_types = Foreignness(parts[: number + 1]), part.network.labels
        for place, (tokens, old, new) in enumerate(zip(sentences, merged, predictions[number], strict=True)):
            is_foreign = (old.spans or new.spans) and foreignness(tokens) > part.history.foreign_above
            merged[place] = _overlay(old, old_types, new) if is_foreign else _overlay(new, new_types, old)
        old_types.update(new_types)
    return merged


def _overlay(winner: Prediction, its_types: Collection[str], other: Prediction) -> Prediction:
    taken = {token for span in winner.spans for token in range(span.start, span.end)}
    scored = [*zip(winner.spans, winner.scores, strict=True)]
    scored += [
        (span, score)
        for span, score in zip(other.spans, other.scores, strict=True)
        if span.label not in its_types and taken.isdisjoint(range(span.start, span.end))
    ]
    scored.sort()
    return Prediction(
        [s for s, _ in scored], [score for _, score in scored], winner.confidence * other.confidence
    )
