"""Bringing any table of vectors to one width and one scale."""

import numpy as np

from nerlift.errors import NerliftError

STANDARD_DEVIATION = 0.5
FITTED_ROWS = 100_000
_BLOCK = 20_000


def reduce_table(table: np.ndarray, dim: int, name: str) -> np.ndarray:
    """Return the table in float16 at the standard scale; if it is wider than `dim`, centred and cut by PCA.

    The axes and the scale come from the first rows: in most tables, the words that text is made of.
    """
    if not np.isfinite([table.min(), table.max()]).all():
        raise NerliftError(f"The vectors of {name} hold a NaN or an infinite value. Choose other vectors.")
    sample = table[:FITTED_ROWS].astype(np.float64)
    width = table.shape[1]
    centre, axes = np.zeros(width), np.eye(width)
    if width > dim:
        centre = sample.mean(axis=0)
        sample -= centre
        axes = np.linalg.eigh(sample.T @ sample)[1][:, : -dim - 1 : -1]
        # An eigenvector's sign is arbitrary, and differs between linear algebra libraries.
        axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(dim)])
    spread = (sample @ axes).std()
    if not spread > 0:
        raise NerliftError(f"The vectors of {name} are all the same. Choose other vectors.")
    axes *= STANDARD_DEVIATION / spread
    reduced = np.empty((len(table), axes.shape[1]), np.float16)
    limit = np.finfo(np.float16).max
    for start in range(0, len(table), _BLOCK):
        reduced[start : start + _BLOCK] = ((table[start : start + _BLOCK] - centre) @ axes).clip(
            -limit, limit
        )
    return reduced
