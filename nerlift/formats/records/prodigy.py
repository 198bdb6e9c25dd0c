"""Prodigy's `db-out`. One text may have a record for each span, or for each pass over the corpus."""

from nerlift.formats.read_options import Reading
from nerlift.formats.records.annotation import Annotation, Record, dicts_in
from nerlift.formats.repairs.annotations import rank_of
from nerlift.formats.repairs.draft import Review
from nerlift.text.sentence import Span

_OWN_KEYS = {"_input_hash", "_annotator_id", "_session_id", "_timestamp"}


def task(record: Record, reading: Reading, line: int) -> list[Annotation] | None:
    if not reading.labelled or record["answer"] not in ("accept", "reject", "ignore"):
        return None
    is_binary = record.get("_view_id") == "ner" or record.get("_is_binary") is True
    rejected = _rejected(record) if is_binary else []
    if record["answer"] != "accept" and not rejected:
        reading.note("rejected or ignored tasks, left out", line)
        return []
    if is_binary:
        reading.note("yes-or-no tasks, whose other words may be entities too", line)
    if not (is_binary or _OWN_KEYS & record.keys()):
        return [Annotation(record, is_reviewed=True)]
    session = str(record.get("_session_id") or record.get("_annotator_id") or "")
    annotation = Annotation(
        record, review=Review("text", rank_of(record), session, is_binary, rejected), is_reviewed=True
    )
    if record["answer"] == "reject":
        annotation.spans = []
    elif reading.options.tag_column is None:
        if isinstance(record.get("spans"), list):
            reading.corrected_parts.add(reading.part)
            annotation.spans = record["spans"]
        else:
            annotation.is_imported = True
    return [annotation]


def _rejected(record: Record) -> list[Span]:
    """A no to several spans at once does not say which of them is wrong."""
    spans = dicts_in(record.get("spans"))
    answer = record["answer"] if len(spans) == 1 else None
    return [
        Span(span["start"], span["end"], " ".join(span["label"].split()))
        for span in spans
        if span.get("answer", answer) == "reject"
        and [type(span.get(key)) for key in ("start", "end", "label")] == [int, int, str]
    ]
