"""Finding the entries and their types in a list or a table, with a header or without."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from nerlift.formats.decoding import read_chunks, split_lines
from nerlift.formats.files.workbook import read_sheets
from nerlift.formats.names import matching, plain
from nerlift.formats.read_options import Reading, Row, brief
from nerlift.formats.tables.lines import csv_rows

Entry = tuple[int, str, str]
"""A line number, an entry and its type."""

_HEAD_ROWS = 5000
_TITLE_ROWS = 6
_NO_SEPARATOR = "\x1f"
_SURE_HEADINGS = ("entry", "entries", "entityname", "entitytext", "name", "names")
_ENTRY_HEADINGS = (
    *_SURE_HEADINGS,
    *(
        "term",
        "terms",
        "phrase",
        "text",
        "pattern",
        "mention",
        "word",
        "words",
        "token",
        "entity",
        "entities",
    ),
)
_TYPE_HEADINGS = ("entitytype", "type", "label", "tag", "category", "class", "kind", "nertag", "ner")
_USUAL_TYPES = frozenset(
    ("per", "person", "loc", "location", "org", "organization", "organisation", "misc", "gpe", "product")
)


def workbook_entries(path: Path, reading: Reading, label: str) -> Iterator[Entry]:
    sheets = read_sheets(path.read_bytes(), reading)
    for name, rows in sheets.items():
        reading.part = f"sheet {name}" if len(sheets) > 1 else ""
        yield from _table_entries(rows, reading, name if len(sheets) > 1 else label)


def text_table_entries(path: Path, reading: Reading, label: str, is_spreadsheet: bool) -> Iterator[Entry]:
    """Only a spreadsheet has quoting, commas between its columns, or a heading over a single column."""
    lines = split_lines(read_chunks(path), reading.name)
    head = list(islice(lines, 200))
    separator = _separator(head, "\t;,|" if is_spreadsheet else "\t")
    lines = chain(head, lines)
    if is_spreadsheet:
        return _table_entries(csv_rows(lines, reading, separator), reading, label)
    if separator == "\t":
        return _table_entries(enumerate((text.split("\t") for text in lines), 1), reading, label)
    return ((line, text, label) for line, text in enumerate(lines, 1))


def _separator(head: Sequence[str], candidates: str) -> str:
    """Return the mark that cuts most lines. A list that has a comma here and there is one column."""
    filled = [text.strip("\r\n")[:10_000] for text in head if text.strip()]
    cuts = {
        mark: sum(len(next(csv.reader([text], delimiter=mark))) > 1 for text in filled) for mark in candidates
    }
    best = max(cuts, key=cuts.__getitem__)
    return best if 2 * cuts[best] > len(filled) else _NO_SEPARATOR


def _table_entries(rows: Iterable[Row], reading: Reading, label: str) -> Iterator[Entry]:
    filled = ((line, cells) for line, raw in rows if any(cells := [cell.strip() for cell in raw]))
    head = list(islice(filled, _HEAD_ROWS))
    if not head:
        return
    header, head = _cut_header(head, reading, label)
    entry_at, type_at = _choose_columns(header, head, reading) if head else (0, None)
    used = {entry_at, type_at, *(range(len(header)) if header else ())}
    for line, cells in chain(head, filled):
        if cells == header:
            continue
        if any(cell and at not in used for at, cell in enumerate(cells)):
            raise reading.error(line, f"{brief(cells)} has too many cells. Put its entry in quotes.")
        cells += [""] * (max(entry_at, type_at or 0) + 1 - len(cells))
        entry, kind = cells[entry_at], label if type_at is None else cells[type_at]
        if not entry:
            reading.note("rows with no entry, left out", line)
        elif not kind:
            raise reading.error(line, f"{brief(entry)} has no type. Give it one, or delete the row.")
        yield line, entry, kind


def _cut_header(head: list[Row], reading: Reading, label: str) -> tuple[list[str], list[Row]]:
    """Return the header, which may be empty, and the rows under it."""
    width = Counter(sum(map(bool, cells)) for _, cells in reversed(head)).most_common(1)[0][0]
    # Over one column, the file's own name is a heading too.
    own = (plain(label), plain(label).removesuffix("s"), *_USUAL_TYPES) if width == 1 else ()
    for place, (line, cells) in enumerate(head[:_TITLE_ROWS]):
        if sum(map(bool, cells)) < min(width, 2):
            continue
        headings = matching(filter(None, cells), (*_ENTRY_HEADINGS, *_TYPE_HEADINGS, *own))
        if len(headings) < min(width, 2) and not _is_odd_one_out(cells, head[place + 1 :], bool(headings)):
            if width > 1:
                break
            continue
        if width == 1 and place and not matching(cells, _SURE_HEADINGS):
            continue
        for title_line, _ in head[:place]:
            reading.note("rows above the header, skipped", title_line)
        if width == 1 or len(headings) < 2:
            reading.note(f"{brief(cells)} is read as the header", line)
        return cells, head[place + 1 :]
    return [], head


def _is_odd_one_out(cells: list[str], below: list[Row], has_heading: bool) -> bool:
    """Tell whether the row tops a column of types, and is not itself of such a type."""
    for at, cell in enumerate(cells):
        values = Counter(row[at].casefold() for _, row in below if at < len(row))
        if cell and values and cell.casefold() not in values.keys() | _USUAL_TYPES:
            same_style = cell.isupper() == all(row[at].isupper() for _, row in below if at < len(row))
            if (has_heading or not same_style) and (
                values.keys() <= _USUAL_TYPES or min(values.values()) > 1
            ):
                return sum(map(bool, cells)) > 1
    return False


def _choose_columns(header: list[str], rows: list[Row], reading: Reading) -> tuple[int, int | None]:
    """Return the places of the entries and of the types, which a single column lacks."""
    columns: dict[int, list[str]] = {}
    for _, cells in rows:
        for at, cell in enumerate(cells):
            columns.setdefault(at, []).append(cell)
    filled = [at for at, column in columns.items() if 2 * sum(map(bool, column)) > len(rows)]
    entry_at, type_at = (
        next(map(header.index, matching(header, headings)), None)
        for headings in (_ENTRY_HEADINGS, _TYPE_HEADINGS)
    )
    if entry_at is not None and type_at is not None:
        for at in sorted(set(filled) - {entry_at, type_at}):
            reading.note(f"column {at + 1} is not used")
        return entry_at, type_at
    if len(filled) == 1 and sum(map(bool, header)) <= 1:
        return filled[0], None

    def likeness_to_types(at: int) -> tuple[bool, bool, int, bool, int]:
        values = {cell.casefold() for cell in columns[at]}
        named = at == type_at or entry_at not in (None, at)
        return named, values <= _USUAL_TYPES, -len(values), all(map(str.isupper, columns[at])), at

    # A row of types such as PER and LOC tops a list in each column, which is not a table of pairs.
    if len(filled) == 2 and not all(cell.casefold() in _USUAL_TYPES for cell in header or rows[0][1]):
        entries, types = sorted(filled, key=likeness_to_types)
        distinct = set(columns[types])
        if len(distinct) <= max(8, len(rows) // 2) and not all(map(str.isdigit, distinct)):
            reading.note(
                f"column {entries + 1} is read as the entries, and column {types + 1} as their types"
            )
            return entries, types
    raise reading.error(
        rows[0][0],
        'cannot tell which columns hold the entries and their types. Head them "entry" and "type".',
    )
