"""The tools whose records have a shape of their own. A new one is a module here and a line in `TOOLS`."""

from collections.abc import Callable
from functools import lru_cache

from nerlift.formats.read_options import Reading
from nerlift.formats.records import argilla, doccano, inclusive_ends, label_studio, prodigy, spacy_json
from nerlift.formats.records.annotation import Annotation, Record

# It takes a record and its line. It returns the annotations that count, or None if the record is not its own.
Tool = Callable[[Record, Reading, int], list[Annotation] | None]

# Each is asked only about the records that have all of its keys.
TOOLS: list[tuple[set[str], Tool]] = [
    ({"result", "task"}, label_studio.stored_annotation),
    ({"data"}, label_studio.task),
    ({"fields", "responses"}, argilla.nested),
    ({"_server_id"}, argilla.flattened),
    ({"paragraphs"}, spacy_json.document),
    ({"content", "annotation"}, inclusive_ends.dataturks),
    ({"answer"}, prodigy.task),
    ({"annotation_id"}, label_studio.row),
    ({"was_cancelled"}, label_studio.row),
    ({"skipped"}, label_studio.row),
    ({"label", "entities"}, doccano.corrected),
    ({"labels", "entities"}, doccano.corrected),
    ({"text", "label"}, inclusive_ends.cluener),
    ({"id"}, doccano.member),
]


@lru_cache(maxsize=256)
def tools_for(keys: tuple[str, ...]) -> list[Tool]:
    return [tool for needed, tool in TOOLS if needed.issubset(keys)]
