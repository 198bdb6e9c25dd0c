"""DataTurks and CLUENER, where a span's end is its last character."""

from typing import Any

from nerlift.formats.read_options import Reading
from nerlift.formats.records.annotation import Annotation, Record, dicts_in, without


def dataturks(record: Record, reading: Reading, line: int) -> list[Annotation] | None:
    given = dicts_in(record["annotation"])
    if not any("points" in each for each in given):
        return None
    spans = [
        _span([point.get("start"), point.get("end")], each.get("label"), point.get("text"))
        for each in given
        for point in dicts_in(each.get("points")) or [{}]
    ]
    return [Annotation(without(record, "annotation"), spans)]


def cluener(record: Record, reading: Reading, line: int) -> list[Annotation] | None:
    types = record["label"]
    if not (isinstance(types, dict) and all(isinstance(found, dict) for found in types.values())):
        return None
    spans = [
        _span(place, label, name)
        for label, found in types.items()
        for name, places in found.items()
        for place in (places if isinstance(places, list) else [places])
    ]
    return [Annotation(without(record, "label"), spans)]


def _span(place: Any, label: Any, quote: Any) -> Any:
    match place:
        case [int() as start, int() as last]:
            return {"start": start, "end": last + 1, "label": label, "text": quote}
    return place
