"""Documents in a file that names none: its records often run through one text after another."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from math import sqrt

from nerlift.text.sentence import Sentence

_STRETCHES = 7
# A file that is sorted by topic has most of a type in one stretch, which training cannot spare.
_MOST_OF_A_TYPE, _MOST_SORTED = 0.6, 0.2


def with_documents(sentences: Sequence[Sentence]) -> Sequence[Sentence]:
    """Where neighbours share their names, make each of a few stretches of the file a document."""
    if any(each.document not in (None, each.origin and each.origin.record) for each in sentences):
        return sentences
    names = [{entity.text.casefold() for entity in sentence.entities} for sentence in sentences]
    starts = [n for n, each in enumerate(sentences) if not (each.origin and each.origin.number)]
    by_record = [set().union(*names[start:end]) for start, end in pairwise([*starts, len(sentences)])]
    if not _neighbours_share([found for found in by_record if found]):
        return sentences
    stretches = [sentences[start:end] for start, end in pairwise(_cuts(names, starts))]
    if _is_sorted_by_type(stretches):
        return sentences
    return [replace(each, document=f"part {n}") for n, stretch in enumerate(stretches, 1) for each in stretch]


def _neighbours_share(names: Sequence[set[str]]) -> bool:
    def sharing(distance: int) -> int:
        return sum(not each.isdisjoint(names[(n + distance) % len(names)]) for n, each in enumerate(names))

    near, far = sharing(1), (sharing(len(names) // 3) + sharing(len(names) // 2)) / 2
    return near >= 1.5 * far and near - far > 3 * sqrt(far + 1)


def _cuts(names: Sequence[set[str]], starts: Sequence[int]) -> list[int]:
    """Cut about evenly, before the records across which the fewest names recur."""
    size = len(names) / _STRETCHES
    changes = [0] * (len(names) + 1)
    last: dict[str, int] = {}
    for number, found in enumerate(names):
        for name in found:
            if number - last.get(name, -len(names)) < size:
                changes[last[name] + 1] += 1
                changes[number + 1] -= 1
            last[name] = number
    crossing, cuts = [*accumulate(changes)], {0, len(names)}
    for middle in (size * part for part in range(1, _STRETCHES)):
        nearby = starts[bisect_left(starts, middle - 0.35 * size) : bisect_left(starts, middle + 0.35 * size)]
        cuts.add(min(((crossing[at], abs(at - middle), at) for at in nearby), default=(0, 0, 0))[2])
    return sorted(cuts)


def _is_sorted_by_type(stretches: Sequence[Sequence[Sentence]]) -> bool:
    counts: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for number, stretch in enumerate(stretches):
        for span in (span for sentence in stretch for span in sentence.spans):
            counts[span.label][number] += 1
    gathered = sum(
        each.total() for each in counts.values() if max(each.values()) > _MOST_OF_A_TYPE * each.total()
    )
    return gathered > _MOST_SORTED * sum(each.total() for each in counts.values())
