"""Tagged records as Label Studio tasks with pre-annotations, for people to correct."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from nerlift.text.sentence import Entity, Sentence

# The names in Label Studio's own template for named entities.
CONTROL, TEXT = "label", "text"


def label_studio_tasks(tagged: Iterable[tuple[Sentence, float]]) -> Iterator[str]:
    """Yield one JSON list, a task at a time, from records and the model's confidence in each."""
    yield "["
    for number, (record, confidence) in enumerate(tagged):
        yield ",\n" if number else "\n"
        yield json.dumps(_task(record, confidence, number), ensure_ascii=False, default=str)
    yield "\n]\n"


def _task(record: Sentence, confidence: float, number: int) -> dict[str, Any]:
    origin = {} if record.document is None else {"document": record.document}
    labels = {span.label: (CONTROL, span.label) for span in record.spans}
    return {
        "data": {**origin, **record.fields, TEXT: record.text, "uncertainty": 1 - confidence},
        "predictions": [prediction(record.entities, confidence, number, "nerlift", TEXT, labels)],
    }


def prediction(
    entities: Iterable[Entity],
    confidence: float,
    number: int,
    version: str,
    text_name: str,
    labels: Mapping[str, tuple[str, str]],
) -> dict[str, Any]:
    """`labels` gives each type's control, and its name there."""
    regions = [
        {
            "id": f"nerlift-{number}-{start}",
            "from_name": labels[label][0],
            "to_name": text_name,
            "type": "labels",
            "score": score,
            "value": {"start": start, "end": end, "text": text, "labels": [labels[label][1]]},
        }
        for text, label, start, end, score in entities
    ]
    return {"model_version": version, "score": confidence, "result": regions}
