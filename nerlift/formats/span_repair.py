"""Tokens with tags, or text with character spans, made into a `Sentence` with every repair noted."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from nerlift.formats import limits
from nerlift.formats.offsets import Mark, in_code_points
from nerlift.formats.read_options import OPENED_INSIDE, Reading
from nerlift.text.alignment import columns_for, split_at, trimmed
from nerlift.text.schemes import spans_from_tags
from nerlift.text.segmenting.tokeniser import cut
from nerlift.text.sentence import Columns, Offsets, Sentence, Span

_EMPTY_SPANS = "spans that cover no text, left out"


def from_tags(
    reading: Reading, line: int, tokens: Sequence[str], tags: Sequence[str], columns: Columns, **rest: Any
) -> Sentence:
    """`tags` is empty for unlabelled tokens. `rest` goes to `Sentence`."""
    _check_lengths(reading, line, tokens)
    spans = spans_from_tags(tags)
    for start, _, label in spans:
        # IOB1 opens a span with I- as a rule, and with B- only straight after another of its type.
        if tags[start][0] not in "Bb":
            if tags[start][0] not in "SsUuWw":
                reading.note(OPENED_INSIDE, reading.line_of(line, start))
        elif not start or tags[start - 1][2:] != label:
            reading.b_openings += 1
    if all(map(str.strip, tokens)):
        return Sentence(tokens, spans, columns=columns, line=line, **rest)

    kept = [index for index, token in enumerate(tokens) if token.strip()]
    for index in sorted(set(range(len(tokens))).difference(kept)):
        reading.note("empty tokens, left out", reading.line_of(line, index))
    if line in reading.token_lines:
        reading.token_lines[line] = [reading.line_of(line, index) for index in kept]
    moved = [Span(bisect_left(kept, start), bisect_left(kept, end), label) for start, end, label in spans]
    spans = [span for span in moved if span.start < span.end]
    for _ in range(len(moved) - len(spans)):
        reading.note(_EMPTY_SPANS, line)
    if rest.get("offsets"):
        rest["offsets"] = [rest["offsets"][index] for index in kept]
    return Sentence([tokens[index] for index in kept], spans, columns=_take(columns, kept), line=line, **rest)


def from_marks(
    reading: Reading,
    line: int,
    text: str,
    marks: Sequence[Mark],
    offsets: Offsets | None,
    columns: Columns,
    **rest: Any,
) -> Sentence:
    """With no `offsets` for its tokens, the text is tokenised here."""
    if len(text) > limits.LINE_CHARACTERS:
        raise reading.error(
            line, f"the text is longer than the limit of {limits.LINE_CHARACTERS:,} characters. Split it."
        )
    if offsets is None and not reading.tokenised:
        _check_lengths(reading, line, cut(text)[0] if len(text) > limits.TOKEN_CHARACTERS else ())
        return Sentence((), text=text, line=line, **{**rest, "is_raw": True})
    marks, overlapped = _without_overlaps(reading, text, in_code_points(reading, text, marks))
    given = cut(text)[1] if offsets is None else offsets
    pieces = split_at(text, given, (edge for mark in marks for edge in (mark.start, mark.end)))
    spans = []
    for mark in marks:
        first, last = bisect_left(pieces, (mark.start,)), bisect_left(pieces, (mark.end,))
        if first < last:
            spans.append(Span(first, last, mark.label))
        else:
            reading.note(_EMPTY_SPANS, mark.line)
    tokens = [text[start:end] for start, end in pieces]
    _check_lengths(reading, line, tokens)
    # Tokens that the labels have cut would give those labels away.
    rest["is_raw"] = rest.get("is_raw") or offsets is None or len(pieces) > len(offsets)
    columns = columns_for(pieces, columns, given)
    return Sentence(tokens, spans, text, pieces, columns, line=line, overlapped=overlapped, **rest)


def locate(tokens: Sequence[str], text: str) -> Offsets | None:
    """Return each token's place in `text`, or None if the tokens do not spell it."""
    offsets, end = [], 0
    for token in map(str.strip, tokens):
        start = text.find(token, end)
        if start < 0 or (start > end and any(map(str.isalnum, text[end:start]))):
            return None
        end = start + len(token)
        offsets.append((start, end))
    return None if any(map(str.isalnum, text[end:])) else offsets


def _check_lengths(reading: Reading, line: int, tokens: Sequence[str]) -> None:
    if (longest := max(map(len, tokens), default=0)) > limits.TOKEN_CHARACTERS:
        raise reading.error(
            reading.line_of(line, [*map(len, tokens)].index(longest)),
            f"a token has {longest:,} characters; the limit is {limits.TOKEN_CHARACTERS:,}. Split it.",
        )


def _take(columns: Columns, indices: Sequence[int]) -> Columns:
    return {name: tuple(values[index] for index in indices) for name, values in columns.items()}


def _without_overlaps(reading: Reading, text: str, marks: Sequence[Mark]) -> tuple[list[Mark], list[Span]]:
    """Return the marks to train on, and the spans that lost to a longer or an earlier one."""
    marks = [Mark(*trimmed(text, mark.start, mark.end), mark.label, mark.line) for mark in marks]
    kept: dict[Span, Mark] = {}
    overlapped: dict[Span, None] = {}
    taken = bytearray(len(text))
    for mark in sorted(marks, key=lambda mark: (mark.start - mark.end, mark.start)):
        start, end, _ = span = Span(mark.start, mark.end, mark.label)
        if start == end:
            reading.note(_EMPTY_SPANS, mark.line)
        elif span in kept or span in overlapped:
            reading.note("spans given twice, kept once", mark.line)
        elif taken[start] or taken[end - 1]:  # No span kept so far is short enough to lie between these.
            reading.note("spans that overlap a longer or equal one, left out except in scores", mark.line)
            overlapped[span] = None
        else:
            taken[start:end] = b"\1" * (end - start)
            kept[span] = mark
    return [*kept.values()], [*overlapped]
