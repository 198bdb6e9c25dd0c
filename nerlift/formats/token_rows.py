"""Rows with a token on each, gathered into sentences."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice

from nerlift.formats.layout import Layout, has_tag, infer_layout
from nerlift.formats.read_options import Reading, Row, brief
from nerlift.formats.span_repair import from_tags
from nerlift.formats.tags import TagReader, standard_tag
from nerlift.formats.writing import DOCUMENT_MARK
from nerlift.text.sentence import Sentence

_SAMPLE_ROWS = 5000
_NEW_DOCUMENT = re.compile(r"# ?(newdoc|begin document)\b")
_METADATA = re.compile(r"# ?(newdoc|newpar|(begin|end) document)\b|# [\w.:-]+( \w+)? ?=|#[\w.:-]+ ?=\S*$")
_PART_OF_WORD = re.compile(r"\d+[-.]\d+")


def parse_token_rows(
    rows: Iterator[Row], reading: Reading, header: Sequence[str], separator: str
) -> Iterator[Sentence]:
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
    tag_reader = TagReader(reading, blank_is_outside=bool(header))
    tag = layout.tag if reading.labelled else None
    for document, block in _blocks(chain(sample, rows), reading, layout, header, separator, marked):
        first, last = block[0][0], block[-1][0]
        if reading.labelled:
            unbroken = last - first < len(block)
            reading.token_lines[first] = range(first, last + 1) if unbroken else [line for line, _ in block]
        yield from_tags(
            reading,
            first,
            [cells[layout.token] for _, cells in block],
            [] if tag is None else [tag_reader.read(cells[tag], line) for line, cells in block],
            {name: tuple(cells[at] for _, cells in block) for name, at in layout.columns.items()},
            document=document,
        )
    tag_reader.finish()


def _blocks(
    rows: Iterable[Row], reading: Reading, layout: Layout, header: Sequence[str], separator: str, marked: bool
) -> Iterator[tuple[str | None, list[Row]]]:
    """Yield each sentence's document and rows. If `marked`, those before the first mark are a document."""
    block: list[Row] = []
    document, documents = None, 0
    keys = dict.fromkeys(
        (at for at in (layout.sentence, layout.group, layout.document) if at is not None), ""
    )
    for line, cells in rows:
        if cells and _opens_document(cells):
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
                yield document, block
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
            yield document, block
            block = []
    if block:
        yield document, block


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
    if _METADATA.match(" ".join(cells)) or cells[0].startswith("# "):
        return True
    if headed or (tagged and (within_sentence or len(cells) <= layout.width)):
        return False
    if layout.token != 0 or len(cells) > layout.width:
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
