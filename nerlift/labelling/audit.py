"""Ranking labelled records by how likely they are to hold a mistake.

There are two witnesses: a model that was not trained on the record, and the word's other labels in the same
document, where it most likely means the same. In other documents it often does not.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nerlift.errors import NerliftError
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
from nerlift.text.sentence import Sentence, joined_offsets
from nerlift.text.splits.fingerprints import count_seen
from nerlift.text.splits.holdout import divided, equal_parts
from nerlift.text.splits.unnamed_documents import with_documents

log = logging.getLogger(__name__)

FOLDS = 5
_TEMPERATURE = 1.5
# A type's share of a word's other labels starts from this count. The floor limits what they can outweigh.
_PRIOR_COUNT, _FLOOR = 0.5, 0.1
# A doubt about a word's type counts for this much, and one about its place in the entity for the rest.
_TYPE_WEIGHT = 0.75
# People and models both overlook entities far more often than they invent them.
_NO_ENTITY_WEIGHT = 0.1
# With this many words labelled, a type is excused half of the doubt that is usual for it.
_FEW_WORDS = 10
# In a file that names no documents, each run of this many records stands for one.
_NEIGHBOURS = 20
_TINY = 1e-9

_Usage = Counter[tuple[str, str | None]]
"""How often a document gives each word each type. `None` is no entity."""


class _Doubts(NamedTuple):
    """For each word, the log odds that its label is wrong, and the number of its type. O is -1, the last."""

    log_odds: np.ndarray
    types: np.ndarray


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
    usages = _usages(records)
    suspects: dict[int, Suspect] = {}
    for judge, numbers in _judges(tagger, records, fit, folds):
        judged = _judged(judge, [records[n] for n in numbers], [usages[n] for n in numbers])
        suspects.update(zip(numbers, judged, strict=True))
    return [suspects[n] for n in sorted(suspects, key=lambda n: (-suspects[n].score, n))]


def _judges(
    tagger: Tagger, records: Sequence[Sentence], fit: Fit | None, folds: int
) -> Iterator[tuple[Tagger, Sequence[int]]]:
    """Yield each model, with the numbers of the records that it judges."""
    left = {*range(len(records))}
    parts = _equal_folds(records, folds) if fit else []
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


def _equal_folds(records: Sequence[Sentence], count: int) -> list[list[int]]:
    """A run's first fold always has the size of a dev set, so these are put together from smaller ones."""
    if count < 2:
        raise NerliftError(f"The number of folds is {count}. Cross-validation needs 2 or more.")
    parts = held_out_folds(with_documents(records), 4 * count)
    return equal_parts(parts, count, largest=len(records))


def _warn_if_trained_on(tagger: Tagger, records: Sequence[Sentence], name: str) -> None:
    # Any file repeats a few short sentences.
    if (seen := count_seen(records, tagger.trained_on)) > 0.1 * len(records):
        log.warning(
            "%s was trained on %s of the %s records that it judges, and will miss mistakes in those.",
            name,
            f"{seen:,}",
            f"{len(records):,}",
        )


def _judged(tagger: Tagger, records: Sequence[Sentence], usages: Sequence[_Usage]) -> list[Suspect]:
    types = count_types(records)
    # Of a model that keeps old types, the network that knows most of the labels.
    part = max(reversed(tagger.model.parts), key=lambda each: sum(types[t] for t in each.network.labels))
    tags, marginals = part.network.head.crf.tags, tag_marginals(part, records, _TEMPERATURE)
    with showing_progress("Judging the labels"):
        found = tagger.for_scoring(records).predict(records)
        doubts = [_doubts(*each, tags, usage) for each, usage in zip(marginals, usages, strict=True)]
    excess = _excess_doubt(doubts, len(tags.labels))
    worst = (np.max(log_odds - excess[given], initial=-np.inf) for log_odds, given in doubts)
    return [
        Suspect(record, tagged.applied_to(record), float(1 / (1 + np.exp(-log_odds))))
        for record, tagged, log_odds in zip(records, found, worst, strict=True)
    ]


def _excess_doubt(doubts: Sequence[_Doubts], types: int) -> np.ndarray:
    """Return how much more the model doubts each type than the others, which is its own weakness."""
    log_odds, given = map(np.concatenate, zip(*doubts, strict=True))
    excess = np.zeros(types + 1)
    usual = np.median(log_odds[given >= 0]) if (given >= 0).any() else 0
    for number in np.unique(given[given >= 0]):
        own = log_odds[given == number]
        excess[number] = (np.median(own) - usual) * len(own) / (len(own) + _FEW_WORDS)
    return excess


def _usages(records: Sequence[Sentence]) -> list[_Usage]:
    """Return that of each record's document."""
    by_document: defaultdict[Hashable, _Usage] = defaultdict(Counter)
    usages = [by_document[record.document or n // _NEIGHBOURS] for n, record in enumerate(records)]
    for record, usage in zip(records, usages, strict=True):
        labels = {token: label for start, end, label in record.spans for token in range(start, end)}
        usage.update((word.casefold(), labels.get(token)) for token, word in enumerate(record.tokens))
    return usages


def _doubts(record: Sentence, text: Segmented, marginals: np.ndarray, tags: TagSet, usage: _Usage) -> _Doubts:
    spans = covering_tokens(text.offsets or joined_offsets(text.words), record.character_spans)
    known = [span for span in spans if span.label in tags.labels]
    is_judged = np.ones(len(marginals), bool)
    for start, end, _ in {*spans} - {*known}:
        is_judged[start:end] = False
    if not is_judged.any():
        return _Doubts(np.empty(0), np.empty(0, int))

    given, rows = tags.encode([known], [len(marginals)]), np.arange(len(marginals))
    types = (*tags.labels, None)
    counts = np.array([[usage[word, label] for label in types] for word in map(str.casefold, text.words)])
    counts[rows, tags.types[given]] -= 1
    others = counts.clip(0) + _PRIOR_COUNT
    chances = (marginals + _TINY) * (others / others.sum(1, keepdims=True) + _FLOOR)[:, tags.types]
    chances[:, 0] *= _NO_ENTITY_WEIGHT

    def against(is_right: np.ndarray) -> np.ndarray:
        return np.log(chances.sum(1, where=~is_right) / chances.sum(1, where=is_right))

    of_type = against(tags.types == tags.types[given, None])
    of_tag = against(np.arange(len(tags)) == given[:, None])
    log_odds = _TYPE_WEIGHT * of_type + (1 - _TYPE_WEIGHT) * of_tag
    return _Doubts(log_odds[is_judged], tags.types[given][is_judged])
