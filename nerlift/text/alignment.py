"""Spans of characters as spans of tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from operator import itemgetter

from nerlift.text.sentence import Columns, Offsets, Sentence, Span

_START, _END = itemgetter(0), itemgetter(1)


def covering_tokens(offsets: Offsets, spans: Iterable[Span]) -> list[Span]:
    """Widen each of the sorted spans to whole tokens. Where two then share a token, the first has it."""
    found: list[Span] = []
    for start, end, label in spans:
        first = max(bisect_right(offsets, start, key=_END), found[-1].end if found else 0)
        if first < (last := bisect_left(offsets, end, key=_START)):
            found.append(Span(first, last, label))
    return found


def split_at(text: str, offsets: Offsets, edges: Iterable[int]) -> list[tuple[int, int]]:
    """Cut the tokens that hold an edge. A part that is only spaces is left out."""
    cuts = sorted({*edges})
    parts = []
    for start, end in offsets:
        if inside := cuts[bisect_right(cuts, start) : bisect_left(cuts, end)]:
            parts += [trimmed(text, *part) for part in pairwise([start, *inside, end])]
        else:
            parts.append((start, end))
    return [(start, end) for start, end in parts if text[start:end].strip()]


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    covered = text[start:end]
    start += len(covered) - len(covered.lstrip())
    return start, start + len(covered.strip())


def columns_for(offsets: Offsets, columns: Columns, old_offsets: Offsets) -> Columns:
    """Give each new token the cells of the old token in which it starts."""
    if not columns or offsets is old_offsets:
        return columns
    rows = [max(bisect_right(old_offsets, start, key=_START) - 1, 0) for start, _ in offsets]
    return {name: tuple(values[row] for row in rows) for name, values in columns.items()}


def cut_to_fit(record: Sentence, spans: Sequence[Span]) -> Sentence:
    """Return the record with its tokens cut wherever one of these spans of characters starts or ends."""
    edges = {edge for span in spans for edge in span[:2]}
    if not edges or edges <= {*chain.from_iterable(record.offsets)}:
        return record
    offsets = split_at(record.text, record.offsets, edges)
    return replace(
        record,
        tokens=[record.text[start:end] for start, end in offsets],
        spans=covering_tokens(offsets, record.character_spans),
        offsets=offsets,
        columns=columns_for(offsets, record.columns, record.offsets),
    )
