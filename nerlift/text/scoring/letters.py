"""Spans as ranges of a text's letters, which do not depend on how it was cut into tokens and sentences."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

import regex

from nerlift.text.sentence import Sentence, Span

_UNSEEN = regex.compile(r"[\s\p{Cc}\p{Default_Ignorable_Code_Point}]+")

SpanLists = list[list[Span]]


def letters(text: str) -> str:
    """Return what every way of tokenising `text` has in common."""
    if text.isascii() and text.isprintable():
        return text.replace(" ", "")
    return unicodedata.normalize("NFD", _UNSEEN.sub("", text))


def letter_spans(records: Iterable[Sentence]) -> list[Span]:
    """Return the labels as ranges of all the records' `letters` in a row."""
    spans, origin = [], 0
    for record in records:
        labels = record.gold_spans
        edges = sorted({0, len(record.text), *(edge for span in labels for edge in span[:2])})
        sizes = (len(letters(record.text[start:end])) for start, end in pairwise(edges))
        places = dict(zip(edges, accumulate(sizes, initial=origin), strict=True))
        spans += [Span(places[start], places[end], label) for start, end, label in labels]
        origin = places[len(record.text)]
    return spans


def by_gold_record(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> tuple[SpanLists, SpanLists]:
    """Return both labellings' `letter_spans`, each under the gold record in which it starts."""
    ends = [*accumulate(len(letters(record.text)) for record in gold)]
    sides: tuple[SpanLists, SpanLists] = [[] for _ in gold], [[] for _ in gold]
    for side, records in zip(sides, (gold, predicted), strict=True):
        for span in letter_spans(records):
            side[bisect_right(ends, span.start, hi=len(ends) - 1)].append(span)
    return sides
