"""Whether a vocabulary suits a text, which it rarely does in another language."""

import logging
from collections.abc import Mapping

import numpy as np

log = logging.getLogger(__name__)

# Meant to pass English under an English vocabulary, tweets and biomedical abstracts included.
_MOST_UNKNOWN = 0.2
_MOST_PIECES_A_WORD, _FEWEST_LETTERS_A_PIECE = 1.7, 3.0
# A multilingual vocabulary cuts many languages finely, and there is no better one to advise.
_MULTILINGUAL_PIECES = 100_000


def lettered(counts: Mapping[str, int]) -> dict[str, int]:
    return {word: count for word, count in counts.items() if word.isalpha()}


def warn_if_unfit(
    name: str, counts: Mapping[str, int], is_known: np.ndarray, sizes: np.ndarray, vocabulary: int
) -> None:
    """`is_known` and `sizes` say of each word whether the vocabulary spells it, and in how many pieces."""
    weights = np.fromiter(counts.values(), np.float64, len(counts)) / max(sum(counts.values()), 1)
    unknown, pieces, letters = weights @ ~is_known, weights @ sizes, weights @ np.array([*map(len, counts)])
    if unknown > _MOST_UNKNOWN:
        problem = f"it cannot spell {unknown:.0%} of the words"
    elif (
        vocabulary < _MULTILINGUAL_PIECES
        and pieces > _MOST_PIECES_A_WORD
        and letters / pieces < _FEWEST_LETTERS_A_PIECE
    ):
        problem = f"it cuts a word into {pieces:.1f} pieces on average"
    else:
        return
    log.warning(
        "The vocabulary of %s fits this text badly: %s. For text that is not English, "
        "try source.model=nerlift:multilingual.",
        name,
        problem,
    )
