"""Telling a kept model's kind of text from a newer model's by their word vectors, without storing a word."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from nerlift.nn.text import Text

if TYPE_CHECKING:  # An exported model runs this file with no torch.
    from nerlift.nn.bases.base import Base

Words = Sequence[Sequence[str]]

# The share of the user's own sentences with entities that must count as their kind of text.
_AT_HOME = 0.97
_FOLDS = 5
_RIDGE = 0.1
_MOST_SENTENCES = 5000


@dataclass(frozen=True)
class Router:
    """A text is an older model's kind if its mean word vector scores above 0 under some row of `weights`.

    Attributes:
        weights: A row for each older model, which ends with a bias.
        exact: Takes their place for a model of format 1, so that it tags as it always did.
    """

    weights: np.ndarray
    exact: Callable[[Sequence[str]], bool] | None = None

    def is_foreign(self, base: "Base", texts: Words) -> Sequence[bool]:
        if self.exact:
            return [*map(self.exact, texts)]
        means = _means(lambda words: word_features(base, words) @ self.weights[:, :-1].T, texts)
        return ((means + self.weights[:, -1]).max(axis=1) > 0).tolist()


def word_features(base: "Base", words: Sequence[str]) -> np.ndarray:
    """Return each word's vector and its shape, which many tables of vectors ignore."""
    shapes = [
        (word.islower(), word.istitle(), word.isupper(), word.isalpha(), word.isdigit()) for word in words
    ]
    return np.c_[base.word_vectors(words), np.array(shapes, np.float32).reshape(-1, 5)]


def typical_counts(base: "Base") -> dict[str, float]:
    """Stand in for the counts of a pretrained encoder's text, with Zipf's law over its vocabulary."""
    return {word: 1 / (10 + rank) for rank, word in enumerate(base.ranked_words())}


def mean_vector(base: "Base", counts: Mapping[str, float]) -> np.ndarray:
    weights = np.fromiter(counts.values(), np.float64, len(counts))
    return weights @ word_features(base, [*counts]) / (weights.sum() or 1)


def fit_router(base: "Base", older_means: Sequence[np.ndarray], own: Words) -> Router:
    """Fit Fisher's discriminant, and put its threshold where few of `own`, if unseen, would pass it."""
    own = own[:: 1 + len(own) // _MOST_SENTENCES]
    counts = Counter(chain.from_iterable(own))
    vectors, weights = word_features(base, [*counts]), np.fromiter(counts.values(), np.float64)
    centred = vectors - weights @ vectors / weights.sum()
    spread = (centred.T * weights) @ centred / weights.sum()
    inverse = np.linalg.inv(
        spread + np.diag(_RIDGE * (spread.diagonal() + 0.1 * spread.diagonal().mean()) + 1e-9)
    )
    means, sizes = _means(partial(word_features, base), own), np.fromiter(map(len, own), np.float64)

    def directions(known: np.ndarray) -> np.ndarray:
        return (np.stack(older_means) - sizes[known] @ means[known] / max(sizes[known].sum(), 1)) @ inverse

    folds = np.arange(len(own)) % _FOLDS
    unseen = np.concatenate([means[folds == fold] @ directions(folds != fold).T for fold in range(_FOLDS)])
    return Router(
        np.c_[directions(folds >= 0), -np.quantile(unseen, _AT_HOME ** (1 / len(older_means)), axis=0)]
    )


def _means(vectors_of: Callable[[Sequence[str]], np.ndarray], texts: Words) -> np.ndarray:
    text = Text(texts)
    (words, index), lengths = text.distinct_words(), text.lengths()
    rows = vectors_of(words)[index]
    means, live = np.zeros((len(texts), rows.shape[1])), lengths > 0
    if live.any():
        means[live] = np.add.reduceat(rows, (lengths.cumsum() - lengths)[live]) / lengths[live, None]
    return means
