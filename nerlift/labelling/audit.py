"""Ranking labelled records by how likely they are to hold a mistake.

There are two witnesses: a model that was not trained on the record, and the rest of the file. A model is
often wrong about a name, but seldom right against all of that name's other labels.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nerlift.formats.checking import list_unknown_types
from nerlift.formats.reading import Data, read_records
from nerlift.labelling.fitting import Fit, held_out_folds
from nerlift.labelling.marginals import tag_marginals
from nerlift.nn.tags import TagSet
from nerlift.progress import showing_progress
from nerlift.tagging.tagger import Tagger
from nerlift.text.alignment import covering_tokens
from nerlift.text.entity_types import align_types, count_types
from nerlift.text.segmenting.pieces import rejoined
from nerlift.text.segmenting.segmenter import Segmented
from nerlift.text.sentence import Sentence, Span, joined_offsets
from nerlift.text.splits.fingerprints import count_seen
from nerlift.text.splits.holdout import divided
from nerlift.text.splits.unnamed_documents import with_documents

log = logging.getLogger(__name__)

FOLDS = 5
# The weight of a word's other labels beside the model's opinion, and the count that every type starts with.
_FILE_WEIGHT, _PRIOR_COUNT = 0.5, 0.5
_TINY = 1e-9

_Usage = defaultdict[str, Counter[str | None]]


class Suspect(NamedTuple):
    """A labelled record, the same record with the model's entities, and from 0 to 1 how suspect it is."""

    record: Sentence
    suggested: Sentence
    score: float


def audit(tagger: Tagger, gold: Data, *, fit: Fit | None = None, folds: int = FOLDS) -> list[Suspect]:
    """Return every record of `gold`, the likeliest mislabelled first.

    Args:
        fit: Trains a model, such as `Adapting(source)`. Each of the `folds` is then judged by a model that is
            trained on the others. Give it for the tagger's own training file, whose mistakes it has learnt.
    """
    [records] = align_types([rejoined(read_records(gold))], tagger.labels)
    records = [record for record in records if record.tokens]
    usage = _usage(records)
    suspects: dict[int, Suspect] = {}
    for judge, numbers in _judges(tagger, records, fit, folds):
        judged = _judged(judge, [records[number] for number in numbers], usage)
        suspects.update(zip(numbers, judged, strict=True))
    return [suspects[n] for n in sorted(suspects, key=lambda n: (-suspects[n].score, n))]


def _judges(
    tagger: Tagger, records: Sequence[Sentence], fit: Fit | None, folds: int
) -> Iterator[tuple[Tagger, Sequence[int]]]:
    """Yield each model, with the numbers of the records that it judges."""
    left = {*range(len(records))}
    parts = held_out_folds(with_documents(records), folds) if fit else []
    for number, fold in enumerate(parts, 1):
        assert fit
        log.info("Cross-validation: fold %s of %s.", number, len(parts))
        with showing_progress("Training"):
            judge = Tagger(fit(divided(records, fold)[0]), copy_weights=False)
        _warn_if_trained_on(judge, [records[n] for n in fold], "This fold's model or its source")
        yield judge, fold
        left -= {*fold}
    if rest := [records[n] for n in sorted(left)]:
        _warn_if_trained_on(tagger, rest, "The model")
        if lacking := list_unknown_types(rest, tagger.labels):
            log.warning("The model lacks these types, so their labels are not judged: %s.", lacking)
        yield tagger, sorted(left)


def _warn_if_trained_on(tagger: Tagger, records: Sequence[Sentence], name: str) -> None:
    # Any file repeats a few short sentences.
    if (seen := count_seen(records, tagger.trained_on)) > 0.1 * len(records):
        log.warning(
            "%s was trained on %s of the %s records that it judges, and will miss mistakes in those.",
            name,
            f"{seen:,}",
            f"{len(records):,}",
        )


def _judged(tagger: Tagger, records: Sequence[Sentence], usage: _Usage) -> list[Suspect]:
    types = count_types(records)
    # Of a model that keeps old types, the network that knows most of the labels.
    part = max(reversed(tagger.model.parts), key=lambda each: sum(types[t] for t in each.network.labels))
    with showing_progress("Judging the labels"):
        found = tagger.for_scoring(records).predict(records)
        scores = [
            _suspicion(part.network.head.crf.tags, usage, *each) for each in tag_marginals(part, records)
        ]
    return [
        Suspect(record, tagged.applied_to(record), score)
        for record, tagged, score in zip(records, found, scores, strict=True)
    ]


def _usage(records: Sequence[Sentence]) -> _Usage:
    """Count, for each word, the records that give it each type. `None` is no entity."""
    usage: _Usage = defaultdict(Counter)
    for record in records:
        for word, label in _typed_words(record):
            usage[word][label] += 1
    return usage


def _typed_words(record: Sentence) -> set[tuple[str, str | None]]:
    labels = {token: label for start, end, label in record.spans for token in range(start, end)}
    return {(word.casefold(), labels.get(token)) for token, word in enumerate(record.tokens)}


def _suspicion(
    tags: TagSet, usage: _Usage, record: Sentence, text: Segmented, marginals: np.ndarray
) -> float:
    """Return the probability that the record's most doubtful word has the wrong tag."""
    spans = covering_tokens(text.offsets or joined_offsets(text.words), record.character_spans)
    known: list[Span] = [span for span in spans if span.label in tags.labels]
    given, own = tags.encode([known], [len(marginals)]), _typed_words(record)
    is_judged = np.ones(len(marginals), bool)
    for start, end, _ in {*spans} - {*known}:
        is_judged[start:end] = False

    columns = {None: -1} | {label: number for number, label in enumerate(tags.labels)}
    elsewhere = np.full((len(marginals), len(columns)), _PRIOR_COUNT)
    for row, word in enumerate(map(str.casefold, text.words)):
        for label, count in usage[word].items() if word in usage else ():
            if label in columns:
                elsewhere[row, columns[label]] += count - ((word, label) in own)
    chances = (marginals + _TINY) * elsewhere[:, tags.types] ** _FILE_WEIGHT
    right = chances[np.arange(len(given)), given] / chances.sum(1)
    return float(1 - right[is_judged].min(initial=1))
