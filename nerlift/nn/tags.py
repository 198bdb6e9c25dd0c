"""The IOBES tags of a label set: their numbers, the transitions between them, and their spans."""

from collections.abc import Iterable, Sequence

import numpy as np

from nerlift.errors import NerliftError
from nerlift.text.sentence import Span

SINGLE, BEGIN, END, INSIDE = range(4)


class TagSet:
    """Tag 0 is O. Then come all the S tags, the B, the E and the I, which keeps allowed moves in blocks."""

    def __init__(self, labels: Iterable[str]) -> None:
        self.labels = tuple(labels)
        if len(set(self.labels)) < len(self.labels):
            raise NerliftError(f"A tagger needs distinct entity types, not {self.labels}.")
        count = len(self.labels)
        self.names = ("O", *(f"{part}-{label}" for part in "SBEI" for label in self.labels))
        self._first_tag = {label: 1 + number for number, label in enumerate(self.labels)}
        self.places = part = np.r_[-1, np.arange(4).repeat(count)]
        self.types = np.r_[-1, np.tile(np.arange(count), 4)]
        self.opens, self._closes = np.isin(part, (SINGLE, BEGIN)), np.isin(part, (SINGLE, END))

    @property
    def allowed(self) -> np.ndarray:
        """Whether each tag may be followed by each other."""
        unfinished, continues = np.isin(self.places, (BEGIN, INSIDE)), np.isin(self.places, (END, INSIDE))
        return np.where(unfinished[:, None], continues & (self.types[:, None] == self.types), ~continues)

    def __len__(self) -> int:
        return len(self.names)

    def encode(self, spans: Sequence[Sequence[Span]], lengths: Sequence[int]) -> np.ndarray:
        """Return the tags of all the sentences' tokens, end to end."""
        tags, count, offset = [0] * sum(lengths), len(self.labels), 0
        for sentence, length in zip(spans, lengths, strict=True):
            for start, end, label in sentence:
                if (tag := self._first_tag.get(label)) is None:
                    raise NerliftError(
                        f"The type {label!r} is not among the model's: {', '.join(self.labels)}. "
                        "Build the module from sentences that have it."
                    )
                if not 0 <= start < end <= length:
                    raise NerliftError(f"The span {start}:{end} is empty or outside its {length} tokens.")
                if end - start == 1:
                    tags[offset + start] = tag
                else:
                    inside = [tag + INSIDE * count] * (end - start - 2)
                    tags[offset + start : offset + end] = tag + BEGIN * count, *inside, tag + END * count
            offset += length
        return np.array(tags, np.int64)

    def bounds(self, tags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the first and the last token of each span."""
        return self.opens[tags].nonzero()[0], self._closes[tags].nonzero()[0]
