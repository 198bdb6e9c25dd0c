"""Rows of cells, from any source: find the header, and see whether a row is a token or a whole record."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, starmap
from typing import Any

from nerlift.formats import names
from nerlift.formats.json_files import check_depth
from nerlift.formats.layout import find_column, has_tag
from nerlift.formats.objects import parse_objects, tags_in
from nerlift.formats.read_options import Reading, ReadOptions, Row, brief
from nerlift.formats.token_rows import parse_token_rows
from nerlift.text.sentence import Sentence

HEAD_ROWS = 100

_DECLARED = re.compile(r"#\s*global\.columns\s*=(.*)")
_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# NumPy prints an array with no commas, and Python would read its strings as one.
_PRINTED_ARRAY = re.compile(rf"\[\s*+(?:(?:{_STRING}|-?\d++)\s*+)++\]")
_ARRAY_ITEM = re.compile(rf"{_STRING}|-?\d+")


def parse_rows(rows: Iterator[Row], reading: Reading, separator: str, is_table: bool) -> Iterator[Sentence]:
    """`is_table` says that the file came from a spreadsheet, where any heading may stand on top."""
    head = list(islice(rows, HEAD_ROWS))
    header: list[str] = []
    place = find_header(head, reading.options, needs_labels=not is_table)
    if place is None and is_table:
        place = _unfamiliar_header(head)
        if place is not None:
            reading.note(f"{brief(head[place][1])} is read as the header")
    if place is not None:
        for line, cells in head[:place]:
            if cells:
                reading.note("rows above the header, skipped", line)
        (line, header), head = head[place], head[place + 1 :]
        if _holds_records(reading, line, header, [cells for _, cells in _stripped(head) if cells]):
            return parse_objects(_objects(chain(head, rows), reading, line, header), reading)
    elif head and (declared := _DECLARED.match(" ".join(head[0][1]))):
        header, head = [name.rpartition(":")[2] for name in declared[1].split()], head[1:]
    return parse_token_rows(_stripped(chain(head, rows)), reading, header, separator)


def parse_values(values: Iterator[tuple[int, Any]], reading: Reading) -> Iterator[Sentence]:
    """Read JSON values as records or, where each holds one token and its tag, as the rows of a table."""
    head = list(islice(values, 1))
    values = chain(head, values)
    if not (head and _is_token_object(head[0][1])):
        return parse_objects(values, reading)
    header = list(head[0][1])

    def row(line: int, value: Any) -> Row:
        if not isinstance(value, dict):
            raise reading.error(line, f"{brief(value)} is not a token. Give it the keys {brief(header)}.")
        return line, ["" if value.get(key) is None else str(value[key]).strip() for key in header]

    return parse_token_rows(starmap(row, values), reading, header, "\t")


def _is_token_object(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    tokens = [value[key] for key in names.matching(value, names.TOKENS)]
    tags = [str(value[key]) for key in names.matching(value, names.TAGS)]
    return bool(tokens) and isinstance(tokens[0], str) and " " not in tokens[0] and has_tag(tags)


def find_header(head: Sequence[Row], options: ReadOptions, needs_labels: bool = False) -> int | None:
    """Return the place of the row, above all tags, that has familiar headings."""
    texts = (*names.chosen(options.token_column), *names.TOKENS, *names.TEXT)
    labels = (*names.chosen(options.tag_column), *names.TAGS, *names.SPANS)
    partial = None
    for place, (_, cells) in enumerate(head):
        if has_tag([cell.strip() for cell in cells]):
            return None
        if names.matching(cells, texts):
            if names.matching(cells, labels) and not cells[0].startswith("# "):
                return place
            if partial is None and _could_be_header(head, place):
                partial = place
    return None if needs_labels else partial


def _could_be_header(head: Sequence[Row], place: int) -> bool:
    """A row with one familiar heading may instead be the token `text` or `Data`, with a loose tag."""
    cells = head[place][1]
    below = {
        (at, cell) for _, row in head[place + 1 :] if row != cells for at, cell in enumerate(row) if cell
    }
    return (
        all(len(row) < len(cells) for _, row in head[:place])
        and below.isdisjoint(enumerate(cells))
        and not any(re.fullmatch(r"\d+|[BIES]-?", cell) for cell in cells)
    )


def _unfamiliar_header(head: Sequence[Row]) -> int | None:
    """The last row above the tags is a header, unless it could be a token with a loose or broken tag."""
    first = next((place for place, (_, cells) in enumerate(head) if has_tag(cells)), 0)
    above = [place for place in range(first) if head[place][1] and not head[place][1][0].startswith("# ")]
    if not above:
        return None
    cells, data = head[above[-1]][1], head[first][1]
    at = max(at for at, cell in enumerate(data) if has_tag([cell]))
    if at >= len(cells) or not re.fullmatch(r"\w\w.*", cells[at]):
        return None
    column = [row[at] for _, row in head[first:] if at < len(row)]
    prefixed = any(len(cell) > 1 and has_tag([cell]) for cell in column)
    return above[-1] if prefixed or not (cells[at].isupper() or cells[at] in column) else None


def _stripped(rows: Iterable[Row]) -> Iterator[Row]:
    return ((line, list(map(str.strip, cells))) for line, cells in rows)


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
    return 2 * tagged <= len(rows) and 2 * sum(" " in word or _is_list(word) for word in words) > len(words)


def _is_list(cell: str) -> bool:
    return cell[:1] == "[" and cell[-1:] == "]"


def _objects(rows: Iterable[Row], reading: Reading, top: int, header: list[str]) -> Iterator[tuple[int, Any]]:
    options = reading.options
    keys = [name or f"column {at + 1}" for at, name in enumerate(header)]
    for option in (options.token_column, options.tag_column):
        at = find_column(reading, top, header, len(header), option)
        if at is not None:
            keys[at] = keys[at] if names.matching([keys[at]], names.chosen(option)) else str(option)
    if len(set(keys)) < len(keys):
        raise reading.error(top, f"two columns of {brief(header)} have the same heading. Rename one.")
    lists = names.matching(keys, names.chosen(options.tag_column, names.TAGS, names.SPANS))
    lists += names.matching(keys, (*names.TOKENS, *chain(*names.COLUMNS.values())))
    texts = names.matching(keys, names.chosen(options.token_column, names.TEXT))

    def as_object(line: int, cells: list[str]) -> dict[str, Any]:
        if len(cells) > len(keys):
            raise reading.error(
                line, f"the row has {len(cells)} cells under {len(keys)} headings. Put its text in quotes."
            )
        record: dict[str, Any] = dict(zip(keys, cells + [""] * len(keys), strict=False))
        for key, cell in record.items():
            if key in lists and cell.lstrip().startswith(("[", "{")):
                record[key] = _literal(reading, line, cell.strip())
            elif (key in texts and cell.startswith(("['", '["')) and _is_list(cell)) or cell.startswith(
                '[{"'
            ):
                record[key] = _literal(reading, line, cell, or_text=True)
        return record

    objects = ((line, as_object(line, cells)) for line, cells in rows if cells and cells != header)
    span_keys = [names.matching(keys, usual)[:1] for usual in (names.START, names.END, names.TYPE)]
    if not (all(span_keys) and texts and reading.labelled):
        return objects
    return _one_span_a_row(objects, texts[0], [key for (key,) in span_keys])


def _one_span_a_row(
    objects: Iterable[tuple[int, dict[str, Any]]], text_key: str, span_keys: Sequence[str]
) -> Iterator[tuple[int, Any]]:
    for text, group in groupby(objects, lambda pair: pair[1][text_key]):
        rows = list(group)
        spans = [[row[key] for key in span_keys] for _, row in rows]
        yield rows[0][0], {text_key: text, "entities": [span for span in spans if any(span)]}


def _literal(reading: Reading, line: int, cell: str, or_text: bool = False) -> Any:
    """Read a list as JSON, Python or NumPy prints it."""
    source = f"[{','.join(_ARRAY_ITEM.findall(cell))}]" if _PRINTED_ARRAY.fullmatch(cell) else cell
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                value = json.loads(json.dumps(parse(source)))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        check_depth(reading, line, value)
        return value
    if or_text:
        return cell
    raise reading.error(line, f'{brief(cell)} is not a whole list. Write it as ["a", "b"].')
