"""JSON and JSON Lines, as values with the lines on which they start."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from nerlift.errors import NerliftError
from nerlift.formats import limits
from nerlift.formats.read_options import Reading, brief

_DECODER = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"[\s\ufeff]*")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_TUPLE = re.compile(r'\[\s*"(?:[^"\\]|\\.)*+"\s*,\s*[\[{]')


def is_json_lines(head: Sequence[str]) -> bool:
    """Say whether the first lines hold a value each, so that the rest can be read as it arrives."""
    lines = [line.strip() for line in head[:100] if line.strip()]
    if len(lines) < 2:
        return bool(lines) and lines[0][0] + lines[0][-1] == "{}"
    return lines[0][0] + lines[0][-1] in ("{}", "[]", '""') or lines[0][0] == lines[1][0] == "{"


def json_lines(lines: Iterable[str], reading: Reading) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        position = _skip_space(line, 0)
        while position < len(line):
            value, end = _decode(reading, line, position, number)
            yield number, value
            position = _skip_space(line, end)


def json_document(text: str, reading: Reading) -> Iterator[tuple[int, Any]]:
    """Yield the items of each top-level list, and each other top-level value."""
    text = text.rstrip()
    line, counted, position, in_list = 1, 0, _skip_space(text, 0), False
    while position < len(text) or in_list:
        line += text.count("\n", counted, position)
        counted = position
        char = text[position : position + 1]
        if char == "[" and not in_list and not _TUPLE.match(text, position):
            in_list, position = True, position + 1
        elif char == "]" and in_list:
            in_list, position = False, position + 1
        elif char == "," and in_list:
            position += 1
        else:
            value, position = _decode(reading, text, position, line)
            yield line, value
        position = _skip_space(text, position)


def _skip_space(text: str, position: int) -> int:
    return _SPACE.match(text, position).end()  # type: ignore[union-attr]


def _decode(reading: Reading, text: str, start: int, line: int) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        rest = text[error.pos : error.pos + 40].strip()
        where = f"at {brief(rest)}" if rest else "before the record ends"
        line += text.count("\n", start, min(error.pos, len(text.rstrip())))
        problem = error.msg.removesuffix(" at").lower()
        raise reading.error(
            line, f"broken JSON {where} ({problem}). Correct it, or export it again."
        ) from None
    except RecursionError:
        raise _too_deep(reading, line) from None
    except ValueError:
        raise reading.error(line, "a number has thousands of digits. Put it in quotes.") from None
    if text.count("[", start, end) + text.count("{", start, end) > limits.JSON_DEPTH:
        check_depth(reading, line, value)
    if _ESCAPED_SURROGATE.search(text, start, end):
        mended, halves = _SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
        if halves:
            reading.note("records with half an emoji, replaced by U+FFFD", line)
            value = json.loads(mended)
    return value, end


def check_depth(reading: Reading, line: int, value: Any) -> None:
    level = [value]
    for _ in range(limits.JSON_DEPTH + 1):
        containers = [item for item in level if isinstance(item, list | dict)]
        if not containers:
            return
        level = [
            inner for item in containers for inner in (item.values() if isinstance(item, dict) else item)
        ]
    raise _too_deep(reading, line)


def _too_deep(reading: Reading, line: int) -> NerliftError:
    return reading.error(
        line, f"the JSON is nested past the limit of {limits.JSON_DEPTH} levels. Flatten it."
    )
