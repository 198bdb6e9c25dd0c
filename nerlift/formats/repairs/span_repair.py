"""One record's tags or marks made into a `Sentence`, with every repair noted."""

from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter

from nerlift.formats import limits
from nerlift.formats.read_options import OPENED_INSIDE, Reading
from nerlift.formats.repairs.draft import Draft, Mark
from nerlift.formats.repairs.tags import OTHER
from nerlift.text.alignment import columns_for, split_at, trimmed
from nerlift.text.schemes import tagged_ranges
from nerlift.text.segmenting.tokeniser import cut
from nerlift.text.sentence import Offsets, Partial, Sentence, Span, joined_offsets

_EMPTY_SPANS = "spans that cover no text, left out"
_START = attrgetter("start")


def read_tags(reading: Reading, line: int, tags: Sequence[str]) -> list[tuple[int, int, str]]:
    """Return the spans of standard tags."""
    spans = tagged_ranges(tags)
    for start, _, label in spans:
        # IOB1 opens a span with I- as a rule, and with B- only straight after another of its type.
        if tags[start][0] not in "Bb":
            if tags[start][0] not in "SsUuWw" and label.upper() != OTHER:
                reading.note(OPENED_INSIDE, reading.line_of(line, start))
        elif not start or tags[start - 1][2:] != label:
            reading.b_openings += 1
    return spans


def without_empty_tokens(reading: Reading, draft: Draft) -> Draft:
    """For tokens with spans. An entity keeps its other tokens."""
    tokens, line = draft.tokens or (), draft.line
    if all(map(str.strip, tokens)):
        return draft
    kept = [index for index, token in enumerate(tokens) if token.strip()]
    for index in sorted(set(range(len(tokens))).difference(kept)):
        reading.note("empty tokens, left out", reading.line_of(line, index))
    if reading.has_token_rows:
        reading.keep_token_lines([reading.line_of(line, index) for index in kept], line)
    moved = [(bisect_left(kept, start), bisect_left(kept, end), label) for start, end, label in draft.spans]
    draft.spans = [span for span in moved if span[0] < span[1]]
    for _ in range(len(moved) - len(draft.spans)):
        reading.note(_EMPTY_SPANS, line)
    draft.tokens = [tokens[index] for index in kept]
    draft.offsets = draft.offsets and [draft.offsets[index] for index in kept]
    draft.columns = {name: tuple(values[index] for index in kept) for name, values in draft.columns.items()}
    return draft


def check_lengths(reading: Reading, draft: Draft) -> None:
    if len(draft.text) > limits.LINE_CHARACTERS:
        raise reading.error(
            draft.line,
            f"the text is longer than the limit of {limits.LINE_CHARACTERS:,} characters. Split it.",
        )
    if len(draft.text or "".join(draft.tokens or ())) <= limits.TOKEN_CHARACTERS:
        return
    tokens = (
        draft.tokens or cut(" ".join(w for w in draft.text.split() if len(w) > limits.TOKEN_CHARACTERS))[0]
    )
    if (longest := max(map(len, tokens), default=0)) > limits.TOKEN_CHARACTERS:
        raise reading.error(
            reading.line_of(draft.line, [*map(len, tokens)].index(longest)),
            f"a token has {longest:,} characters; the limit is {limits.TOKEN_CHARACTERS:,}. Split it.",
        )


def sentence_of(reading: Reading, draft: Draft) -> Sentence:
    """The marks count code points by now. A text with no tokens gets the general tokeniser's."""
    text, tokens, offsets, columns = draft.text, draft.tokens, draft.offsets, draft.columns
    spans, is_raw = draft.spans, draft.is_raw or tokens is None
    overlapped: Sequence[Span] = ()
    if tokens is None:
        tokens, offsets = cut(text) if reading.tokenised else ((), ())
    if draft.marks:
        offsets = offsets or joined_offsets(tokens)
        if not (spans := _over_whole_tokens(offsets, draft.marks)):
            marks, overlapped = _without_overlaps(reading, text, draft.marks)
            pieces = split_at(text, offsets, (edge for mark in marks for edge in (mark.start, mark.end)))
            spans = _over_pieces(reading, pieces, marks)
            # Tokens that the labels have cut would give those labels away.
            is_raw = is_raw or len(pieces) > len(offsets)
            columns = columns_for(pieces, columns, offsets)
            tokens, offsets = [text[start:end] for start, end in pieces], pieces
    return Sentence(
        tokens,
        spans,  # type: ignore[arg-type]
        text,
        offsets or (),
        columns,
        draft.document,
        draft.fields,
        draft.line,
        is_raw=is_raw,
        overlapped=overlapped,
        partial=_partial(draft) if draft.review and draft.review.is_partial else None,
    )


def _partial(draft: Draft) -> Partial:
    accepted = {(mark.start, mark.end, mark.label) for mark in draft.marks}
    rejected = draft.review.rejected if draft.review else ()
    return Partial(skips=True, rejected=[span for span in rejected if span not in accepted])


def _over_whole_tokens(offsets: Offsets, marks: Sequence[Mark]) -> list[tuple[int, int, str]]:
    """Return the spans if none needs a repair, and otherwise none."""
    spans, last = [], 0
    for mark in sorted(marks, key=_START):
        first = bisect_left(offsets, (mark.start,), last)
        last = bisect_left(offsets, (mark.end,), first)
        if first == last or offsets[first][0] != mark.start or offsets[last - 1][1] != mark.end:
            return []
        spans.append((first, last, mark.label))
    return spans


def _over_pieces(reading: Reading, pieces: Offsets, marks: Sequence[Mark]) -> list[Span]:
    spans = []
    for mark in marks:
        first, last = bisect_left(pieces, (mark.start,)), bisect_left(pieces, (mark.end,))
        if first < last:
            spans.append(Span(first, last, mark.label))
        else:
            reading.note(_EMPTY_SPANS, mark.line)
    return spans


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
