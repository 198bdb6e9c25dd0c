"""A run's teacher: the sentences that it labels, and its figures beside the student's."""

import logging
import os
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import torch

from nerlift.experiments.config.settings import Settings
from nerlift.experiments.launch.processes import uses_gpu
from nerlift.experiments.run.evaluation import predictions, scored_parts, span_scores
from nerlift.experiments.run.inputs import Corpora, raw_records
from nerlift.tagging.tagger import Tagger, load
from nerlift.text.segmenting.pieces import training_sentences
from nerlift.text.splits.fingerprints import count_seen, fingerprint
from nerlift.text.splits.holdout import hold_out
from nerlift.training.teaching import teach

log = logging.getLogger(__name__)

# Dev is held out of a sample of up to this many raw sentences.
_MOST_DIVIDED = 15_000


def open_teacher(settings: Settings, types: Iterable[str]) -> Tagger | None:
    if not settings.teacher:
        if settings.data.unlabelled and not settings.gazetteer.path:
            log.warning("data.unlabelled is ignored with no teacher. This run's model can be the next one's.")
        return None
    gpu = int(os.environ.get("LOCAL_RANK", 0)) % max(torch.cuda.device_count(), 1)
    model = load(settings.teacher, f"cuda:{gpu}" if uses_gpu(settings.trainer) else None).model
    model.respell(types)
    return Tagger(model)


def with_raw_text(settings: Settings, teacher: Tagger, corpora: Corpora) -> Corpora:
    train = teach(teacher, raw_records(settings.data), corpora.train, corpora.dev + corpora.test)
    if corpora.dev:
        return replace(corpora, train=train)
    log.info("With no labelled dev sentences, dev F1 is the student's agreement with the teacher.")
    step = 1 + len(train) // _MOST_DIVIDED
    dev = hold_out(train[::step])[1]
    held = {*map(fingerprint, dev)}
    return replace(corpora, train=[each for each in train if fingerprint(each) not in held], dev=dev)


def side_by_side(teacher: Tagger, student: Tagger, corpora: Corpora) -> dict[str, Any]:
    """Return the teacher's scores, and each model's speed on the dev and test text, and its size."""
    parts = scored_parts(corpora)
    report: dict[str, Any] = {}
    for name, tagger in (("teacher", teacher), ("student", student)):
        tagger.predict(corpora.dev[:1])
        started = time.perf_counter()
        found = {part: predictions(tagger.for_scoring(gold), gold) for part, gold in parts.items()}
        seconds = time.perf_counter() - started
        report[name] = {
            "tokens_per_second": round(sum(len(each) for gold in parts.values() for each in gold) / seconds),
            "megabytes": round(tagger.model.size / 1e6, 1),
        }
        if tagger is teacher:
            report[name] |= {part: span_scores(parts[part], found[part]) for part in parts}
            sentences = training_sentences(corpora.dev)
            report[name]["share_of_dev_trained_on"] = count_seen(sentences, teacher.trained_on) / len(
                sentences
            )
    return report
