"""Records as CoNLL columns."""

import re
from collections.abc import Iterable
from typing import IO, Any

from nerlift.formats.names import COLUMNS, DOCUMENT_MARK
from nerlift.formats.writing.streams import byte_writer, utf8
from nerlift.text.schemes import tags_from_spans
from nerlift.text.sentence import Sentence

_CELL_BREAK = re.compile(r"[\t\r\n]")


def write_conll(records: Iterable[Sentence], stream: IO[Any]) -> None:
    """Write token, POS, chunk and IOB2 tag. The first record decides which columns there are."""
    write = byte_writer(stream)
    names: list[str] | None = None
    document = None
    for record in records:
        if not (size := len(record.tokens)):
            write(b"\n")
            continue
        if names is None:
            names = [name for name in COLUMNS if name in record.columns]
        if record.document != document:
            document = record.document
            write(utf8("\t".join([DOCUMENT_MARK, *["-X-"] * len(names), "O\n\n"])))
        others = [record.columns.get(name) or ["_"] * size for name in names]
        columns = [record.tokens, *others, tags_from_spans(record.spans, size)]
        rows = "\n".join(map("\t".join, zip(*columns, strict=True)))
        if "\r" in rows or rows.count("\t") + rows.count("\n") >= size * len(columns):
            cleaned = ([_CELL_BREAK.sub(" ", cell) for cell in column] for column in columns)
            rows = "\n".join(map("\t".join, zip(*cleaned, strict=True)))
        write(utf8(rows + "\n\n"))
