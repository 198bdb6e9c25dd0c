"""A run's teacher: the sentences that it labels, and its figures beside the student's."""

import logging
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import torch

from nerlift.experiments.config.settings import Settings
from nerlift.experiments.run.devices import uses_gpu
from nerlift.experiments.run.evaluation import predictions, scored_parts, span_scores
from nerlift.experiments.run.inputs import Corpora, raw_records
from nerlift.tagging.tagger import Tagger, load
from nerlift.text.segmenting.pieces import training_sentences
from nerlift.text.sentence import Sentence
from nerlift.text.splits.fingerprints import count_seen
from nerlift.text.splits.holdout import hold_out_of_sample
from nerlift.training.sentences.teaching import teach

log = logging.getLogger(__name__)

# Dev is held out of a sample of up to this many raw sentences.
_MOST_DIVIDED = 15_000


def open_teacher(settings: Settings, types: Iterable[str]) -> Tagger | None:
    if not settings.teacher:
        return None
    gpu = int(os.environ.get("LOCAL_RANK", 0)) % max(torch.cuda.device_count(), 1)
    model = load(settings.teacher, f"cuda:{gpu}" if uses_gpu(settings.trainer) else None).model
    model.respell(types)
    return Tagger(model, copy_weights=False)


def with_raw_text(settings: Settings, teacher: Tagger, corpora: Corpora) -> Corpora:
    train = teach(
        teacher, raw_records(settings.data, tokenised=False), corpora.train, corpora.dev + corpora.test
    )
    if corpora.dev:
        return replace(corpora, train=train)
    log.info("With no labelled dev sentences, dev F1 is the student's agreement with the teacher.")
    train, dev = hold_out_of_sample(train, _MOST_DIVIDED)
    return replace(corpora, train=train, dev=dev)


def side_by_side(teacher: Tagger, student: Tagger, corpora: Corpora) -> dict[str, Any]:
    """Return the teacher's scores, and each model's speed and size."""
    parts, sentences = scored_parts(corpora), training_sentences(corpora.dev)
    scores = {
        part: span_scores(gold, predictions(teacher.for_scoring(gold).predict, gold))
        for part, gold in parts.items()
    }
    seen = count_seen(sentences, teacher.trained_on) / len(sentences)
    return {
        "teacher": {**_speed_and_size(teacher, sentences), **scores, "share_of_dev_trained_on": seen},
        "student": _speed_and_size(student, sentences),
    }


def _speed_and_size(tagger: Tagger, sentences: Sequence[Sentence]) -> dict[str, Any]:
    """Time ever more of the sentences, until they take a second or all are tagged."""
    count, seconds = 8, 0.0
    while seconds < 1 and count < 4 * len(sentences) + 8:
        sample, started = sentences[:count], time.perf_counter()
        tagger.predict(sample)
        count, seconds = 4 * count, time.perf_counter() - started
    return {
        "tokens_per_second": round(sum(map(len, sample)) / seconds),
        "megabytes": round(tagger.model.size / 1e6, 1),
    }
