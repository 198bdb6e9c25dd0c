"""From sentences to the windows of pieces that a transformer reads. Every token keeps a piece."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import regex

from nerlift.nn.text import Text
from nerlift.text.segmenting.tokeniser import UNSPACED

# A word of more pieces, such as a link, is read by its two ends.
MOST_PIECES = 12
_LAST_PIECES = 3
_FOLLOWS_NO_SPACE = regex.compile(rf"[{UNSPACED}\p{{P}}]")
_UNKNOWN_LETTER = "\U00013000"


class Cutter(Protocol):
    def cut(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]: ...

    def ranked_words(self) -> list[str]: ...


class Padding(NamedTuple):
    """For windows laid end to end: each padded place's row, whether it is live, and each row's place."""

    padded_rows: Any
    is_live: Any
    padded_places: Any


def padding(lengths: np.ndarray, multiple: int = 1) -> Padding:
    steps = np.arange(lengths.max() + -lengths.max() % multiple)
    is_live = steps < lengths[:, None]
    return Padding(
        ((lengths.cumsum() - lengths)[:, None] + steps) * is_live, is_live, np.flatnonzero(is_live)
    )


class PieceWindows:
    """`marks` are the pieces that open a window, close it, and stand for a word that has none.

    A fourth is a piece that is only a space. It is left out before punctuation, and in scripts without
    spaces. Otherwise it would be every second piece of Chinese, whose characters are each a word here.
    """

    def __init__(self, cutter: Cutter, marks: list[int], limit: int) -> None:
        self.cutter, self.marks = cutter, marks
        self.room = limit - 2
        self.most_pieces = min(MOST_PIECES, self.room // 4)

    def leave_out_spaces(self) -> None:
        """Find the fourth mark. Only SentencePiece's tokenizers have one."""
        pieces = self.cutter.cut([_UNKNOWN_LETTER])[0].tolist()
        if pieces[1:] == self.marks[2:3]:
            self.marks = [*self.marks[:3], pieces[0]]

    def read(self, text: Text) -> dict[str, np.ndarray]:
        """Return each piece, its place in its window and its token, and the rows that stand for each token.

        Those are its first, and all of them: `own_rows` from its `own_starts` on. The marks belong to the
        token after the last. `piece_lengths` counts each sentence's rows.
        """
        pieces, sizes = self._cut(text)
        bounds, lengths = np.r_[0, sizes.cumsum()], text.lengths()
        ranges = [
            (sentence, *window)
            for sentence, (end, length) in enumerate(zip(lengths.cumsum(), lengths, strict=True))
            for window in self._windows(bounds, end - length, end)
        ]
        sentences, starts, ends, own_starts, own_ends = np.array(ranges, np.int64).reshape(-1, 5).T
        window_lengths = bounds[ends] - bounds[starts] + 2
        openings = window_lengths.cumsum() - window_lengths
        places = np.arange(window_lengths.sum()) - openings.repeat(window_lengths)
        sources = places + (bounds[starts] - 1).repeat(window_lengths)
        sources[openings], sources[openings + window_lengths - 1] = -2, -1
        shifts = (openings + 1 - bounds[starts]).repeat(own_ends - own_starts)
        return {
            "pieces": np.r_[pieces, self.marks[:2]][sources],
            "places": places,
            "owners": np.r_[np.arange(len(sizes)).repeat(sizes), len(sizes), len(sizes)][sources],
            "firsts": bounds[:-1] + shifts,
            "own_rows": np.arange(len(pieces)) + shifts.repeat(sizes),
            "own_starts": bounds[:-1],
            "window_lengths": window_lengths,
            "piece_lengths": np.bincount(sentences, window_lengths, len(lengths)).astype(np.int64),
        }

    def _cut(self, text: Text) -> tuple[np.ndarray, np.ndarray]:
        words, index = text.distinct_words()
        pieces, counts = self.cutter.cut(words)
        firsts = counts.cumsum() - counts
        for space in self.marks[3:]:
            is_joined = np.fromiter(map(_FOLLOWS_NO_SPACE.match, words), bool, len(words))
            has_space = is_joined & (counts > 1) & (np.r_[pieces, space][firsts] == space)
            firsts, counts = firsts + has_space, counts - has_space
        firsts, counts = firsts[index], counts[index]
        sizes = counts.clip(1, self.most_pieces)
        places = np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)
        is_late = places >= max(1, self.most_pieces - _LAST_PIECES)
        sources = firsts.repeat(sizes) + places + is_late * (counts - sizes).repeat(sizes)
        sources[(counts == 0).repeat(sizes)] = -1
        return np.r_[pieces.astype(np.int64), self.marks[2]][sources], sizes

    def _windows(self, bounds: np.ndarray, first: int, last: int) -> Iterator[tuple[int, int, int, int]]:
        """Yield the tokens that each window reads, and those that it answers for, which have context."""
        context, own_start = self.room // 4, first
        while own_start < last:
            start = max(first, int(bounds.searchsorted(bounds[own_start] - context)))
            end = min(last, int(bounds.searchsorted(bounds[start] + self.room, "right")) - 1)
            own_end = end if end == last else int(bounds.searchsorted(bounds[end] - context))
            yield start, end, own_start, own_end
            own_start = own_end
