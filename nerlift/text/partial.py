"""What a corpus's labels leave open: types that a file never marks, and an end that nobody reached."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from nerlift.text.entity_types import count_types
from nerlift.text.sentence import Partial, Sentence

log = logging.getLogger(__name__)

Name = tuple[str, ...]
# An absence is no accident where this many were to be expected.
TELLING_COUNT = 12
_TELLING_NAMES = 5


def with_own_types(files: Sequence[tuple[str, list[Sentence]]]) -> list[Sentence]:
    """Join named files. Where one lacks a type that the others often have, that type is unknown in it."""
    counts = [(count_types(records), sum(map(len, records))) for _, records in files]
    totals = sum((types for types, _ in counts), Counter[str]())
    rates = {label: totals[label] / sum(size for types, size in counts if types[label]) for label in totals}
    joined: list[Sentence] = []
    for (name, records), (types, size) in zip(files, counts, strict=True):
        lacking = totals.keys() - types.keys()
        # A file with no entity at all holds examples of text that has none.
        if types and sum(rates[label] for label in lacking) * size >= TELLING_COUNT:
            log.info("%s never marks %s, so those are unknown there.", name, ", ".join(sorted(lacking)))
            records = for_types(records, types)
        joined += records
    return joined


def for_types(sentences: Iterable[Sentence], types: Iterable[str]) -> list[Sentence]:
    """Return the sentences, with labels that speak of these types alone."""
    sought = frozenset(types)
    return [replace(each, partial=(each.partial or Partial())._replace(types=sought)) for each in sentences]


def unlabelled_end(records: Sequence[Sentence]) -> int:
    """Return how many records at the end were never labelled. A tool may export those with empty labels.

    Text with no entities that was put last on purpose is told apart: it lacks the names marked before it.
    """
    done = max((number for number, each in enumerate(records, 1) if each.spans or each.partial), default=0)
    head, tail = records[:done], records[done:]
    if not (head and tail):
        return 0
    scale = min(len(tail) / len(head), sum(map(len, tail)) / sum(map(len, head)))
    if scale * sum(bool(record.spans) for record in head) < TELLING_COUNT:
        return 0
    marked = marked_names(head)
    unmarked = unmarked_names(head, marked)
    usual = {name for name, count in marked.items() if count > unmarked[name]}
    # How often the last third has the names of the first two says how often they would come again.
    earlier, later = marked_names(head[: 2 * done // 3]), marked_names(head[2 * done // 3 :])
    expected = 3 * scale * len(usual & earlier.keys() & later.keys())
    return 0 if expected >= _TELLING_NAMES and len(unmarked_names(tail, usual)) < expected / 10 else len(tail)


def marked_names(sentences: Iterable[Sentence]) -> Counter[Name]:
    return Counter(tuple(each.tokens[start:end]) for each in sentences for start, end, _ in each.spans)


def unmarked_names(sentences: Iterable[Sentence], names: Iterable[Name]) -> Counter[Name]:
    """Count how often each of the names stands outside all spans."""
    names, sizes = {*names}, defaultdict(set)
    for name in names:
        sizes[name[0]].add(len(name))
    return Counter(run for each in sentences for run in _unmarked_runs(each, sizes) if run in names)


def _unmarked_runs(sentence: Sentence, sizes: Mapping[str, set[int]]) -> Iterator[Name]:
    starts = [0, *(span.end for span in sentence.spans)]
    ends = [*(span.start for span in sentence.spans), len(sentence)]
    for start, end in zip(starts, ends, strict=True):
        for first in range(start, end):
            for size in sizes.get(sentence.tokens[first], ()):
                if first + size <= end:
                    yield tuple(sentence.tokens[first : first + size])
