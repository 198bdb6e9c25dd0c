"""Rows of cells, from any source: see whether each is a token or a whole record."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise

from nerlift.formats import names
from nerlift.formats.read_options import Reading, Row, brief
from nerlift.formats.records.spans import tags_in
from nerlift.formats.records.values import parse_values
from nerlift.formats.repairs.draft import Draft
from nerlift.formats.tables.cells import is_list, records_of
from nerlift.formats.tables.headers import (
    HEAD_ROWS,
    find_header,
    header_above_tags,
    header_above_texts,
    holds_prose,
)
from nerlift.formats.tables.layout import find_column, has_tag
from nerlift.formats.tables.lines import ColumnFile
from nerlift.formats.tables.token_rows import parse_token_rows

_DECLARED = re.compile(r"#\s*global\.columns\s*=(.*)")


def parse_rows(source: Iterable[Row], reading: Reading, separator: str, is_table: bool) -> Iterator[Draft]:
    """`is_table` says that the file came from a spreadsheet, where any heading may stand on top."""
    rows = iter(source)
    head = list(islice(rows, HEAD_ROWS))
    top, header = head[0][0] if head else 1, list[str]()
    place = find_header(head, reading.options, needs_labels=not is_table)
    has_texts = is_table and (
        holds_prose(head[place or 0 :]) or (place is None and _has_no_tokens(head, reading))
    )
    if place is None and is_table:
        place = header_above_texts(head) if has_texts else header_above_tags(head)
        if place is not None:
            reading.note(f"{brief(head[place][1])} is read as the header")
    if place is not None:
        for line, cells in head[:place]:
            if any(cells):
                reading.note("rows above the header, skipped", line)
        (top, header), head = head[place], head[place + 1 :]
        filled = [cells for _, cells in _stripped(head) if cells]
        has_texts = has_texts or _holds_records(reading, top, header, filled)
    elif has_texts:
        header = [""] * max(len(cells) for _, cells in head)
    elif head and (declared := _DECLARED.match(" ".join(head[0][1]))):
        header, head = [name.rpartition(":")[2] for name in declared[1].split()], head[1:]
    if has_texts:
        return parse_values(records_of(chain(head, rows), reading, top, header), reading, is_table=True)
    file = source if isinstance(source, ColumnFile) else None
    return parse_token_rows(_stripped(chain(head, rows)), reading, [*map(str.strip, header)], separator, file)


def _has_no_tokens(head: Sequence[Row], reading: Reading) -> bool:
    """With no tags and no break between sentences, rows of single words are short texts."""
    if reading.labelled or reading.options.sentence_column or any(has_tag(cells) for _, cells in head):
        return False
    filled = [place for place, (_, cells) in enumerate(head) if any(cells)]
    if not filled:
        return False
    has_break = any(below > above + 1 for above, below in pairwise(filled[1:]))
    return not has_break or (len(head[filled[-1]][1]) > 1 and header_above_texts(head) is not None)


def _stripped(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        if type(row[1]) is list:
            cells = [*map(str.strip, row[1])]
            row = row[0], [] if cells == [""] else cells
        yield row


def _holds_records(reading: Reading, line: int, header: list[str], rows: Sequence[Sequence[str]]) -> bool:
    options = reading.options
    tagged = sum(map(has_tag, rows))
    listed = [at for at, name in enumerate(header) if names.plain(name) in names.TAGS]
    if (
        2 * sum(len(tags_in(cells[at]) or ()) > 1 for cells in rows for at in listed if at < len(cells))
        > tagged
    ):
        return True
    at = find_column(reading, line, header, len(header), options.token_column, names.TOKENS, ("text",))
    if at is None:
        return not tagged and bool(names.matching(header, names.TEXT))
    if not (tagged or options.tag_names or names.plain(header[at]) in names.TOKENS):
        return True
    words = [cells[at] for cells in rows if at < len(cells)]
    return 2 * tagged <= len(rows) and 2 * sum(" " in word or is_list(word) for word in words) > len(words)
