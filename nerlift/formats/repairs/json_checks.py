"""What JSON can hold and the rest of the program cannot."""

import json
import re
from typing import Any

from nerlift.errors import NerliftError
from nerlift.formats import limits
from nerlift.formats.read_options import Reading

_SURROGATE = re.compile("[\ud800-\udfff]")


def mended(reading: Reading, line: int, value: Any) -> Any:
    text, halves = _SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
    if not halves:
        return value
    reading.note("records with half an emoji, replaced by U+FFFD", line)
    return json.loads(text)


def check_depth(reading: Reading, line: int, value: Any) -> None:
    level = [value]
    for _ in range(limits.JSON_DEPTH + 1):
        containers = [item for item in level if isinstance(item, list | dict)]
        if not containers:
            return
        level = [
            inner for item in containers for inner in (item.values() if isinstance(item, dict) else item)
        ]
    raise too_deep(reading, line)


def too_deep(reading: Reading, line: int) -> NerliftError:
    return reading.error(
        line, f"the JSON is nested past the limit of {limits.JSON_DEPTH} levels. Flatten it."
    )
