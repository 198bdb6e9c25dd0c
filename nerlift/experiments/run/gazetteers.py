"""A run's gazetteer, put to the uses that its settings list."""

import logging
from dataclasses import dataclass, field
from random import Random

from nerlift.errors import NerliftError
from nerlift.experiments.config.corpora import locate
from nerlift.experiments.config.settings import Settings
from nerlift.experiments.run.inputs import Corpora, raw_records
from nerlift.lexicon.gazetteer import Gazetteer, match_key
from nerlift.lexicon.gazetteer_files import read_gazetteer
from nerlift.text.segmenting.pieces import split_record
from nerlift.text.sentence import Sentence
from nerlift.text.splits.overlap import ScoredText
from nerlift.training.adapting.transfer import labels_of
from nerlift.training.sentences.gazetteer_sentences import (
    entry_rows,
    found_in_contexts,
    placed_in_contexts,
    typed_lists,
)

log = logging.getLogger(__name__)

USES = ("rows", "features", "contexts")


@dataclass
class GazetteerUses:
    features: Gazetteer | None = None
    sentences: list[Sentence] = field(default_factory=list)
    metrics: dict[str, dict[str, int]] = field(default_factory=dict)


def use_gazetteer(settings: Settings, corpora: Corpora) -> GazetteerUses:
    chosen = settings.gazetteer
    if not chosen.path:
        return GazetteerUses()
    listed = chosen.uses
    if not listed or not all(use in USES for use in listed):
        raise NerliftError(f"gazetteer.use is {chosen.use}. Give a list of some of {', '.join(USES)}.")
    lists = read_gazetteer(locate(chosen.path, "gazetteer.path"))
    uses = GazetteerUses(Gazetteer(lists) if "features" in listed else None)
    if {"rows", "contexts"} & {*listed}:
        labels = labels_of(corpora.train)
        typed = typed_lists(lists, labels, chosen.types)
        if not typed:
            raise NerliftError(
                f"No list of the gazetteer is named after one of the types {', '.join(labels)}. "
                f"Give each its type, as in gazetteer.types.{next(iter(lists))}={labels[0]}."
            )
        log.info("Gazetteer entries: %s", ", ".join(f"{len(typed[label]):,} {label}" for label in typed))
        if "rows" in listed:
            uses.sentences += entry_rows(typed)
        if "contexts" in listed:
            uses.sentences += _contexts(settings, typed, corpora)
        log.info("The gazetteer adds %s training sentences.", f"{len(uses.sentences):,}")
        lists = lists if uses.features else typed
    entries = {match_key(entry) for entries in lists.values() for entry in entries}
    names = [match_key(entity.text) for record in corpora.test for entity in record.entities]
    held = sum(name in entries for name in names)
    uses.metrics["gazetteer"] = {
        "entries": len(entries),
        "test_entities": len(names),
        "test_entities_held": held,
    }
    if names:
        log.info("The gazetteer holds %s of the %s test entities.", f"{held:,}", f"{len(names):,}")
    return uses


def _contexts(settings: Settings, typed: dict[str, list[str]], corpora: Corpora) -> list[Sentence]:
    """As many sentences as training has: up to half found in `data.unlabelled`, and the rest placed."""
    scored = ScoredText(corpora.dev + corpora.test)
    pieces = (piece for record in raw_records(settings.data) for piece in split_record(record))
    raw = (piece for piece in pieces if piece not in scored)
    found = found_in_contexts(typed, raw, len(corpora.train) // 2)
    return found + placed_in_contexts(
        typed, corpora.train, len(corpora.train) - len(found), Random(settings.seed)
    )
