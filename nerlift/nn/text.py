"""What the network reads."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple
from unicodedata import is_normalized, normalize

import numpy as np

from nerlift.text.batching import batch_slices
from nerlift.text.sentence import Sentence


class Text(NamedTuple):
    """Each sentence's tokens and, where there are any, its other columns."""

    tokens: Sequence[Sequence[str]]
    columns: Sequence[Mapping[str, Sequence[str]]] | None = None

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> Text:
        return cls([s.tokens for s in sentences], [s.columns for s in sentences])

    def lengths(self) -> np.ndarray:
        return np.fromiter(map(len, self.tokens), np.int64, len(self.tokens))

    def select(self, numbers: Sequence[int]) -> Text:
        return Text([self.tokens[n] for n in numbers], self.columns and [self.columns[n] for n in numbers])

    def batches(self, tokens: int, sentences: int) -> Iterator[Text]:
        """Yield runs of sentences, each ending as soon as it has that many tokens or sentences."""
        for part in batch_slices(self.tokens, tokens, sentences):
            yield Text(self.tokens[part], self.columns and self.columns[part])

    def distinct_words(self) -> tuple[list[str], np.ndarray]:
        """Return each word once, with its accents composed, and each token's place among them."""
        places: dict[str, int] = {}
        first_seen = np.fromiter(map(places.setdefault, chain.from_iterable(self.tokens), count()), np.int64)
        is_new = first_seen == np.arange(len(first_seen))
        words = list(places)
        if not is_normalized("NFC", " ".join(words)):
            words = [normalize("NFC", word) for word in words]
        return words, (is_new.cumsum() - 1)[first_seen]
