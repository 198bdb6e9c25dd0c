"""The labels that a model can never get right, whatever its weights."""

from bisect import bisect_right
from collections.abc import Iterator

from nerlift.text.document import document_of
from nerlift.text.segmenting.segmenter import Segmenter
from nerlift.text.sentence import Sentence, Span

INSIDE_A_WORD = "start or end inside a word"
ACROSS_A_CUT = "run across a sentence's end"
OVERLAPPED = "overlap another"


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
