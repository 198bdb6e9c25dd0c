"""Long labelled records as pieces of a size to train on, and the pieces as records again."""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, pairwise

from nerlift.text.alignment import covering_tokens
from nerlift.text.segmenting.breaks import UNFITTED, BreakRules, fit_break_rules
from nerlift.text.segmenting.windows import stays_whole, windows
from nerlift.text.sentence import Origin, Sentence, Span, columns_between

_MOST_TOKENS_TO_FIT = 200_000


def training_sentences(records: Iterable[Sentence]) -> list[Sentence]:
    """Cut the records where a model trained on them will cut. Pieces that were cut before are cut anew."""
    records = [record for record in rejoined(records) if record.tokens]
    if all(stays_whole(record.tokens, record.is_raw) for record in records):
        return records
    rules = fit_break_rules(sample_to_fit(records))
    return [piece for record in records for piece in split_record(record, rules)]


def sample_to_fit(records: Sequence[Sentence]) -> Sequence[Sentence]:
    """Return distinct records from all over a corpus, enough of them to fit rules on."""
    records = [*{record.text: record for record in records}.values()]
    return records[:: 1 + sum(map(len, records)) // _MOST_TOKENS_TO_FIT]


def split_record(
    record: Sentence, rules: BreakRules = UNFITTED, also_whole: Sequence[Span] = ()
) -> list[Sentence]:
    """Cut a long record where tagging's windows meet, but never inside one of its spans or `also_whole`."""
    if stays_whole(record.tokens, record.is_raw) or not record.can_be_cut:
        return [record]
    rejected = [span for each in record.rejected for span in covering_tokens(record.offsets, [each])]
    whole = (*record.spans, *rejected, *also_whole)
    inside = {token for span in whole for token in range(span.start + 1, span.end)}
    allowed = [token for token in range(len(record) + 1) if token not in inside]
    cuts = {
        allowed[bisect_right(allowed, window.own_start) - 1]
        for window in windows(record.tokens, record.text, record.offsets, rules)
        if window.start < window.own_start or window.own_start not in inside
    }
    if len(cuts) == 1:
        return [record]
    key = hashlib.sha256(record.text.encode(errors="replace")).hexdigest()[:16]
    overlapped = sorted(record.overlapped)
    return [
        _piece(record, start, end, overlapped, key, number)
        for number, (start, end) in enumerate(pairwise([*sorted(cuts), len(record)]))
    ]


def _piece(record: Sentence, start: int, end: int, overlapped: list[Span], key: str, number: int) -> Sentence:
    inside = slice(bisect_left(record.spans, (start,)), bisect_left(record.spans, (end,)))
    first, last = record.offsets[start][0], record.offsets[end - 1][1]
    return replace(
        record,
        tokens=record.tokens[start:end],
        spans=_moved(record.spans[inside], -start),
        text=record.text[first:last],
        offsets=[(a - first, b - first) for a, b in record.offsets[start:end]],
        columns=columns_between(record.columns, start, end),
        document=record.document or key,
        scores=record.scores[inside],
        overlapped=_moved(
            overlapped[bisect_left(overlapped, (first,)) : bisect_left(overlapped, (last,))], -first
        ),
        partial=record.partial_with(
            _moved([span for span in record.rejected if first <= span.start and span.end <= last], -first)
        ),
        origin=Origin(key, number, record.text[record.offsets[start - 1][1] : first] if start else ""),
    )


def _moved(spans: Iterable[Span], distance: int) -> list[Span]:
    return [Span(start + distance, end + distance, label) for start, end, label in spans]


def rejoined(sentences: Iterable[Sentence]) -> list[Sentence]:
    """Join each run of pieces that stood side by side, since labels had a say in where they were cut."""
    runs: list[list[Sentence]] = []
    for sentence in sentences:
        origin, before = sentence.origin, runs[-1][-1].origin if runs else None
        if origin and before and (before.record, before.number + 1) == (origin.record, origin.number):
            runs[-1].append(sentence)
        else:
            runs.append([sentence])
    return [_joined(run) if len(run) > 1 else run[0] for run in runs]


def _joined(pieces: Sequence[Sentence]) -> Sentence:
    texts: list[str] = []
    size = 0
    offsets: list[tuple[int, int]] = []
    spans, overlapped, rejected = [], [], []
    for piece in pieces:
        gap = piece.origin.gap if piece.origin and offsets else ""
        size += len(gap)
        spans += _moved(piece.spans, len(offsets))
        overlapped += _moved(piece.overlapped, size)
        rejected += _moved(piece.rejected, size)
        offsets += [(start + size, end + size) for start, end in piece.offsets]
        texts += gap, piece.text
        size += len(piece.text)
    return replace(
        pieces[0],
        tokens=[*chain.from_iterable(piece.tokens for piece in pieces)],
        spans=spans,
        text="".join(texts),
        offsets=offsets,
        columns={
            name: [value for piece in pieces for value in piece.columns[name]] for name in pieces[0].columns
        },
        scores=[score for piece in pieces for score in piece.scores],
        overlapped=overlapped,
        partial=pieces[0].partial and pieces[0].partial._replace(rejected=rejected),
        origin=None,
    )
