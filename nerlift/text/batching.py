"""Cutting a sequence of texts into batches of about one size."""

from collections.abc import Iterator, Sequence, Sized
from math import inf


def batch_slices(texts: Sequence[Sized], size: int, most_texts: float = inf) -> Iterator[slice]:
    """Each batch ends as soon as its lengths add up to `size`, or it has `most_texts`."""
    first = total = 0
    for last, text in enumerate(texts, 1):
        total += len(text)
        if total >= size or last - first >= most_texts or last == len(texts):
            yield slice(first, last)
            first, total = last, 0
