"""Whether a text with no telling name is a table, or prose that happens to look like one."""

import re
from collections import Counter

from nerlift.formats.read_options import ReadOptions
from nerlift.formats.repairs.tags import standard_tag
from nerlift.formats.tables.headers import find_header, holds_prose
from nerlift.formats.tables.lines import sample_rows

_CLEAR_TAG = re.compile(r"[BIESLUM]-[^\W\d]{2}|[bi]-[A-Z]{2}")
_SEPARATORS = {"\t": "tsv", ",": "csv", ";": "csv", " ": "conll"}
_HEADING = re.compile(r'"?[^\W\d][\w#.-]{0,30}( [\w#.-]{1,20})?"?')


def table_format(head: str) -> str | None:
    """Return conll, tsv or csv, or None for raw text."""
    lines = re.split(r"\r\n?|\n", head, maxsplit=2000)[:2000]
    for separator, kind in _SEPARATORS.items():
        sample = [" ".join(line.split()) for line in lines] if separator == " " else lines
        if _is_table(sample, separator):
            return kind
    return None


def _is_table(lines: list[str], separator: str) -> bool:
    rows = sample_rows(lines, separator)
    header = find_header(rows, ReadOptions())
    if separator != " " and header is not None and len(rows) > header + 1:
        names, first = rows[header][1], rows[header + 1][1]
        if 1 < len(names) >= len(first) > 1 and all(
            re.fullmatch(r"(\w[\w #.:-]{0,30})?", name) for name in names
        ):
            return True
    headings = lines[0].split(separator)
    if separator != " " and len(headings) > 1 and all(map(_HEADING.fullmatch, headings)):
        alike = sum(len(cells) == len(headings) for _, cells in rows[1:])
        if alike >= max(2, 0.7 * len(rows[1:])) and holds_prose(rows):
            return True
    tags = [
        ((len(cells), at), tag)
        for _, cells in rows
        for at, cell in enumerate(cells)
        if len(cells) > 1 and (tag := standard_tag(cell.strip())) and (tag == "O" or _CLEAR_TAG.match(tag))
    ]
    if not tags:
        return False
    (width, at), count = Counter(place for place, _ in tags).most_common(1)[0]
    found = {tag for place, tag in tags if place == (width, at)}
    if separator == "\t":
        return 3 * count >= len(rows)
    # Prose has lines such as "O Brasil venceu" and "Take the U-Bahn", but seldom both kinds in one place.
    mixed = "O" in found and len(found) > 1
    unmistakable = any(re.match("[BI]-[A-Z]{3}", tag) for tag in found) and width <= 4
    plain_column = count >= 5 or (count >= 2 and width == 2)
    return 2 * count >= len(rows) and (
        mixed or unmistakable or ("O" in found and at == width - 1 and plain_column)
    )
