"""The labels that a model can never get right, whatever its weights."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from nerlift.text.document import document_of
from nerlift.text.segmenting.segmenter import Segmenter
from nerlift.text.segmenting.windows import stays_whole
from nerlift.text.sentence import Sentence, Span

INSIDE_A_WORD = "start or end inside a word"
ACROSS_A_CUT = "run across a sentence's end"
OVERLAPPED = "overlap another"

# Whole words between spaces, or before a comma. No segmenter joins those to more, or cuts a text among them.
_PLAIN = re.compile(r"(?:(?<=[^\W_] )|(?<=[.,;:!?] )|^)[^\W_]++(?: [^\W_]++)*+")
_PLAIN_END = re.compile(r" |[,;]?$|[,;] ")


def is_within_reach(record: Sentence) -> bool:
    """Say whether any segmenter would do. If not, `out_of_reach` tells."""
    if record.overlapped:
        return False
    if not record.spans or (not record.is_raw and stays_whole(record.tokens, is_raw=False)):
        return True
    text = record.text
    return all(
        _PLAIN.fullmatch(text, start, end) and _PLAIN_END.match(text, end) and text[start:end].isascii()
        for start, end, _ in record.character_spans
    )


def out_of_reach(segmenter: Segmenter, record: Sentence) -> Iterator[tuple[Span, str]]:
    """Yield each such span of characters, and the reason."""
    yield from ((span, OVERLAPPED) for span in record.overlapped)
    if not record.spans:
        return
    segmented = segmenter.segment(document_of(record))
    offsets = segmented.offsets
    if offsets is record.offsets and not segmented.windows:
        return
    starts, ends = {start for start, _ in offsets}, {end for _, end in offsets}
    # Windows that overlap can hand an entity on.
    cuts = [offsets[part.start][0] for part in segmented.windows if part.start == part.own_start]
    for span in record.character_spans:
        if span.start not in starts or span.end not in ends:
            yield span, INSIDE_A_WORD
        elif bisect_right(cuts, span.start) < bisect_right(cuts, span.end - 1):
            yield span, ACROSS_A_CUT
