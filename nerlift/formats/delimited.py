"""Lines of a column file, a TSV or a CSV, cut into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from nerlift.formats import limits
from nerlift.formats.layout import has_tag
from nerlift.formats.read_options import Reading, ReadOptions, Row
from nerlift.formats.tables import HEAD_ROWS, find_header, parse_rows
from nerlift.text.sentence import Sentence

_SEPARATORS = {"conll": "\t", "tsv": "\t,;", "csv": ",;\t|"}
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


def parse_delimited(
    lines: Iterator[str], head: Sequence[str], reading: Reading, kind: str
) -> Iterator[Sentence]:
    """`kind` is conll, tsv or csv. `head` holds a copy of the first lines."""
    separator = best_separator(head, reading.options, _SEPARATORS[kind])
    if kind != "conll" and separator != " " and (separator != "\t" or _tabs_are_quoted(head)):
        return parse_rows(csv_rows(lines, reading, separator), reading, separator, is_table=True)
    is_table = kind != "conll" and separator == "\t"
    rows = _plain_rows(lines, separator, spaces_too=not is_table or _holds_tokens(head))
    return parse_rows(rows, reading, separator, is_table)


def best_separator(head: Sequence[str], options: ReadOptions, candidates: str) -> str:
    """Return the one of `candidates`, or else the space, that lays bare the most tags and headings."""

    def merit(separator: str) -> tuple[int, int, int]:
        rows = sample_rows(head, separator)
        tagged = sum(len(cells) > 1 and has_tag([cell.strip() for cell in cells]) for _, cells in rows)
        header = find_header(rows, options)
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        named = 0 if header is None else len(rows[header][1])
        return tagged if 3 * tagged > len(rows) else 0, named, max(widths.values(), default=0)

    best = max(candidates, key=merit)
    if merit(best)[:2] == merit(candidates[0])[:2] == (0, 1):
        return candidates[0]  # One column of text may well have commas in it.
    if not merit(best)[1] and 2 * sum(best in line for line in head) < sum(_is_data(line) for line in head):
        return " "
    return best


def _is_data(line: str) -> bool:
    return bool(line.strip()) and not line.startswith(("#", "-DOCSTART-"))


def sample_rows(head: Sequence[str], separator: str) -> list[Row]:
    """Cut each of the first lines on its own, so that one stray quotation mark spoils no other."""
    rows = []
    for line in islice(filter(_is_data, head), HEAD_ROWS):
        with suppress(csv.Error):
            rows.append((0, without_trailing_blanks(next(csv.reader([line[:10_000]], delimiter=separator)))))
    return rows


def without_trailing_blanks(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _holds_tokens(head: Sequence[str]) -> bool:
    rows = sample_rows(head, "\t")
    return 2 * sum(has_tag(cells) for _, cells in rows) > len(rows)


def _tabs_are_quoted(head: Sequence[str]) -> bool:
    """Tell a spreadsheet's TSV, where the token `"` is written as four of them, from a plain one."""
    first = next(filter(_is_data, head), "").rstrip("\r\n").split("\t")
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


def _plain_rows(lines: Iterable[str], separator: str, spaces_too: bool) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        line = line.rstrip("\r\n").removeprefix("\ufeff")  # Joined files have a byte order mark each.
        if "\t" in line and (separator == "\t" or not line.strip(" \t").count(" ")):
            cells = line.split("\t")
        elif not spaces_too or (separator == "\t" and line.startswith("# ") and not has_tag([line[2:]])):
            cells = [line]
        else:
            cells = [cell for cell in line.replace("\t", " ").split(" ") if cell]
            if line[:1] == " " and len(cells) == 1 and has_tag(cells):
                cells.insert(0, "")  # The token is a space.
        yield number, without_trailing_blanks(cells)


def csv_rows(lines: Iterable[str], reading: Reading, separator: str) -> Iterator[Row]:
    # The csv module has one limit for the whole process; it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            yield number, without_trailing_blanks(cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise reading.error(
            number, f'a quoted cell does not end properly ({error}). Inside quotes, write " as "".'
        ) from None
