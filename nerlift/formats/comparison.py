"""Two files' spans over the same text, lined up however each cut it into tokens and sentences."""

from collections.abc import Sequence
from itertools import takewhile

from nerlift.errors import NerliftError
from nerlift.formats.read_options import Reading, brief
from nerlift.text.scoring.letters import SpanLists, by_gold_record, letters
from nerlift.text.sentence import Sentence


def line_up(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], gold_file: Reading, predicted_file: Reading
) -> tuple[SpanLists, SpanLists]:
    """Return `by_gold_record`, or refuse files that differ in their text."""
    texts = ["".join(letters(record.text) for record in records) for records in (gold, predicted)]
    if texts[0] != texts[1]:
        same = sum(takewhile(bool, map(str.__eq__, *texts, strict=False)))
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
