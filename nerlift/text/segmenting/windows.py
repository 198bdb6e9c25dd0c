"""A long text in parts that a network can take, and the parts' predictions back to the text's."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from nerlift.text.segmenting.breaks import LINE, MAX_WHOLE_TOKENS, PARAGRAPH, BreakRules, find_breaks
from nerlift.text.sentence import Offsets, Span

MAX_SENTENCE_TOKENS = 256
"""A sentence of up to this many tokens is never cut."""

# The tokens that a window reads on each side of those it answers for.
_CONTEXT_IN_A_SENTENCE, _CONTEXT_OF_LINES = 32, 16


class Window(NamedTuple):
    """`tokens[start:end]`, of which those outside `own_start:own_end` are context that a neighbour owns."""

    start: int
    end: int
    own_start: int
    own_end: int


def stays_whole(tokens: Sequence[str], is_raw: bool) -> bool:
    # Whoever cut a text into tokens beforehand has also chosen where its sentences end.
    return len(tokens) <= (MAX_WHOLE_TOKENS if is_raw else MAX_SENTENCE_TOKENS)


def windows(tokens: Sequence[str], text: str, offsets: Offsets, rules: BreakRules) -> list[Window]:
    """Return the token ranges to tag: sentences, or overlapping parts of those."""
    # Windows that meet at one of these overlap.
    soft = rules.crossed & {LINE, PARAGRAPH} | rules.shown & {LINE}
    starts: list[list[int]] = [[0]]
    for index, kind in find_breaks(tokens, text, offsets):
        if kind in soft:
            starts[-1].append(index)
        elif kind not in rules.crossed:
            starts.append([index])
    found = []
    for lines, last in zip(starts, [*(lines[0] for lines in starts[1:]), len(tokens)], strict=True):
        for group in _groups_of_lines(lines, last):
            parts = _even_parts(*group)
            context = _CONTEXT_IN_A_SENTENCE if len(parts) > 1 else _CONTEXT_OF_LINES
            found += [Window(max(lines[0], a - context), min(last, b + context), a, b) for a, b in parts]
    return found


def _groups_of_lines(starts: Sequence[int], last: int) -> Iterator[tuple[int, int]]:
    first = starts[0]
    for start, end in pairwise([*starts[1:], last]):
        if end - first > MAX_WHOLE_TOKENS:
            yield first, start
            first = start
    yield first, last


def _even_parts(start: int, end: int) -> list[tuple[int, int]]:
    length = end - start
    count = (
        1
        if length <= MAX_SENTENCE_TOKENS
        else -(-length // (MAX_SENTENCE_TOKENS - 2 * _CONTEXT_IN_A_SENTENCE))
    )
    return list(pairwise(start + length * part // count for part in range(count + 1)))


def merge_windows(
    parts: Sequence[Window], spans: Sequence[Sequence[Span]], scores: Sequence[Sequence[float]]
) -> tuple[list[Span], list[float]]:
    """Return the record's spans and scores from each window's, which count tokens from the window's start.

    A window answers for the spans that touch its own tokens. Where two windows disagree, the earlier holds.
    """
    merged: list[Span] = []
    merged_scores: list[float] = []
    reaches_edge = False
    for window, window_spans, window_scores in zip(parts, spans, scores, strict=True):
        for (first, last, label), score in zip(window_spans, window_scores, strict=True):
            start, end = window.start + first, window.start + last
            free_from = merged[-1].end if merged else 0
            if reaches_edge and start < free_from < end and label == merged[-1].label:
                # An entity longer than the context ran to the last window's edge, and goes on in this one.
                merged[-1] = merged[-1]._replace(end=end)
                merged_scores[-1] = min(merged_scores[-1], score)
            elif free_from <= start < window.own_end and end > window.own_start:
                merged.append(Span(start, end, label))
                merged_scores.append(score)
            else:
                continue
            reaches_edge = end == window.end
    return merged, merged_scores
