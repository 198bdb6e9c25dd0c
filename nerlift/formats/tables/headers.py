"""Which row of a table is its header."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from statistics import median_low

from nerlift.formats import names
from nerlift.formats.read_options import ReadOptions, Row
from nerlift.formats.repairs.tags import OTHER, standard_tag
from nerlift.formats.tables.layout import has_tag
from nerlift.formats.tables.lines import COMMENT
from nerlift.formats.tables.prose import is_prose, is_spaced, words_in

HEAD_ROWS = 100

_OPENS = re.compile(r"B-[^\W\d]")
_PREAMBLE = re.compile(r"# |sep=|```")
_HEADING = re.compile(r"[^\W\d_].{0,40}(?<![.!。])|[#_].{0,20}|")


def find_header(head: Sequence[Row], options: ReadOptions, needs_labels: bool = False) -> int | None:
    """Return the place of the row, above all tags, that has familiar headings."""
    texts = (*names.chosen(options.token_column), *names.TOKENS, *names.TEXT)
    labels = (*names.chosen(options.tag_column), *names.TAGS, *names.SPANS)
    partial = None
    for place, (_, cells) in enumerate(head):
        if has_tag([cell.strip() for cell in cells]):
            return None
        if names.matching(cells, texts):
            if names.matching(cells, labels) and not COMMENT.match(cells[0]):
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


def header_above_tags(head: Sequence[Row]) -> int | None:
    """The last row above the tags is a header, unless it could be a token with a loose or broken tag."""
    first = next((place for place, (_, cells) in enumerate(head) if has_tag(cells)), 0)
    above = [place for place in range(first) if head[place][1] and not COMMENT.match(head[place][1][0])]
    if not above:
        return None
    cells, data = head[above[-1]][1], head[first][1]
    at = max(at for at, cell in enumerate(data) if has_tag([cell]))
    if at >= len(cells) or not re.fullmatch(r"\w\w.*", cells[at]):
        return None
    column = [row[at] for _, row in head[first:] if at < len(row)]
    prefixed = any(len(cell) > 1 and has_tag([cell]) for cell in column)
    return above[-1] if prefixed or not (cells[at].isupper() or cells[at] in column) else None


def _columns(rows: Sequence[Row]) -> list[tuple[str, ...]]:
    return [*zip_longest(*(cells for _, cells in rows if any(cells)), fillvalue="")]


def _top(head: Sequence[Row]) -> int:
    """Return the place of the first row that is as wide as most. Titles are narrower."""
    width = median_low([len(cells) for _, cells in head if any(cells)] or [0])
    return next((place for place, (_, cells) in enumerate(head) if len(cells) >= width and any(cells)), 0)


def _tags_in(column: Sequence[str]) -> set[str]:
    """Return the cells of a column that is nearly all tags."""
    tags = [cell for cell in map(str.strip, column) if standard_tag(cell) and cell != OTHER]
    return {*tags} if len(tags) + column.count(OTHER) >= 0.8 * len(column) else set()


def holds_prose(head: Sequence[Row]) -> bool:
    """Say whether each row has a text of its own, and not a token, whatever its other cells look like."""
    columns = _columns(head[_top(head) + 1 :] or head)
    tag_columns = [tags for tags in map(_tags_in, columns) if tags]
    # A ticket such as I-42 or a channel such as E-mail looks like a tag, but is not continued and has no O.
    if any(
        ("O" in tags and len(tags) > 1) or any(f"I{t[1:]}" in tags for t in tags if _OPENS.match(t))
        for tags in tag_columns
    ):
        return False
    return any(
        (is_prose(column) or (is_spaced(column) and {"O"} not in tag_columns))
        and 2 * sum(map(bool, column)) >= len(column)
        and 2 * sum(above == below for above, below in pairwise(column)) < len(column)
        for column in columns
    )


def header_above_texts(head: Sequence[Row]) -> int | None:
    """Return the place of the header of a table of texts, or None if its first row is a text already."""
    top = _top(head)
    first = next((place for place, (_, cells) in enumerate(head) if any(cells)), 0)
    cells, columns = head[top][1], _columns(head[top + 1 :])
    if len(cells) == 1:
        return _heading_of_one_column(head)
    below = head[top + 1][1] if head[top + 1 :] else []
    if not all(cells[1:]) and all(below) and len(below) >= len(cells) and is_heading(below):
        return top + 1  # The first row names groups of columns.
    # A survey's heading is a sentence, but no heading is a number or a date.
    above_numbers = [
        not any(map(str.isdigit, cell))
        for cell, column in zip(cells, columns, strict=False)
        if all(any(map(str.isdigit, each)) and words_in(each) < 2 for each in column if each)
    ]
    if is_heading(cells) or (above_numbers and all(above_numbers)):
        return top
    # Below a narrower row, these cells are one text with commas in it.
    return first if first < top else None


def _heading_of_one_column(head: Sequence[Row]) -> int | None:
    """Any line could be a title. A heading has a usual name, follows a title and a gap, or comes first."""
    filled = [
        place for place, (_, cells) in enumerate(head[:6]) if any(cells) and not _PREAMBLE.match(cells[0])
    ]
    headings = [place for place in filled if is_heading(head[place][1])]
    usual = [place for place in headings if names.matching(head[place][1], names.TEXT)]
    below_title = [
        place
        for place in headings
        if place in filled[1:2] and not any(head[place - 1][1]) and words_in(head[filled[0]][1][0]) > 1
    ]
    return next(iter(usual + below_title + [place for place in headings if place == filled[0]]), None)


def is_heading(cells: Sequence[str]) -> bool:
    return any(cells) and all(_HEADING.fullmatch(cell.strip()) and words_in(cell) < 4 for cell in cells)
