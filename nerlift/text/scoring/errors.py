"""Each difference between two labellings of a text, and its kind."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nerlift.text.sentence import Span

KINDS = BOUNDARY, TYPE, BOTH, MISSED, SPURIOUS = "boundary", "type", "boundary and type", "missed", "spurious"


class Mismatch(NamedTuple):
    """A gold span that was not found with the wrong prediction that stands for it, or either one alone."""

    gold: Span | None
    predicted: Span | None

    @property
    def span(self) -> Span:
        span = self.gold or self.predicted
        assert span
        return span

    @property
    def kind(self) -> str:
        if not (self.gold and self.predicted):
            return MISSED if self.gold else SPURIOUS
        if self.gold[:2] == self.predicted[:2]:
            return TYPE
        return BOUNDARY if self.gold.label == self.predicted.label else BOTH


def mismatches(gold: Iterable[Span], predicted: Iterable[Span]) -> list[Mismatch]:
    """Pair wrong spans that overlap, each at most once: the same bounds first, and then the same type."""
    wanted, found = {*gold}, {*predicted}
    wanted, found = wanted - found, found - wanted

    def closeness(pair: tuple[Span, Span]) -> tuple[bool, bool, int]:
        a, b = pair
        return a[:2] == b[:2], a.label == b.label, min(a.end, b.end) - max(a.start, b.start)

    paired = []
    for a, b in sorted(_overlapping(sorted(wanted), sorted(found)), key=closeness, reverse=True):
        if a in wanted and b in found:
            paired.append(Mismatch(a, b))
            wanted.remove(a)
            found.remove(b)
    alone = [Mismatch(span, None) for span in wanted] + [Mismatch(None, span) for span in found]
    return sorted(paired + alone, key=lambda each: each.span)


def _overlapping(gold: Sequence[Span], predicted: Sequence[Span]) -> Iterator[tuple[Span, Span]]:
    """Both are sorted, and predictions never overlap each other."""
    first = 0
    for span in gold:
        while first < len(predicted) and predicted[first].end <= span.start:
            first += 1
        at = first
        while at < len(predicted) and predicted[at].start < span.end:
            yield span, predicted[at]
            at += 1
