"""Excel workbooks, with each cell as the text that was typed into it."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from nerlift.errors import NerliftError
from nerlift.formats.content import Content
from nerlift.formats.decoding import check_size
from nerlift.formats.read_options import Reading, Row
from nerlift.formats.repairs.draft import Draft
from nerlift.formats.tables.headers import HEAD_ROWS, find_header, holds_prose
from nerlift.formats.tables.layout import has_tag
from nerlift.formats.tables.lines import without_trailing_blanks
from nerlift.formats.tables.rows import parse_rows

_LAST_ROW = 1_048_576


def parse(content: Content, reading: Reading) -> Iterator[Draft]:
    with content.seekable() as file:
        return parse_workbook(file.read(), reading)


def parse_workbook(content: bytes, reading: Reading) -> Iterator[Draft]:
    """Read every visible sheet that holds a corpus."""
    sheets = read_sheets(content, reading)
    wanted = [name for name, rows in sheets.items() if _holds_corpus(rows[:HEAD_ROWS], reading)]
    wanted = wanted or list(sheets)[:1]
    if len(sheets) > 1:
        reading.note(f"of the sheets {list(sheets)}, read {wanted}")
    file = reading.part
    for name in wanted:
        reading.part = f"{file}, sheet {name}".removeprefix(", ") if len(sheets) > 1 else file
        yield from parse_rows(iter(sheets[name]), reading, "\t", is_table=True)
    reading.part = file


def _holds_corpus(head: list[Row], reading: Reading) -> bool:
    filled = [cells for _, cells in head if cells]
    if 2 * sum(map(has_tag, filled)) > len(filled):
        return True
    if not reading.labelled and holds_prose(head):
        return True
    return find_header(head, reading.options, needs_labels=reading.labelled) is not None


def read_sheets(content: bytes, reading: Reading) -> dict[str, list[Row]]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), reading.name)
        with warnings.catch_warnings(action="ignore"):
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=data_only).worksheets
                for data_only in (True, False)
            )
            sheets = {
                sheet.title: list(_rows(sheet, typed, reading))
                for sheet, typed in zip(values, formulas, strict=True)
                if sheet.sheet_state == "visible"
            }
    except NerliftError:
        raise
    except Exception as error:  # A damaged workbook fails with the errors of zipfile, zlib, XML and more.
        raise reading.refusal(
            f"is not an .xlsx workbook ({type(error).__name__}). Save it as .xlsx, CSV or plain text."
        ) from None
    return {name: rows for name, rows in sheets.items() if any(cells for _, cells in rows)}


def _rows(values: Any, formulas: Any, reading: Reading) -> Iterator[Row]:
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # Some programs record them wrongly.
    for number, pair in enumerate(zip(values.iter_rows(), formulas.iter_rows(), strict=True), 1):
        if number > _LAST_ROW:
            raise reading.error(number, f"a sheet has at most {_LAST_ROW:,} rows. Save the workbook again.")
        cells = [_text(cell, typed.value, reading, number) for cell, typed in zip(*pair, strict=True)]
        yield number, without_trailing_blanks(cells)


def _text(cell: Any, typed: Any, reading: Reading, line: int) -> str:
    # A token such as =) is stored as a formula, with no value or with an error.
    value = typed if cell.value is None or cell.data_type == "e" else cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        reading.note("cells that the spreadsheet turned into dates or times, read in ISO form", line)
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, int | float):
        if (cell.number_format or "").endswith("%"):
            return f"{100 * value:.15g}%"
        return f"{value:.15g}" if isinstance(value, float) else str(value)
    return str(value)
