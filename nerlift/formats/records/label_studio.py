"""Label Studio's tasks (JSON), and its rows with one annotation each (JSON-MIN and CSV)."""

from itertools import count
from typing import Any

from nerlift.formats import names
from nerlift.formats.read_options import Reading
from nerlift.formats.records.annotation import Annotation, Record, dicts_in, without
from nerlift.formats.records.label_studio_regions import holds_turns, is_labelled, is_region, text_and_spans
from nerlift.formats.repairs.annotations import is_true, rank_of
from nerlift.formats.repairs.draft import Review
from nerlift.formats.tables.prose import prose_column

_TASK_NUMBERS = count()


def stored_annotation(record: Record, reading: Reading, line: int) -> list[Annotation] | None:
    """Read one annotation with its task inside, as Label Studio writes them to a storage."""
    if not (isinstance(record["task"], dict) and "data" in record["task"]):
        return None
    annotations = task({**record["task"], "annotations": [record]}, reading, line)
    for annotation in annotations if annotations and "id" in record["task"] else ():
        annotation.review = Review(("id", str(record["task"]["id"])), rank_of(record))
    return annotations


def task(record: Record, reading: Reading, line: int) -> list[Annotation] | None:
    if not isinstance(record["data"], dict) or "text" in record:
        return None
    given = dicts_in(record.get("annotations") or record.get("completions"))
    finished = [each for each in given if not _is_cancelled(each)]
    data = {**record["data"]}
    if "id" in record:
        data.setdefault("id", record["id"])
    if not reading.labelled:
        return [_annotation(data, [result for each in given for result in _results(each)], reading, line)]
    if not finished:
        kind = "prediction-only" if record.get("predictions") else "unannotated"
        reading.note(f"{'skipped or cancelled' if given else kind} tasks, left out", line)
    annotations, number = [], next(_TASK_NUMBERS)
    for each in finished:
        annotations.append(_annotation(data, _results(each), reading, line))
        annotations[-1].review = Review(number, rank_of(each)) if finished[1:] else None
    return annotations


def row(record: Record, reading: Reading, line: int) -> list[Annotation] | None:
    """Each control's regions are under its own name, beside the task's data. With none, the key is absent."""
    if reading.labelled and _is_cancelled(record):
        reading.note("skipped or cancelled tasks, left out", line)
        return []
    if "annotation_id" not in record:
        return None
    if record["annotation_id"] in (None, "") and reading.labelled:
        reading.note("unannotated tasks, left out", line)
        return []
    controls = {
        key: regions
        for key, value in record.items()
        if (regions := [each for each in dicts_in(value) if is_region(each) and is_labelled(each)])
    }
    results = [{"from_name": key, "value": value} for key, values in controls.items() for value in values]
    annotation = _annotation(without(record, *controls), results, reading, line)
    option = reading.options.tag_column
    if controls:
        reading.corrected_parts.add(reading.part)
    if not controls or option not in (None, *controls):
        annotation.spans, annotation.is_imported = None, option is None
    if "id" in record:
        annotation.review = Review(("id", str(record["id"])), rank_of(record))
    return [annotation]


def _is_cancelled(record: Record) -> bool:
    return is_true(record.get("was_cancelled")) or is_true(record.get("skipped"))


def _results(annotation: Record) -> list[Record]:
    return dicts_in(annotation.get("result"))


def _annotation(data: Record, results: list[Record], reading: Reading, line: int) -> Annotation:
    regions = [result for result in results if is_region(result.get("value"))]
    key = _text_key(data, regions, reading, line)
    if key is None:
        return Annotation(data, [result["value"] for result in regions], is_reviewed=True)
    # A result names the tag that shows a field, and people usually give both the same name.
    targets = {str(result.get("to_name")) for result in regions}
    elsewhere = {
        name for name in targets - {key} if name in data and not _is_quoted(data[key], regions, name)
    }
    chosen = [
        result["value"]
        for result in regions
        if reading.options.tag_column in (None, result.get("from_name"))
        and str(result.get("to_name")) not in elsewhere
        and is_labelled(result["value"])
    ]
    if reading.labelled and elsewhere:
        reading.note(f"tasks with spans in other fields than {key!r}, which --token-column reads", line)
    if reading.labelled and len(chosen) < len(results):
        reading.note("results that are not labelled spans, ignored", line)
    text, spans = text_and_spans(data[key], chosen, may_be_html=reading.labelled or key != "text")
    return Annotation({**data, key: text}, spans, text_key=key, is_reviewed=True)


def _text_key(data: Record, regions: list[Record], reading: Reading, line: int) -> str | None:
    """Return the field that was labelled, or None to leave the choice to the usual names."""
    texts = [key for key, value in data.items() if isinstance(value, str) or holds_turns(value)]
    if (option := reading.options.token_column) is not None:
        return next(iter(names.matching(texts, names.chosen(option))), None)
    targets = [result.get("to_name") for result in regions]
    likely = [key for key in targets if key in texts] + [key for key in texts if key == reading.text_key]
    likely += names.matching(texts, names.TEXT) + [key for key in texts if holds_turns(data[key])]
    key = next((key for key in likely + texts if _is_quoted(data[key], regions)), None)
    if key is None and not likely and (not texts or names.matching(data, names.TOKENS)):
        return None
    reading.text_key = key or (
        likely[0] if likely else prose_column({k: [data[k]] for k in texts}, reading, line)
    )
    return reading.text_key


def _is_quoted(text: Any, regions: list[Record], target: str | None = None) -> bool:
    """Say whether the text holds the quotes of all the regions, or of those on one `target`."""
    quotes = [each["value"].get("text") for each in regions if target in (None, each.get("to_name"))]
    quotes = [quote for quote in quotes[:10] if isinstance(quote, str)]
    return bool(quotes) and isinstance(text, str) and all(quote in text for quote in quotes)
