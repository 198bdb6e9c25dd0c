"""Two files' spans over the same text, lined up however each cut it into tokens and sentences."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise, takewhile

import regex

from nerlift.corpus.formats.context import Reading, brief
from nerlift.errors import NerliftError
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


def line_up(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], gold_file: Reading, predicted_file: Reading
) -> tuple[SpanLists, SpanLists]:
    """Return `by_gold_record`, or refuse files that differ in their text."""
    texts = ["".join(letters(record.text) for record in records) for records in (gold, predicted)]
    if texts[0] != texts[1]:
        same = sum(takewhile(bool, map(str.__eq__, *texts)))
        raise NerliftError(
            f"{_place(predicted, predicted_file, same)}, where {_place(gold, gold_file, same)}. "
            "Both files need the same text in the same order."
        )
    return by_gold_record(gold, predicted)


def _place(records: Sequence[Sentence], file: Reading, position: int) -> str:
    for record in records:
        for index, token in enumerate(record.tokens):
            position -= len(letters(token))
            if position < 0:
                return f"{file.name}, line {file.line_of(record.line or 1, index)} has {brief(token)}"
    return f"{file.name} ends at line {file.line_of(records[-1].line or 1, len(records[-1]) - 1)}"
