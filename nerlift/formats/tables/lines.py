"""Lines of a column file, a TSV or a CSV, cut into cells."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from nerlift.formats import limits
from nerlift.formats.names import DOCUMENT_MARK
from nerlift.formats.read_options import Reading, Row
from nerlift.formats.tables.layout import has_tag

COMMENT = re.compile(r"#+\s")

_SAMPLE_LINES = 100
_LEADING_COMMENTS = re.compile(r"(?:#.*\n)*")


class ColumnFile:
    """The rows of a file with no quoting.

    Once `shortcut` is set, it is shown each sentence that has `width` full columns. If it agrees, the tuple
    of those columns is yielded in place of the sentence's rows and of the empty one after them.
    """

    def __init__(self, chunks: Iterable[str], separator: str, spaces_too: bool) -> None:
        self._chunks, self._separator, self._spaces_too = chunks, separator, spaces_too
        self.width = 0
        self.shortcut: Callable[[Sequence[list[str]]], bool] | None = None

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        number = 1
        for chunk in self._chunks:
            if "\r" in chunk:
                chunk = chunk.replace("\r\n", "\n").replace("\r", "\n")
            *sentences, rest = chunk.split("\n\n")
            for place, text in enumerate(sentences):
                # The first may have started in the chunk before.
                if self.shortcut and place:
                    if text[:1] == "#" and (comments := _LEADING_COMMENTS.match(text)[0]):  # type: ignore[index]
                        yield from self._rows(comments[:-1], number)
                        text, number = text[len(comments) :], number + comments.count("\n")
                    size = text.count("\n") + 1
                    columns = self._columns(text, size)
                    if columns and self.shortcut(columns):
                        yield number, columns
                        number += size + 1
                        continue
                yield from self._rows(text + "\n", number)
                number += text.count("\n") + 2
            if rest:
                yield from self._rows(rest.removesuffix("\n"), number)
                number += rest.count("\n")

    def _columns(self, text: str, size: int) -> tuple[list[str], ...] | None:
        # No text holds a NUL, so it can stand for the end of a row.
        cells, step = text.replace("\n", " \0 ").split(), self.width + 1
        if (
            len(cells) + 1 != size * step
            or cells[step - 1 :: step].count("\0") + 1 != size
            or text.count(self._separator) != size * (step - 2)
            or DOCUMENT_MARK in text
            or "\ufeff" in text
        ):
            return None
        return tuple([cells[at::step] for at in range(step - 1)])

    def _rows(self, text: str, first: int) -> Iterator[Row]:
        separator = self._separator
        for number, line in enumerate(text.split("\n"), first):
            line = line.removeprefix("\ufeff")  # Joined files have a byte order mark each.
            if "\t" in line and (separator == "\t" or not line.strip(" \t").count(" ")):
                cells = line.split("\t")
            elif not self._spaces_too or (separator == "\t" and _is_comment(line)):
                cells = [line]
            else:
                cells = [*filter(None, line.replace("\t", " ").split(" "))]
                if line[:1] == " " and len(cells) == 1 and has_tag(cells):
                    cells.insert(0, "")  # The token is a space.
            yield number, without_trailing_blanks(cells)


def _is_comment(line: str) -> bool:
    return bool(COMMENT.match(line)) and not has_tag([line.lstrip("#").strip()])


def is_data(line: str) -> bool:
    return bool(line.strip()) and not line.startswith(("#", DOCUMENT_MARK))


def sample_rows(head: Sequence[str], separator: str) -> list[Row]:
    """Cut each of the first lines on its own, so that one stray quotation mark spoils no other."""
    rows = []
    for line in islice(filter(is_data, head), _SAMPLE_LINES):
        with suppress(csv.Error):
            rows.append((0, without_trailing_blanks(next(csv.reader([line[:10_000]], delimiter=separator)))))
    return rows


def without_trailing_blanks(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def csv_rows(lines: Iterable[str], reading: Reading, separator: str) -> Iterator[Row]:
    """A row of one quoted, empty cell is kept, since it is an empty text and not an empty line."""
    # The csv module has one limit for the whole process; it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    taken: list[str] = []

    def take(line: str) -> str:
        taken.append(line)
        return line

    reader, number = csv.reader(map(take, lines), delimiter=separator, strict=True, skipinitialspace=True), 1
    while True:
        try:
            cells = next(reader, None)
        except csv.Error as error:
            if separator != "\t":
                raise reading.error(
                    number, f'a quoted cell does not end properly ({error}). Inside quotes, write " as "".'
                ) from None
            is_plain = True
        else:
            if cells is None:
                return
            # In a TSV with no quoting, a quotation may open in one row and close in another.
            is_plain = len(taken) > 1 and all(line.count("\t") + 1 >= len(cells) > 1 for line in taken)
        if is_plain and separator == "\t":
            for at, line in enumerate(taken, number):
                yield at, without_trailing_blanks(line.rstrip("\r\n").split("\t"))
        elif cells is not None:
            yield number, cells if cells == [""] and '"' in taken[0] else without_trailing_blanks(cells)
        number += len(taken)
        taken.clear()
