"""Argilla 2. People's responses to a span question count, and a model's suggestions do not."""

from typing import Any

from nerlift.formats import names
from nerlift.formats.read_options import Reading
from nerlift.formats.records.annotation import Annotation, Record, dicts_in, without
from nerlift.formats.repairs.draft import Review
from nerlift.formats.tables.prose import prose_column

# Each question's responses, as their value and status.
Responses = dict[str, list[tuple[Any, Any]]]


def nested(record: Record, reading: Reading, line: int) -> list[Annotation] | None:
    """Read a record of `to_json()` or `to_list()`."""
    fields, given = record["fields"], record["responses"] or {}
    if not (isinstance(fields, dict) and isinstance(given, dict)):
        return None
    responses = {
        question: [(answer.get("value"), answer.get("status")) for answer in dicts_in(answers)]
        for question, answers in given.items()
    }
    rest = without(record, "fields", "responses", "suggestions", "vectors", "_server_id")
    return _annotations(fields, rest, responses, reading, line)


def flattened(record: Record, reading: Reading, line: int) -> list[Annotation] | None:
    """Read a row of `to_datasets()`, or of a dataset that was pushed to the hub."""
    answers = [key for key in record if ".responses" in key or ".suggestion" in key]
    if not answers:
        return None
    responses = {}
    for key in answers:
        if key.endswith(".responses") and isinstance(values := record[key], list):
            statuses = record.get(f"{key}.status")
            statuses = statuses if isinstance(statuses, list) else []
            pairs = zip(values, statuses + [None] * len(values), strict=False)
            responses[key.removesuffix(".responses")] = [*pairs]
    return _annotations(without(record, *answers, "_server_id"), {}, responses, reading, line)


def _annotations(
    fields: Record, rest: Record, responses: Responses, reading: Reading, line: int
) -> list[Annotation]:
    options, record = reading.options, rest | fields
    key = None
    if options.token_column is None and not names.matching(fields, names.TEXT):
        key = prose_column({name: [value] for name, value in fields.items()}, reading, line)
    if not reading.labelled:
        return [Annotation(record, text_key=key)]
    questions = {
        question: [
            answer for answer in answers if isinstance(answer[0], list) and answer[0] == dicts_in(answer[0])
        ]
        for question, answers in responses.items()
        if options.tag_column in (None, question)
    }
    # A response with no spans may answer another kind of question.
    filled = [answers for answers in questions.values() if any(spans for spans, _ in answers)]
    if len(filled) > 1:
        raise reading.error(line, f"the questions {[*questions]} all have spans. Name one with --tag-column.")
    answers = filled[0] if filled else [answer for each in questions.values() for answer in each][:1]
    submitted = [spans for spans, status in answers if status in (None, "submitted")]
    if not submitted:
        reading.note("records with no submitted response, left out", line)
    review = Review(("argilla", reading.part, line, str(record.get("id")))) if submitted[1:] else None
    return [Annotation(record, spans, review, key) for spans in submitted]
