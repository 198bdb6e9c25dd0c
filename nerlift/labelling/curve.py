"""The learning curve of a labelled file: F1 on held-out sentences against the number trained on."""

import logging
from collections import defaultdict
from collections.abc import Hashable, Sequence, Set
from random import Random
from typing import Any

import numpy as np

from nerlift.errors import NerliftError
from nerlift.formats.reading import Data, read_corpus
from nerlift.labelling.fitting import Fit, held_out_folds
from nerlift.progress import showing_progress
from nerlift.tagging.tagger import Tagger
from nerlift.text.scoring.counts import score_records
from nerlift.text.scoring.significance import compare_counts, span_counts
from nerlift.text.segmenting.pieces import rejoined
from nerlift.text.sentence import Sentence, Span
from nerlift.text.splits.fingerprints import is_seen
from nerlift.text.splits.holdout import divided
from nerlift.text.splits.unnamed_documents import with_documents

log = logging.getLogger(__name__)

SHARES = (1 / 8, 1 / 4, 1 / 2, 1)
PARTS, FOLDS = 5, 3


def learning_curve(
    fit: Fit, labelled: Data, *, folds: int = FOLDS, seen: Set[int] = frozenset()
) -> dict[str, Any]:
    """Train on an eighth, a quarter, half and all of what is not held out, and score each on what is.

    Return `points`, each with its `sentences` and scores, and `last_doubling`: the `gain` in F1 from half to
    all, with its 95% `interval`.

    Args:
        fit: Trains a model, such as `Adapting(source)`.
        folds: How many of the file's five parts are held out in turn.
        seen: The source model's `Tagger.trained_on`. Those sentences are never scored.
    """
    if not 1 <= folds <= PARTS:
        raise NerliftError(f"The number of folds is {folds}. Give 1 to {PARTS}.")
    sentences = with_documents(read_corpus(labelled))
    parts = held_out_folds(sentences, PARTS, [is_seen(each, seen) for each in sentences])[:folds]
    scored: list[Sentence] = []
    sizes: dict[float, list[int]] = {share: [] for share in SHARES}
    predicted: dict[float, list[list[Span]]] = {share: [] for share in SHARES}
    for number, fold in enumerate(parts, 1):
        rest, held = divided(sentences, fold)
        scored += (records := rejoined(held))
        rest = _by_shuffled_document(rest, Random(number))
        for share in SHARES:
            sizes[share].append(len(train := rest[: max(1, round(share * len(rest)))]))
            log.info("Fold %s of %s: training on %s sentences.", number, len(parts), f"{len(train):,}")
            predicted[share] += _predictions(fit, train, records)
    points = [
        {"sentences": round(np.mean(sizes[share])), **score_records(scored, predicted[share])}
        for share in SHARES
    ]
    gold = [record.gold_spans for record in scored]
    gain = compare_counts(span_counts(gold, predicted[1 / 2]), span_counts(gold, predicted[1]))
    doubling = {"gain": gain.difference, "interval": [gain.low, gain.high]}
    return {"folds": len(parts), "points": points, "last_doubling": doubling}


def _by_shuffled_document(sentences: Sequence[Sentence], random: Random) -> list[Sentence]:
    """Someone with fewer labels has fewer documents, and not a few sentences of every one."""
    documents: defaultdict[Hashable, list[Sentence]] = defaultdict(list)
    for number, sentence in enumerate(sentences):
        documents[sentence.document or number].append(sentence)
    return [each for document in random.sample([*documents.values()], len(documents)) for each in document]


def _predictions(fit: Fit, train: Sequence[Sentence], records: Sequence[Sentence]) -> list[list[Span]]:
    if not any(sentence.spans for sentence in train):
        return [[] for _ in records]
    with showing_progress("Training"):
        # The user's labels say nothing of the kept types.
        tagger = Tagger(fit(train).parts[-1], copy_weights=False)
    return [tagged.spans for tagged in tagger.predict(records)]
