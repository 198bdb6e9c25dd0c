"""Prodigy's `db-out`. One text may have a record for each span, or for each pass over the corpus."""

from nerlift.formats.read_options import Reading
from nerlift.formats.records.annotation import Annotation, Record
from nerlift.formats.repairs.annotations import rank_of
from nerlift.formats.repairs.draft import Review

_OWN_KEYS = {"_input_hash", "_annotator_id", "_session_id", "_timestamp"}


def task(record: Record, reading: Reading, line: int) -> list[Annotation] | None:
    if not reading.labelled or record["answer"] not in ("accept", "reject", "ignore"):
        return None
    if record["answer"] != "accept":
        reading.note("rejected or ignored tasks, left out", line)
        return []
    is_binary = record.get("_view_id") == "ner" or record.get("_is_binary") is True
    if is_binary:
        reading.note("yes-or-no tasks, whose other tokens were not reviewed and are read as O", line)
    if not (is_binary or _OWN_KEYS & record.keys()):
        return [Annotation(record, is_reviewed=True)]
    session = str(record.get("_session_id") or record.get("_annotator_id") or "")
    annotation = Annotation(
        record, review=Review("text", rank_of(record), session, is_binary), is_reviewed=True
    )
    if reading.options.tag_column is None:
        if isinstance(record.get("spans"), list):
            reading.corrected_parts.add(reading.part)
            annotation.spans = record["spans"]
        else:
            annotation.is_imported = True
    return [annotation]
