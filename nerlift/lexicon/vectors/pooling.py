"""From rows of a float16 table to the float32 vectors of words."""

import numpy as np

from nerlift.jit import jit

# Moves float16's exponent, once shifted into float32's place, to float32's bias.
_REBIAS = np.float32(2.0**112)


def pool(table: np.ndarray, rows: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return a vector for each word. Word i owns the next `sizes[i]` of `rows`; with none, it gets zeros."""
    vectors = np.zeros((len(sizes), table.shape[1]), np.float32)
    _add_pieces(table.view(np.uint16), rows, sizes, vectors)
    return vectors


@jit()
def _add_pieces(table: np.ndarray, rows: np.ndarray, sizes: np.ndarray, vectors: np.ndarray) -> None:
    start = 0
    for word, size in enumerate(sizes):
        for row in rows[start : start + size]:
            weight = np.float32(1 / size)
            for column in range(vectors.shape[1]):
                # Numba has no float16, and NumPy's cast is slow.
                bits = np.uint32(table[row, column])
                moved = np.uint32((bits & 0x8000) << 16 | (bits & 0x7FFF) << 13)
                vectors[word, column] += weight * (moved.view(np.float32) * _REBIAS)
        start += size
