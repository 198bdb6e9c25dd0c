"""JSON and JSON Lines, as values with the lines on which they start. Both are read a value at a time."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from nerlift.formats import limits
from nerlift.formats.content import Content
from nerlift.formats.decoding import check_size
from nerlift.formats.read_options import Reading, brief
from nerlift.formats.records.values import Value, parse_values
from nerlift.formats.repairs.draft import Draft
from nerlift.formats.repairs.json_checks import check_depth, mended, too_deep

# This one forgives NaN, tabs in strings and half an emoji, and says where a value ends.
_DECODER = json.JSONDecoder(strict=False)
_decode_strictly = msgspec.json.Decoder().decode
_SPACE = re.compile(r"[\s\ufeff]*")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_TUPLE = re.compile(r'\[\s*"(?:[^"\\]|\\.)*+"\s*,\s*[\[{]')
_LOOKAHEAD = 1 << 16


def parse(content: Content, reading: Reading) -> Iterator[Draft]:
    head = content.head_lines()
    is_one_line = reading.format == "jsonl" and len(head) == 1 and content.head.startswith("{")
    if _is_json_lines(head) or is_one_line:
        values = _json_lines(content.lines(), reading)
    else:
        values = _json_document(content.chunks(), reading)
    return parse_values(values, reading, may_wait=reading.labelled or bool(content.path or reading.part))


def _is_json_lines(head: Sequence[str]) -> bool:
    """Say whether the first lines hold a value each."""
    lines = [line.strip() for line in head[:100] if line.strip()]
    if len(lines) < 2:
        return bool(lines) and lines[0][0] + lines[0][-1] == "{}" and len(lines[0]) < _LOOKAHEAD
    return lines[0][0] + lines[0][-1] in ("{}", "[]", '""') or lines[0][0] == lines[1][0] == "{"


def _json_lines(lines: Iterable[str], reading: Reading) -> Iterator[Value]:
    for number, line in enumerate(lines, 1):
        try:
            value = _decode_strictly(line)
        except ValueError, msgspec.DecodeError, RecursionError:
            position = _skip_space(line, 0)
            while position < len(line):
                value, end = _decode(reading, line, position, number)
                yield number, value
                position = _skip_space(line, end)
        else:
            if line.count("[") + line.count("{") > limits.JSON_DEPTH:
                check_depth(reading, number, value)
            yield number, value


def _json_document(chunks: Iterator[str], reading: Reading) -> Iterator[Value]:
    """Yield the items of each top-level list, and each other top-level value."""
    text, position, line, in_list, is_whole, wanted = "", 0, 1, False, False, _LOOKAHEAD
    while True:
        if not is_whole and len(text) - position < wanted:
            text, is_whole = _extended(text[position:], chunks, 2 * wanted, reading)
            position = 0
        char, end = text[position : position + 1], position + 1
        if not char and not in_list:
            return
        if char.isspace() or char == "\ufeff":
            end = _skip_space(text, position)
            if is_whole and end == len(text):
                position = end
        elif char == "[" and not in_list and not _TUPLE.match(text, position):
            in_list = True
        elif char == "]" and in_list:
            in_list = False
        elif char != "," or not in_list:
            value, end = _decode(reading, text, position, line, is_whole)
            if end == position:
                wanted = 2 * (len(text) - position)
                continue
            wanted = _LOOKAHEAD
            yield line, value
        line, position = line + text.count("\n", position, end), end


def _extended(text: str, chunks: Iterator[str], wanted: int, reading: Reading) -> tuple[str, bool]:
    """Return the text with more after it, and whether that is all."""
    check_size(size := len(text), reading.name)
    pieces = [text]
    for chunk in chunks:
        pieces.append(chunk)
        if (size := size + len(chunk)) >= wanted or size > limits.UNPACKED_BYTES:
            return "".join(pieces), False
    return "".join(pieces), True


def _skip_space(text: str, position: int) -> int:
    return _SPACE.match(text, position).end()  # type: ignore[union-attr]


def _decode(reading: Reading, text: str, start: int, line: int, is_whole: bool = True) -> tuple[Any, int]:
    """Return a value and its end. If the text stops inside it and more will come, the end is `start`."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        if not is_whole and (error.pos > len(text) - 20 or error.msg.startswith("Unterminated string")):
            return None, start
        rest = text[error.pos : error.pos + 40].strip()
        where = f"at {brief(rest)}" if rest else "before the record ends"
        line += text.count("\n", start, min(error.pos, len(text.rstrip())))
        problem = error.msg.removesuffix(" at").lower()
        raise reading.error(
            line, f"broken JSON {where} ({problem}). Correct it, or export it again."
        ) from None
    except RecursionError:
        raise too_deep(reading, line) from None
    except ValueError:
        raise reading.error(line, "a number has thousands of digits. Put it in quotes.") from None
    if text.count("[", start, end) + text.count("{", start, end) > limits.JSON_DEPTH:
        check_depth(reading, line, value)
    return mended(reading, line, value) if _ESCAPED_SURROGATE.search(text, start, end) else value, end
