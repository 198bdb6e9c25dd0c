"""Precision, recall and F1 over exact spans."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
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
    types = {label: _scores(*counts[label]) for label in sorted(counts) if any(counts[label])}
    return {**_scores(*totals), "types": types}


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
    gold = [record.gold_spans for record in records] if gold is None else gold
    documents = {record.document for record in records}
    by_document = None in documents or len(documents) >= FEWEST_GROUPS
    groups: defaultdict[object, list[int]] = defaultdict(lambda: [0, 0, 0])
    for record, wanted, found in zip(records, gold, predicted, strict=True):
        if wanted or found:
            counts = groups[
                record.document if by_document and record.document is not None else (record.text,)
            ]
            counts[:] = counts[0] + len({*wanted} & {*found}), counts[1] + len(found), counts[2] + len(wanted)
    scores = scores_from_counts(count_spans(gold, predicted))
    types = scores.pop("types")
    return {**scores, "interval": [*f1_interval([*groups.values()], variance_factor)], "types": types}


def _scores(correct: int, predicted: int, gold: int) -> dict[str, Any]:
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
