"""Column files, TSV and CSV: what separates the cells, and whether they are quoted."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from nerlift.formats.content import Content
from nerlift.formats.decoding import whole_lines
from nerlift.formats.read_options import Reading
from nerlift.formats.repairs.draft import Draft
from nerlift.formats.tables.headers import HEAD_ROWS, find_header, holds_prose, is_heading
from nerlift.formats.tables.layout import has_tag
from nerlift.formats.tables.lines import ColumnFile, csv_rows, is_data, sample_rows
from nerlift.formats.tables.rows import parse_rows

_SEPARATORS = {"conll": "\t", "tsv": "\t,;", "csv": ",;\t|"}
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_SAMPLE_LINES = 5000
_NO_SEPARATOR = "\x1f"


def parse(content: Content, reading: Reading) -> Iterator[Draft]:
    kind, head = reading.format, content.head_lines()
    separator = _best_separator(head[:_SAMPLE_LINES], reading, _SEPARATORS[kind])
    if kind == "tsv" and separator == _NO_SEPARATOR:
        separator = "\t"
    if kind != "conll" and separator != " " and (separator != "\t" or _tabs_are_quoted(head)):
        return parse_rows(csv_rows(content.lines(), reading, separator), reading, separator, is_table=True)
    is_table = kind != "conll" and separator == "\t"
    rows = ColumnFile(
        whole_lines(content.chunks(), content.name), separator, not is_table or _holds_tokens(head)
    )
    return parse_rows(rows, reading, separator, is_table)


def _best_separator(head: Sequence[str], reading: Reading, candidates: str) -> str:
    """Return the one of `candidates`, or else the space, that lays bare the most tags and headings."""

    def merit(separator: str) -> tuple[int, int, int]:
        rows = sample_rows(head, separator)
        tagged = sum(len(cells) > 1 and has_tag([cell.strip() for cell in cells]) for _, cells in rows)
        header = find_header(rows, reading.options)
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        named = 0 if header is None else len(rows[header][1])
        return tagged if 3 * tagged > len(rows) else 0, named, max(widths.values(), default=0)

    merits = {separator: merit(separator) for separator in candidates}
    best, usual = max(candidates, key=merits.__getitem__), candidates[0]
    if candidates[1:] and not reading.labelled and merits[best] < (0, 2) and not merit(" ")[0]:
        return next((each for each in (best, *candidates) if _parts_cells(head, each)), _NO_SEPARATOR)
    if merits[best][:2] == merits[usual][:2] == (0, 1):
        return usual  # One column of text may well have commas in it.
    if not merits[best][1] and 2 * sum(best in line for line in head) < sum(map(is_data, head)):
        return " "
    return best


def _parts_cells(head: Sequence[str], separator: str) -> bool:
    """Tell a separator from the punctuation of one column of text, which has a space after it."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows += islice(filter(None, csv.reader(head, delimiter=separator)), HEAD_ROWS)
    if 2 * sum(any(cell[:1] != " " for cell in cells[1:]) for cells in rows) > len(rows):
        return True
    return (
        bool(rows and rows[0][1:])
        and is_heading(rows[0])
        and all(len(cells) >= len(rows[0]) for cells in rows)
    )


def _holds_tokens(head: Sequence[str]) -> bool:
    rows = sample_rows(head, "\t")
    return 2 * sum(has_tag(cells) for _, cells in rows) > len(rows) and not holds_prose(rows)


def _tabs_are_quoted(head: Sequence[str]) -> bool:
    """Tell a spreadsheet's TSV, where the token `"` is written as four of them, from a plain one."""
    first = next(filter(is_data, head), "").rstrip("\r\n").split("\t")
    if _holds_tokens(head) and not all(map(_QUOTED.fullmatch, first)):
        cells = [cell for line in head for cell in line.rstrip("\r\n").split("\t") if cell[:1] == '"']
        needed = any(re.search('[",;]', cell[1:-1]) or has_tag([cell[1:-1]]) for cell in cells)
        return needed and all(map(_QUOTED.fullmatch, cells))
    # The head may stop inside a quoted cell, which the second ending closes.
    return any(_parses(chain(head, ending)) for ending in ([], ['"']))


def _parses(lines: Iterable[str]) -> bool:
    try:
        list(csv.reader(lines, delimiter="\t", strict=True))
    except csv.Error:
        return False
    return True
