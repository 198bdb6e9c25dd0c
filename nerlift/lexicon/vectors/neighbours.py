"""The words of a table that lie nearest to given vectors."""

import numpy as np

from nerlift.lexicon.vectors.tables import WordVectors

_CANDIDATES = 100_000


def nearest_words(queries: np.ndarray, vectors: WordVectors, size: int = 5) -> list[list[str]]:
    """Rank the table's first words by their cosine with each query. A query of zeros has no neighbours."""
    words = vectors.ranked_words()[:_CANDIDATES]
    table = vectors.lookup(words)
    table /= np.linalg.norm(table, axis=1, keepdims=True).clip(1e-12)
    return [[words[i] for i in (-table @ query).argsort()[:size]] if query.any() else [] for query in queries]
