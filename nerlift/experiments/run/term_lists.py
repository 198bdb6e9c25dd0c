"""A run's `data.terms`: the raw sentences that the list labels."""

import logging
from dataclasses import replace

from nerlift.experiments.config.corpora import locate
from nerlift.experiments.config.settings import Settings
from nerlift.experiments.run.inputs import Corpora, open_vectors, raw_records
from nerlift.labelling.terms import label_with_terms
from nerlift.lexicon.vectors import subword_vectors
from nerlift.nn.bases.base import Vectors
from nerlift.tagging.model import Model
from nerlift.text.entity_types import align_types, count_types
from nerlift.text.splits.holdout import hold_out_of_sample
from nerlift.training.sentences.teaching import vectors_of

log = logging.getLogger(__name__)

# Dev is held out of a sample of up to this many sentences. It only shows how training goes.
_MOST_DIVIDED = 1500


def with_terms(settings: Settings, source: Model | None, corpora: Corpora) -> Corpora:
    train = label_with_terms(
        locate(str(settings.data.terms), "data.terms"),
        raw_records(settings.data),
        corpora.train,
        corpora.dev + corpora.test,
        vectors=_vectors(settings, source),
    )
    dev, test = align_types([corpora.dev, corpora.test], [*count_types(train)])
    if not dev:
        log.info("With no labelled dev sentences, dev F1 only shows how well the list itself is learnt.")
        train, dev = hold_out_of_sample(train, _MOST_DIVIDED)
    return replace(corpora, train=train, dev=dev, test=test)


def _vectors(settings: Settings, source: Model | None) -> Vectors | None:
    if source:
        return vectors_of(source.network.base) or settings.embeddings.dim
    if encoder := settings.model.get("encoder"):
        return subword_vectors(encoder)
    return open_vectors(settings.embeddings)
