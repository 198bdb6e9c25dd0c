"""doccano. It exports whatever fields were imported, and puts the person's spans under `label`."""

from nerlift.formats.read_options import Reading
from nerlift.formats.records.annotation import Annotation, Record, dicts_in
from nerlift.formats.repairs.draft import Review


def corrected(record: Record, reading: Reading, line: int) -> list[Annotation] | None:
    """Read a record that has both the `entities` it was imported with and the person's own spans."""
    spans, imported = record.get("label", record.get("labels")), dicts_in(record["entities"])
    if not (reading.labelled and isinstance(spans, list) and all(isinstance(span, list) for span in spans)):
        return None
    # A project with relations writes the person's spans over `entities`.
    if reading.options.tag_column is not None or "relations" in record:
        return None
    review = _review(record, reading, bool(spans))
    if not (spans or "Comments" in record or any("score" in span for span in imported)):
        return [Annotation(record, None, review, is_imported=True)]
    reading.corrected_parts.add(reading.part)
    reading.note("`entities` is from before the labelling, so the person's `label` is read")
    return [Annotation(record, spans, review)]


def member(record: Record, reading: Reading, line: int) -> list[Annotation] | None:
    """The download has a file for each member, with every text, and no spans where they did no work."""
    spans = [record[key] for key in ("label", "labels", "entities") if isinstance(record.get(key), list)]
    review = _review(record, reading, any(spans)) if spans else None
    return [Annotation(record, review=review)] if review else None


def _review(record: Record, reading: Reading, has_spans: bool) -> Review | None:
    if not (reading.labelled and reading.part and "id" in record):
        return None
    return Review(("doccano", str(record["id"])), (False, float(has_spans)), is_partial=not has_spans)
