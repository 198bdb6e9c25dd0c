"""Two files' spans over the same text, lined up however each cut it into tokens and sentences."""

import logging
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile

import regex

from nerlift.corpus.formats.context import Reading, brief
from nerlift.errors import NerliftError
from nerlift.text.sentence import Sentence, Span

log = logging.getLogger(__name__)

_UNSEEN = regex.compile(r"[\s\p{Cc}\p{Default_Ignorable_Code_Point}]+")

SpanLists = list[Sequence[Span]]


def letters(text: str) -> str:
    """Return what every way of tokenising `text` has in common."""
    if text.isascii() and text.isprintable():
        return text.replace(" ", "")
    return unicodedata.normalize("NFD", _UNSEEN.sub("", text))


def letter_spans(records: Iterable[Sentence]) -> list[Span]:
    """Return the spans as ranges of all the records' `letters` in a row."""
    spans, origin = [], 0
    for record in records:
        bounds = list(accumulate((len(letters(token)) for token in record.tokens), initial=origin))
        spans += [Span(bounds[start], bounds[end], label) for start, end, label in record.spans]
        origin = bounds[-1]
    return spans


def line_up(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], gold_file: Reading, predicted_file: Reading
) -> tuple[SpanLists, SpanLists]:
    """Return the arguments of `count_spans`, or refuse files that differ in their text."""
    gold, predicted = ([record for record in records if record.tokens] for records in (gold, predicted))
    if [record.tokens for record in gold] == [record.tokens for record in predicted]:
        return [record.spans for record in gold], [record.spans for record in predicted]
    texts = [
        "".join(letters(token) for record in records for token in record.tokens)
        for records in (gold, predicted)
    ]
    if texts[0] != texts[1]:
        same = sum(takewhile(bool, map(str.__eq__, *texts)))
        raise NerliftError(
            f"{_place(predicted, predicted_file, same)}, where {_place(gold, gold_file, same)}. "
            "Both files need the same text in the same order."
        )
    log.info("The files cut the same text differently, so spans are compared by their characters.")
    return [letter_spans(gold)], [letter_spans(predicted)]


def _place(records: Sequence[Sentence], file: Reading, position: int) -> str:
    for record in records:
        for index, token in enumerate(record.tokens):
            position -= len(letters(token))
            if position < 0:
                return f"{file.name}, line {file.line_of(record.line or 1, index)} has {brief(token)}"
    return f"{file.name} ends at line {file.line_of(records[-1].line or 1, len(records[-1]) - 1)}"
