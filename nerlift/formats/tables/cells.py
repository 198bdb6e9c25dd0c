"""A table's rows as records, with the lists in their cells read as lists."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from nerlift.formats import names
from nerlift.formats.read_options import Reading, Row, brief
from nerlift.formats.repairs.json_checks import check_depth, mended
from nerlift.formats.tables.layout import find_column

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# NumPy prints an array with no commas, and Python would read its strings as one.
_PRINTED_ARRAY = re.compile(rf"\[\s*+(?:(?:{_STRING}|-?\d++)\s*+)++\]")
_ARRAY_ITEM = re.compile(rf"{_STRING}|-?\d+")
_LABEL_STUDIO_KEYS = {
    names.plain(key): key for key in ("id", "annotation_id", "created_at", "updated_at", "was_cancelled")
}
_OPENS_LIST = re.compile(r"""\s*(?:\[\s*(?:[\[{('"\d\]-]|$)|\{\s*['"}])""")


def records_of(
    rows: Iterable[Row], reading: Reading, top: int, header: list[str]
) -> Iterator[tuple[int, Any]]:
    """`top` is the line of the header."""
    options = reading.options
    keys = [name.strip() or f"column {at + 1}" for at, name in enumerate(header)]
    if names.matching(keys, ["annotationid"]):
        keys = [_LABEL_STUDIO_KEYS.get(names.plain(key), key) for key in keys]
    for option in (options.token_column, options.tag_column):
        at = find_column(reading, top, header, len(header), option)
        if at is not None:
            keys[at] = keys[at] if names.matching([keys[at]], names.chosen(option)) else str(option)
    if len(set(keys)) < len(keys):
        raise reading.error(top, f"two columns of {brief(header)} have the same heading. Rename one.")
    lists = names.matching(keys, names.chosen(options.tag_column, names.TAGS, names.SPANS))
    lists += names.matching(keys, (*names.TOKENS, *chain(*names.COLUMNS.values())))
    texts = names.matching(keys, names.chosen(options.token_column, names.TEXT))

    for line, cells in rows:
        if not cells or cells == header:
            continue
        if len(cells) > len(keys):
            raise reading.error(
                line, f"the row has {len(cells)} cells under {len(keys)} headings. Put its text in quotes."
            )
        record: dict[str, Any] = dict(zip(keys, cells + [""] * len(keys), strict=False))
        for key, cell in record.items():
            if key in lists and _OPENS_LIST.match(cell):
                record[key] = _literal(reading, line, cell.strip(), or_text=not reading.labelled)
            elif cell.startswith('[{"') or (key in texts and cell.startswith(("['", '["')) and is_list(cell)):
                record[key] = _literal(reading, line, cell, or_text=True)
        yield line, record


def is_list(cell: str) -> bool:
    return cell[:1] == "[" and cell[-1:] == "]"


def _literal(reading: Reading, line: int, cell: str, or_text: bool) -> Any:
    """Read a list as JSON, Python or NumPy prints it."""
    source = f"[{','.join(_ARRAY_ITEM.findall(cell))}]" if _PRINTED_ARRAY.fullmatch(cell) else cell
    for parse in (json.loads, _python_literal):
        try:
            value = parse(source)
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            continue
        check_depth(reading, line, value)
        return mended(reading, line, value) if "\\u" in cell else value
    if or_text:
        return cell
    raise reading.error(line, f'{brief(cell)} is not a whole list. Write it as ["a", "b"].')


def _python_literal(source: str) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return json.loads(json.dumps(ast.literal_eval(source)))
