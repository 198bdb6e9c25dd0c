"""A finished model's scores, and how it differs from its source."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from nerlift.experiments.run.inputs import Corpora
from nerlift.formats.writing import write_conll
from nerlift.nn.calibration import calibration_error
from nerlift.progress import showing_progress
from nerlift.storage import atomic
from nerlift.tagging.prediction import Tagged, judged
from nerlift.tagging.tagger import Tagger
from nerlift.text.alignment import covering_tokens
from nerlift.text.scoring.counts import NO_ENTITY, count_spans, score_records, scores_from_counts
from nerlift.text.sentence import Sentence

_MAPPED_SENTENCES = 300
_RECORDS_AT_ONCE = 512


def evaluate(tagger: Tagger, parts: Mapping[str, list[Sentence]], test_predictions: Path) -> dict[str, Any]:
    metrics: dict[str, Any] = {"calibration_error": {}}
    for part, gold in parts.items():
        found = predictions(tagger.for_scoring(gold).predict, gold)
        metrics[part] = span_scores(gold, found)
        scored = [*map(Tagged.judged_by, found, gold, strict=True)]
        metrics["calibration_error"][part] = calibration_error(judged(scored, [r.gold_spans for r in gold]))
        if part == "test":
            tagged = map(Tagged.applied_to, found, gold, strict=True)
            with atomic(test_predictions) as draft, draft.open("wb") as file:
                write_conll((Sentence(record.tokens, record.spans) for record in tagged), file)
    return metrics


def scored_parts(corpora: Corpora) -> dict[str, list[Sentence]]:
    return {part: gold for part, gold in (("dev", corpora.dev), ("test", corpora.test)) if gold}


def predictions(
    predict: Callable[[Sequence[Sentence]], list[Tagged]], records: Sequence[Sentence]
) -> list[Tagged]:
    found: list[Tagged] = []
    with showing_progress("Scoring", len(records)) as reach:
        for start in range(0, len(records), _RECORDS_AT_ONCE):
            found += predict(records[start : start + _RECORDS_AT_ONCE])
            reach(len(found))
    return found


def span_scores(gold: Sequence[Sentence], found: Sequence[Tagged]) -> dict[str, Any]:
    return score_records(gold, [tagged.spans for tagged in found])


def before_adapting(source: Tagger, adapted: Tagger, corpora: Corpora) -> dict[str, Any]:
    """Return the source's scores (test, or else dev) on the shared types, and where its types went."""
    shared = {span.label for sentence in corpora.train for span in sentence.spans} & {*source.labels}
    report: dict[str, Any] = {}
    for part, gold in [*scored_parts(corpora).items()][-1:] if shared else ():
        counts = count_spans(
            [record.gold_spans for record in gold],
            [found.spans for found in predictions(source.predict, gold)],
        )
        report[part] = scores_from_counts({label: counts[label] for label in shared if label in counts})
    dropped = [label for label in source.labels if label not in adapted.labels]
    mapped = [sentence for sentence in corpora.train if sentence.spans]
    mapped = mapped[:: -(-len(mapped) // _MAPPED_SENTENCES)]
    return {**report, "label_map": _label_map(source, mapped), "dropped": dropped}


def _label_map(source: Tagger, train: Sequence[Sentence]) -> dict[str, dict[str, float]]:
    """For each new type, the shares of its tokens that the source gives to each of its own."""
    said: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for sentence, found in zip(train, predictions(source.predict, train), strict=True):
        labels = {
            token: label
            for start, end, label in covering_tokens(sentence.offsets, found.spans)
            for token in range(start, end)
        }
        for start, end, label in sentence.spans:
            said[label].update(labels.get(token, NO_ENTITY) for token in range(start, end))
    return {
        label: {old: round(count / counts.total(), 3) for old, count in counts.most_common()}
        for label, counts in sorted(said.items())
    }
