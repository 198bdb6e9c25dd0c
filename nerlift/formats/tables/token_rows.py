"""Rows with a token on each, gathered into sentences."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count, dropwhile, islice
from typing import Any

from nerlift.formats.names import DOCUMENT_MARK
from nerlift.formats.read_options import Reading, Row, brief
from nerlift.formats.repairs.draft import Draft
from nerlift.formats.repairs.span_repair import read_tags, without_empty_tokens
from nerlift.formats.repairs.tags import OTHER, TagReader, standard_tag
from nerlift.formats.tables.layout import Layout, has_tag, infer_layout, spills_over
from nerlift.formats.tables.lines import COMMENT, ColumnFile

_SAMPLE_ROWS = 5000
_NEW_DOCUMENT = re.compile(r"# ?(newdoc|begin document)\b")
_METADATA = re.compile(r"# ?(newdoc|newpar|(begin|end) document)\b|# [\w.:-]+( \w+)? ?=|#[\w.:-]+ ?=\S*$")
_ROW_NUMBERS = [*map(str, range(1, 1000))]
_SCORE = re.compile(r"\d*\.\d+|#.*")
_PART_OF_WORD = re.compile(r"\d+[-.]\d+")


def parse_token_rows(
    rows: Iterator[Row],
    reading: Reading,
    header: Sequence[str],
    separator: str,
    file: ColumnFile | None = None,
) -> Iterator[Draft]:
    """`file` is where the rows come from, if it can hand over whole sentences."""
    reading.has_token_rows = True
    rows = dropwhile(lambda row: not row[1], rows)
    sample = list(islice(rows, _SAMPLE_ROWS))
    filled = [row for row in sample if row[1] and DOCUMENT_MARK not in row[1] and row[1] != header]
    if not filled:
        if len(sample) == _SAMPLE_ROWS:
            raise reading.error(sample[-1][0], "there is still no token by this line. Remove what is above.")
        return
    data = [row for row in filled if header or not row[1][0].startswith("#")]
    layout = infer_layout(reading, header, data or filled)
    marked = any(cells and _opens_document(cells) for _, cells in sample)
    tag = layout.tag if reading.labelled else None
    cells = ["".join(cells[tag : tag + 1]).upper() for _, cells in data] if header and tag is not None else []
    tag_reader = TagReader(reading, blank_is_outside=bool(header) and cells.count("") >= cells.count(OTHER))
    if header and tag is not None:
        tag_reader.read_from(header[tag])
    if file and tag is not None and not header and layout.group is None:
        file.width, file.shortcut = layout.width, _shortcut(layout, tag, tag_reader)
    kept = [*layout.columns.items()]
    for document, lines, columns in _sentences(
        chain(sample, rows), reading, layout, header, separator, marked
    ):
        first = lines[0]
        if lines[-1] - first >= len(lines):
            reading.keep_token_lines(lines, first)
        draft = Draft(first, tokens=tuple(columns[layout.token]), document=document)
        if kept:
            draft.columns = {name: tuple(columns[at]) for name, at in kept}
        if tag is not None:
            draft.spans = read_tags(reading, first, tag_reader.read_all(columns[tag], lines))
        yield draft if all(draft.tokens or ()) else without_empty_tokens(reading, draft)
    tag_reader.finish()


def _shortcut(layout: Layout, tag: int, tag_reader: TagReader) -> Callable[[Sequence[list[str]]], bool]:
    """A sentence needs no look at each row if its tags are familiar and its rows are numbered in order."""
    known, index = tag_reader.known.keys(), layout.index
    return lambda columns: (
        known >= {*columns[tag]} and (index is None or columns[index] == _ROW_NUMBERS[: len(columns[index])])
    )


def _sentences(
    rows: Iterable[tuple[int, Any]],
    reading: Reading,
    layout: Layout,
    header: Sequence[str],
    separator: str,
    marked: bool,
) -> Iterator[tuple[str | None, Sequence[int], Sequence[Sequence[str]]]]:
    """Yield each sentence's document, lines and columns. If `marked`, a document starts with the next."""
    block: list[Row] = []
    document, documents = None, 0
    keys = dict.fromkeys(
        (at for at in (layout.sentence, layout.group, layout.document) if at is not None), ""
    )

    def whole() -> tuple[str | None, Sequence[int], Sequence[Sequence[str]]]:
        lines, cells = zip(*block, strict=True)
        return document, lines, [*zip(*cells, strict=True)]

    for line, cells in rows:
        if type(cells) is tuple:  # The columns of a whole sentence.
            if not block:
                if marked:
                    documents += 1
                    document, marked = str(documents), False
                yield document, range(line, line + len(cells[0])), cells
                continue
            block += zip(count(line), map(list, zip(*cells, strict=True)))
        elif cells and _opens_document(cells):
            marked = True
        elif cells and cells[0][:1] == "#" and _is_comment(cells, layout, bool(header), bool(block)):
            if not _METADATA.match(" ".join(cells)) and layout.token == 0:
                reading.note("comments, skipped", line)
            continue
        elif cells and cells != header:
            if len(cells) != layout.width:
                cells = _fitted(reading, line, cells, layout, separator, bool(header))
            if layout.index is not None and _PART_OF_WORD.fullmatch(cells[layout.index]):
                if not any(len(standard_tag(cell) or "") > 1 for cell in cells[layout.token + 1 :]):
                    reading.note("rows for multiword tokens and empty nodes, skipped", line)
                    continue
            elif block and (keys or layout.index is not None) and _breaks(block[-1][1], cells, layout, keys):
                yield whole()
                block = []
            for at in keys:
                keys[at] = cells[at] or keys[at]
            if layout.document is not None:
                document = keys[layout.document] or None
            elif marked and not block:
                documents += 1
                document, marked = str(documents), False
            if "\n" in cells[layout.token]:
                raise reading.error(
                    line, 'a quoted token runs over several lines. Write the token " as """".'
                )
            block.append((line, cells))
            continue
        elif layout.sentence is not None:
            continue
        if block:
            yield whole()
            block = []
    if block:
        yield whole()


def _opens_document(cells: Sequence[str]) -> bool:
    return DOCUMENT_MARK in cells or (cells[0][:1] == "#" and bool(_NEW_DOCUMENT.match(" ".join(cells))))


def _breaks(before: Sequence[str], cells: Sequence[str], layout: Layout, keys: dict[int, str]) -> bool:
    if any(cells[at] not in ("", value) for at, value in keys.items()):
        return True
    if layout.sentence is not None:
        return bool(cells[layout.sentence]) and not before[layout.sentence]
    return layout.index is not None and cells[layout.index] in ("0", "1") and before[layout.index] != "0"


def _is_comment(cells: Sequence[str], layout: Layout, headed: bool, within_sentence: bool) -> bool:
    """Tell a comment from the row of a token such as `#` or `#launch`, even one whose tag is broken."""
    tagged = has_tag(cells[1:])
    if tagged and (len(cells) == 2 or " " in cells[0]):
        return False
    if _METADATA.match(" ".join(cells)) or COMMENT.match(cells[0]):
        return True
    if headed or (tagged and (within_sentence or len(cells) <= layout.width)):
        return False
    if layout.token != 0 or len(cells) > layout.width:
        return True
    if cells[0] == "##" and not within_sentence:
        return True
    tag_like = len(cells) > 1 and (cells[-1].isupper() or cells[-1].isdecimal())
    return not within_sentence and not tag_like and not cells[0].strip("#-=*")


def _fitted(
    reading: Reading, line: int, cells: list[str], layout: Layout, separator: str, headed: bool
) -> list[str]:
    """Bring a row to the layout's width, where only one reading of it makes sense."""
    width, token, tag = layout.width, layout.token, layout.tag
    surplus = len(cells) - width
    squeezed = [cell for cell in cells if cell]
    if surplus < 0:
        if headed or tag is None or (max(tag, token) < len(cells) and standard_tag(cells[tag])):
            return cells + [""] * -surplus
        raise reading.error(
            line,
            f"{brief(separator.join(cells))} has {len(cells)} of the file's {width} columns. "
            "Give every token a tag, such as O, and leave an empty line between sentences.",
        )
    if len(squeezed) == width and not headed:
        return squeezed
    if (
        separator == " "
        and tag == width - 1
        and spills_over(cells, width)
        and not _SCORE.fullmatch(cells[width])
    ):
        return [*cells[:tag], " ".join(cells[tag:])]
    if tag is not None and token < tag and standard_tag(cells[tag]) and not has_tag(cells[width:]):
        reading.note("rows with cells past the last column, read without them", line)
        return cells[:width]
    pieces = cells[token : token + surplus + 1]
    joined = [*cells[:token], separator.join(pieces), *cells[token + surplus + 1 :]]
    splittable = separator == " " or (separator in (",", ";") and not any(map(str.isalpha, "".join(pieces))))
    if splittable and not has_tag(pieces[1:]) and (tag is None or standard_tag(joined[tag])):
        reading.note(f"tokens that hold the separator {separator!r}, kept whole", line)
        return joined
    raise reading.error(
        line,
        f"{brief(separator.join(cells))} has {len(cells)} columns, where the file has {width}. "
        "Put one token and its tag on each line.",
    )
