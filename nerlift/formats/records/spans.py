"""The many ways of writing a record's tags or spans."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from nerlift.formats import names
from nerlift.formats.read_options import Reading, brief
from nerlift.formats.repairs.draft import BadSpan, Mark
from nerlift.formats.repairs.tags import TagReader, standard_tag
from nerlift.text.sentence import Offsets

_WHOLE_NUMBER = re.compile(r"\s*-?\d{1,12}(\.0)?\s*")


def tags_in(value: Any) -> list[Any] | None:
    """Return the tags in a list of them, or in a string such as `O O B-PER`."""
    if isinstance(value, str):
        cells = re.split(r"[\s,]+", value.strip())
        hits = sum(bool(standard_tag(cell)) or cell.isdecimal() for cell in cells)
        return cells if 2 * hits > len(cells) else None
    return value if isinstance(value, list) and {list, dict}.isdisjoint(map(type, value)) else None


def as_list(value: Any) -> Any:
    """Take spans out of spaCy's `{"entities": ...}`, or Hugging Face's dict with a list for each key."""
    if not isinstance(value, dict):
        return value
    if list(value) == ["entities"]:
        return value["entities"]
    sizes = {len(column) if isinstance(column, list) else -1 for column in value.values()}
    if len(sizes) == 1 and -1 not in sizes and span_keys(tuple(value)):
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    return value


def are_spans(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(first, list) or (isinstance(first, dict) and span_keys(tuple(first)))
        for first in value[:1]
    )


@lru_cache(maxsize=256)
def span_keys(keys: tuple[str, ...]) -> tuple[str, str, str, str] | None:
    """Return those of the start, the end, the type and, if there is one, the quote."""
    start, end, label, quote = (
        next(iter(names.matching(keys, usual)), "")
        for usual in (names.START, names.END, names.TYPE, names.QUOTE)
    )
    return (start, end, label, quote) if start and end and label else None


def marks_of(spans: Sequence[Any], reading: Reading, line: int, tag_reader: TagReader) -> list[Mark]:
    marks: list[Mark] = []
    for span in spans:
        start = end = label = quote = None
        if isinstance(span, dict):
            if span.get("answer") in ("reject", "ignore"):
                reading.note("rejected spans, left out", line)
                continue
            if keys := span_keys(tuple(span)):
                start, end, label, quote = map(span.get, keys)
                quote = quote if isinstance(quote, str) else None
        elif isinstance(span, list) and len(span) >= 3:
            start, end, label = span[:3]
        if type(start) is not int or type(end) is not int:
            if not (_WHOLE_NUMBER.fullmatch(str(start)) and _WHOLE_NUMBER.fullmatch(str(end))):
                raise BadSpan(f'{brief(span)} is not a span. Write it as [start, end, "TYPE"].')
            start, end = int(float(str(start))), int(float(str(end)))
        count = len(marks)
        for each in label if isinstance(label, list) else (label,):
            name = each if isinstance(each, str) or each is None else tag_reader.name_of(each, line)
            if name := " ".join((name or "").split()):
                marks.append(Mark(start, end, name, line, quote))
        if len(marks) == count:
            reading.note("spans with no type, left out", line)
    return marks


def over_tokens(mark: Mark, offsets: Offsets, inclusive: bool, reading: Reading) -> Mark:
    """Read a span that counts tokens."""
    end = mark.end + inclusive
    if not 0 <= mark.start < end <= len(offsets):
        raise BadSpan(
            f"the span {mark.start} to {mark.end} is not a range of the {len(offsets)} tokens. With no text, "
            "a span runs from its first token to its last token + 1."
        )
    reading.note(
        f"there is no text, so spans count tokens, the end {'included' if inclusive else 'excluded'}"
    )
    return replace(mark, start=offsets[mark.start][0], end=offsets[end - 1][1])
