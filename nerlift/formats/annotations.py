"""Labelling tools' tasks: which were reviewed, and which of several annotations counts."""

from collections.abc import Hashable, Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from nerlift.formats import names
from nerlift.formats.read_options import Reading
from nerlift.text.sentence import Sentence

Record = dict[str, Any]

_PRODIGY_KEYS = {"_input_hash", "_annotator_id", "_session_id", "_timestamp"}
# Label Studio repeats a region's offsets in the results that describe it further.
_ATTRIBUTES = ("choices", "textarea", "rating", "number")


class Annotation(NamedTuple):
    """One person's labels for a text.

    Attributes:
        task: Equal for the annotations of one text; None where the file has no such notion.
        rank: The highest wins: ground truth first, then the latest.
        reviewed: Someone looked at the text, so no spans means no entities.
    """

    record: Record
    task: Hashable = None
    rank: tuple[bool, float] = (False, 0.0)
    reviewed: bool = False


def annotations_of(record: Record, reading: Reading, line: int, number: int) -> list[Annotation]:
    """Return those of the file's `number`th record that count, having noted why if none does."""
    if "result" in record and isinstance(record.get("task"), dict):  # As Label Studio writes to a storage.
        record = {**record["task"], "annotations": [record]}
    if isinstance(record.get("data"), dict) and "text" not in record:
        return _label_studio(record, reading, line, number)
    if not reading.labelled:
        return [Annotation(record)]
    if record.get("answer") in ("reject", "ignore"):
        reading.note("rejected or ignored tasks, left out", line)
        return []
    if record.get("answer") == "accept":
        if record.get("_view_id") == "ner" or record.get("_is_binary") is True:
            reading.note("yes-or-no tasks, whose other tokens were not reviewed and are read as O", line)
        task = ("text", str(record.get("text"))) if _PRODIGY_KEYS & record.keys() else None
        return [Annotation(record, task, _rank(record), reviewed=True)]
    if _is_cancelled(record):
        reading.note("skipped or cancelled tasks, left out", line)
        return []
    if record.get("annotation_id") not in (None, ""):  # Label Studio's JSON-MIN and CSV: a row an annotation.
        task = ("id", str(record["id"])) if "id" in record else None
        return [Annotation(_with_spans_named(record, reading), task, _rank(record), reviewed=True)]
    return [Annotation(record)]


def settle(reading: Reading, annotated: Iterable[tuple[Annotation, Sentence]]) -> list[Sentence]:
    """Keep one annotation of each task, in the place of the task's first."""
    tasks: dict[Hashable, list[tuple[tuple[bool, float], Sentence]]] = {}
    for number, (annotation, sentence) in enumerate(annotated):
        key = number if annotation.task is None else (annotation.task, sentence.text)
        tasks.setdefault(key, []).append((annotation.rank, sentence))
    chosen = []
    for versions in tasks.values():
        _, best = max(reversed(versions), key=lambda version: version[0])
        if len(versions) > 1:
            agreed = all(sentence.entities == best.entities for _, sentence in versions)
            outcome = "agree, kept once" if agreed else "disagree, settled by ground truth or else the latest"
            reading.note(f"texts with several annotations that {outcome}", best.line)
        chosen.append(best)
    return chosen


def _label_studio(task: Record, reading: Reading, line: int, number: int) -> list[Annotation]:
    given = _dicts(task.get("annotations") or task.get("completions"))
    record = dict(task["data"])
    if not names.matching(record, names.chosen(reading.options.token_column, names.TEXT, names.TOKENS)):
        strings = [key for key, value in record.items() if isinstance(value, str)]
        targets = [result.get("to_name") for each in given for result in _dicts(each.get("result"))]
        if keys := strings if len(strings) == 1 else [key for key in strings if key in targets]:
            record["text"] = record.pop(keys[0])
    if "id" in task:
        record.setdefault("id", task["id"])
    if not reading.labelled:
        return [Annotation(record)]
    finished = [each for each in given if not _is_cancelled(each)]
    if not finished:
        kind = "prediction-only" if task.get("predictions") else "unannotated"
        reading.note(f"{'skipped or cancelled' if given else kind} tasks, left out", line)
    # Labels that were imported with the data have not been reviewed.
    for key in names.matching(record, (*names.SPANS, *names.TAGS)):
        if isinstance(record[key], list):
            del record[key]
    key = str(reading.options.tag_column or "entities")
    return [
        Annotation({**record, key: _regions(each, reading, line)}, ("task", number), _rank(each), True)
        for each in finished
    ]


def _regions(annotation: Record, reading: Reading, line: int) -> list[Record]:
    regions = []
    for result in _dicts(annotation.get("result")):
        value, control = result.get("value"), reading.options.tag_column
        is_span = isinstance(value, dict) and "start" in value and result.get("type") not in _ATTRIBUTES
        if is_span and control in (None, result.get("from_name")):
            regions.append(value)
        else:
            reading.note("results that are not labelled spans, ignored", line)
    return regions  # type: ignore[return-value]


def _with_spans_named(record: Record, reading: Reading) -> Record:
    """Label Studio names the spans' key after the project's own control."""
    if reading.options.tag_column is None and "entities" not in record:
        for key, value in record.items():
            if any("start" in item and "labels" in item for item in _dicts(value)):
                return {("entities" if name == key else name): item for name, item in record.items()}
    return record


def _dicts(value: Any) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _is_true(value: Any) -> bool:
    return str(value).lower() == "true"


def _is_cancelled(record: Record) -> bool:
    return _is_true(record.get("was_cancelled")) or _is_true(record.get("skipped"))


def _rank(record: Record) -> tuple[bool, float]:
    when = record.get("updated_at") or record.get("created_at") or record.get("_timestamp")
    try:
        if isinstance(when, str):
            moment = datetime.fromisoformat(when)
            when = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return _is_true(record.get("ground_truth")), float(when or 0)
    except (ValueError, TypeError, OverflowError):
        return _is_true(record.get("ground_truth")), 0.0
