"""Precision, recall and F1 over exact spans."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from operator import add
from typing import Any, NamedTuple

from nerlift.text.scoring.intervals import FEWEST_GROUPS, f1_interval
from nerlift.text.sentence import Sentence, Span

NO_ENTITY = "(none)"


class Counts(NamedTuple):
    correct: int
    predicted: int
    gold: int


def count_spans(gold: Iterable[Sequence[Span]], predicted: Iterable[Sequence[Span]]) -> dict[str, Counts]:
    """Count by type, over sentences that correspond one to one."""
    correct: Counter[str] = Counter()
    found: Counter[str] = Counter()
    wanted: Counter[str] = Counter()
    for gold_spans, predicted_spans in zip(gold, predicted, strict=True):
        wanted.update(label for _, _, label in gold_spans)
        found.update(label for _, _, label in predicted_spans)
        correct.update(label for _, _, label in set(gold_spans) & set(predicted_spans))
    return {label: Counts(correct[label], found[label], wanted[label]) for label in sorted(wanted | found)}


def scores_from_counts(counts: Mapping[str, Sequence[int]]) -> dict[str, Any]:
    """Turn each type's (correct, predicted, gold) into micro-averaged and per-type scores."""
    totals = [sum(row[column] for row in counts.values()) for column in range(3)]
    types = {label: scores_of(*counts[label]) for label in sorted(counts) if any(counts[label])}
    return {**scores_of(*totals), "types": types}


def score_records(
    records: Sequence[Sentence],
    predicted: Sequence[Sequence[Span]],
    gold: Sequence[Sequence[Span]] | None = None,
    variance_factor: float = 1.0,
) -> dict[str, Any]:
    """Return the scores of each record's predicted spans of characters, with a 95% `interval` for F1.

    Args:
        gold: The records' labels, if `predicted` counts something other than characters.
    """
    tally = Tally()
    if gold is None:
        gold = [record.gold_spans for record in records]
        predicted = [
            [span for span in found if record.judges(*span)]
            for record, found in zip(records, predicted, strict=True)
        ]
    for record, found, wanted in zip(records, predicted, gold, strict=True):
        tally.add(record, found, wanted)
    return tally.scores(variance_factor)


class Tally:
    """What `score_records` returns, counted a record at a time. It keeps 32 bytes of each."""

    def __init__(self) -> None:
        self._by_type: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
        self._documents: set[str | None] = set()
        self._by_document = _Groups()
        # While there are too few documents for an interval, each text is a group as well.
        self._by_text: _Groups | None = _Groups()

    def add(self, record: Sentence, predicted: Sequence[Span], gold: Sequence[Span]) -> None:
        if self._by_text is not None:
            self._documents.add(record.document)
            if record.document is None or len(self._documents) >= FEWEST_GROUPS:
                self._by_text = None
        if not (gold or predicted):
            return
        sides = {*gold} & {*predicted}, predicted, gold
        for column, spans in enumerate(sides):
            for _, _, label in spans:
                self._by_type[label][column] += 1
        self._by_document.add(
            (record.text,) if record.document is None else record.document, *map(len, sides)
        )
        if self._by_text is not None:
            self._by_text.add(record.text, *map(len, sides))

    def scores(self, variance_factor: float = 1.0) -> dict[str, Any]:
        scores = scores_from_counts(self._by_type)
        types = scores.pop("types")
        interval = f1_interval(self._by_text or self._by_document, variance_factor)
        return {**scores, "interval": [*interval], "types": types}


class _Groups:
    """Counts summed by key. They are packed in arrays, and summed for a few keys at a time."""

    def __init__(self) -> None:
        self._shards: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))

    def add(self, key: Hashable, *counts: int) -> None:
        code = hash(key)
        self._shards[code % 251].extend((code, *counts))

    def __iter__(self) -> Iterator[Counts]:
        for shard in self._shards.values():
            sums: dict[int, Counts] = {}
            for at in range(0, len(shard), 4):
                sums[shard[at]] = Counts(
                    *map(add, sums.get(shard[at], (0, 0, 0)), shard[at + 1 : at + 4], strict=True)
                )
            yield from sums.values()


def scores_of(correct: int, predicted: int, gold: int) -> dict[str, Any]:
    return {
        "precision": correct / predicted if predicted else 0.0,
        "recall": correct / gold if gold else 0.0,
        "f1": 2 * correct / (predicted + gold) if correct else 0.0,
        "support": int(gold),
    }


def count_confusions(
    gold: Iterable[Sequence[Span]], predicted: Iterable[Sequence[Span]]
) -> Counter[tuple[str, str]]:
    """Count errors by (gold type, predicted type). `NO_ENTITY` stands for no span with those bounds."""
    confusions: Counter[tuple[str, str]] = Counter()
    for pair in zip(gold, predicted, strict=True):
        wanted, found = ({(start, end): label for start, end, label in spans} for spans in pair)
        for bounds in wanted | found:
            if wanted.get(bounds) != found.get(bounds):
                confusions[wanted.get(bounds, NO_ENTITY), found.get(bounds, NO_ENTITY)] += 1
    return confusions
