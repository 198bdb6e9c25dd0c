"""Long records to pieces that a tagger can take, and the pieces' predictions back to the record's."""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import regex

from nerlift.text.sentence import Sentence, Span

MAX_WHOLE_TOKENS = 64
"""A record of up to this many tokens, such as a tweet, is never cut."""

MAX_SENTENCE_TOKENS = 256
"""A sentence of up to this many tokens is never cut."""

_CONTEXT = 32
"""Tokens that a window reads on each side of those it answers for."""

_LINE_BREAK = regex.compile(r"\R")
_WRAP = regex.compile(r"[\w,] ?\r?\n *+\p{Ll}")
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}+")
_CLOSER = regex.compile(r"[\p{Pe}\p{Pf}\"']+")

Offsets = Sequence[tuple[int, int]]


class Window(NamedTuple):
    """`tokens[start:end]`, of which those outside `own_start:own_end` are context that a neighbour owns."""

    start: int
    end: int
    own_start: int
    own_end: int


def split_record(record: Sentence, also_whole: Sequence[Span] = ()) -> list[Sentence]:
    """Cut a long record into sentences, never inside one of its spans or of `also_whole`."""
    if _stays_whole(record.tokens, record.text):
        return [record]
    inside = {token for span in (*record.spans, *also_whole) for token in range(span.start + 1, span.end)}
    allowed = [token for token in range(len(record) + 1) if token not in inside]
    starts = [at for at in _sentence_starts(record.tokens, record.text, record.offsets) if at not in inside]
    cuts = {
        allowed[bisect_right(allowed, start) - 1]
        for sentence in pairwise([*starts, len(record)])
        for start, _ in _even_parts(*sentence)
    }
    if len(cuts) == 1:
        return [record]
    document = record.document or hashlib.sha256(record.text.encode(errors="replace")).hexdigest()[:16]
    return [_piece(record, start, end, document) for start, end in pairwise([*sorted(cuts), len(record)])]


def windows(tokens: Sequence[str], text: str, offsets: Offsets) -> list[Window]:
    """Return the token ranges to tag: the whole record, its sentences, or overlapping parts of those."""
    if _stays_whole(tokens, text):
        return [Window(0, len(tokens), 0, len(tokens))]
    return [
        Window(max(first, start - _CONTEXT), min(last, end + _CONTEXT), start, end)
        for first, last in sentence_ranges(tokens, text, offsets)
        for start, end in _even_parts(first, last)
    ]


def sentence_ranges(tokens: Sequence[str], text: str, offsets: Offsets) -> Iterator[tuple[int, int]]:
    return pairwise([*_sentence_starts(tokens, text, offsets), len(tokens)])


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


def _stays_whole(tokens: Sequence[str], text: str) -> bool:
    # Whoever cut a text into tokens beforehand has also chosen where its sentences end.
    return len(tokens) <= MAX_WHOLE_TOKENS or (
        len(tokens) <= MAX_SENTENCE_TOKENS and text == " ".join(tokens)
    )


def _sentence_starts(tokens: Sequence[str], text: str, offsets: Offsets) -> Iterator[int]:
    # Where lines often go on in lower case, the text is wrapped to a width and only an empty line is a break.
    wrapped = 4 * len(_WRAP.findall(text)) > text.count("\n")
    yield 0
    ended = False
    for index in range(1, len(tokens)):
        before, token = tokens[index - 1], tokens[index]
        gap = text[offsets[index - 1][1] : offsets[index][0]]
        ended = ended or (not before.isalnum() and bool(_SENTENCE_END.fullmatch(before)))
        if gap != " " and len(_LINE_BREAK.findall(gap)) > wrapped:
            yield index
        elif not ended or _SENTENCE_END.fullmatch(token) or (not gap and _CLOSER.fullmatch(token)):
            continue
        elif (gap or not before.isascii()) and not (token[:1].islower() or token[:1].isdigit()):
            yield index
        ended = False


def _even_parts(start: int, end: int) -> list[tuple[int, int]]:
    length = end - start
    count = 1 if length <= MAX_SENTENCE_TOKENS else -(-length // (MAX_SENTENCE_TOKENS - 2 * _CONTEXT))
    return list(pairwise(start + length * part // count for part in range(count + 1)))


def _piece(record: Sentence, start: int, end: int, document: str) -> Sentence:
    inside = slice(bisect_left(record.spans, (start,)), bisect_left(record.spans, (end,)))
    origin = record.offsets[start][0]
    return replace(
        record,
        tokens=record.tokens[start:end],
        spans=[Span(span.start - start, span.end - start, span.label) for span in record.spans[inside]],
        text=record.text[origin : record.offsets[end - 1][1]],
        offsets=[(first - origin, last - origin) for first, last in record.offsets[start:end]],
        columns={name: values[start:end] for name, values in record.columns.items()},
        document=document,
        scores=record.scores[inside],
    )
