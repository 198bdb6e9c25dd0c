"""All that `nerlift eval` reports, for a program."""

from typing import Any

from nerlift.formats.reading import Data, read_records
from nerlift.tagging.tagger import Tagger
from nerlift.text.entity_types import align_types
from nerlift.text.scoring.explanation import Explanation, error_rows
from nerlift.text.segmenting.pieces import rejoined
from nerlift.text.splits.fingerprints import name_fingerprints


def evaluate(tagger: Tagger, gold: Data, *, train: Data | None = None) -> dict[str, Any]:
    """Return what `nerlift eval --full-json` prints, and under `each_error` the rows of its `--errors`.

    Args:
        train: The model's training text, which says what names it has seen. By default its run says so.
    """
    [records] = align_types([rejoined(read_records(gold))], tagger.labels)
    names = tagger.model.history.names if train is None else name_fingerprints(read_records(train))
    explanation, found = Explanation(names), tagger.for_scoring(records).tag(records)
    errors = [
        row
        for number, (record, entities) in enumerate(zip(records, found, strict=True), 1)
        for row in error_rows(record, number, explanation.add(record, entities))
    ]
    return {**explanation.scores(), "each_error": errors}
