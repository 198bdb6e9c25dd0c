"""Tagged records as Label Studio tasks with pre-annotations, for people to correct."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from nerlift.text.sentence import Sentence


def label_studio_tasks(tagged: Iterable[tuple[Sentence, float]]) -> Iterator[str]:
    """Yield one JSON list, a task at a time, from records and the model's confidence in each."""
    yield "["
    for number, (record, confidence) in enumerate(tagged):
        yield ",\n" if number else "\n"
        yield json.dumps(_task(record, confidence, number), ensure_ascii=False, default=str)
    yield "\n]\n"


def _task(record: Sentence, confidence: float, number: int) -> dict[str, Any]:
    # `label` and `text` are the names in Label Studio's own template for named entities.
    regions = [
        {
            "id": f"nerlift-{number}-{entity.start}",
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "score": entity.score,
            "value": {
                "start": entity.start,
                "end": entity.end,
                "text": entity.text,
                "labels": [entity.label],
            },
        }
        for entity in record.entities
    ]
    origin = {} if record.document is None else {"document": record.document}
    return {
        "data": {**origin, **record.fields, "text": record.text, "uncertainty": 1 - confidence},
        "predictions": [{"model_version": "nerlift", "score": confidence, "result": regions}],
    }
