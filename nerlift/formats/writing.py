"""Records out, as JSON Lines or CoNLL columns, one at a time."""

import io
import json
import re
from collections.abc import Callable, Iterable
from typing import IO, Any

from nerlift.text.schemes import tags_from_spans
from nerlift.text.sentence import Sentence

DOCUMENT_MARK = "-DOCSTART-"
# Each per-token column, and its key in JSON.
COLUMN_KEYS = {"pos": "pos_tags", "chunk": "chunk_tags"}

_to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=str).encode
_CELL_BREAK = re.compile(r"[\t\r\n]")


def write_jsonl(records: Iterable[Sentence], stream: IO[Any]) -> None:
    write = _utf8_writer(stream)
    for record in records:
        line = _to_json(_as_object(record))
        if not line.isascii():
            # JSON allows these as they are, but many readers end a line at them.
            for separator in "\x85\u2028\u2029":
                line = line.replace(separator, f"\\u{ord(separator):04x}")
        write(line + "\n")


def _as_object(record: Sentence) -> dict[str, Any]:
    text, offsets = record.text, record.offsets
    entities: list[dict[str, Any]] = []
    for first, last, label in record.spans:
        start, end = offsets[first][0], offsets[last - 1][1]
        entities.append({"start": start, "end": end, "label": label, "text": text[start:end]})
    for entity, score in zip(entities, record.scores, strict=False):
        entity["score"] = float(score)
    own: dict[str, Any] = {"text": text, "tokens": record.tokens, "entities": entities}
    for column, values in record.columns.items():
        own[COLUMN_KEYS.get(column, column)] = values
    for key, value in record.fields.items():
        own.setdefault(key, value)
    if record.document is not None:
        own.setdefault("document", record.document)
    return own


def write_conll(records: Iterable[Sentence], stream: IO[Any]) -> None:
    """Write token, POS, chunk and IOB2 tag. The first record decides which columns there are."""
    write = _utf8_writer(stream)
    names: list[str] | None = None
    document = None
    for record in records:
        if not record.tokens:
            write("\n")
            continue
        if names is None:
            names = [name for name in COLUMN_KEYS if name in record.columns]
        if record.document != document:
            document = record.document
            write("\t".join([DOCUMENT_MARK, *["-X-"] * len(names), "O\n\n"]))
        size = len(record)
        others = [record.columns.get(name) or ["_"] * size for name in names]
        columns = [record.tokens, *others, tags_from_spans(record.spans, size)]
        for place, column in enumerate(columns):
            if _CELL_BREAK.search("".join(column)):
                columns[place] = [_CELL_BREAK.sub(" ", cell) for cell in column]
        write("\n".join(map("\t".join, zip(*columns, strict=True))) + "\n\n")


def _utf8_writer(stream: IO[Any]) -> Callable[[str], object]:
    """Write beneath a text stream, whose own encoding follows the locale."""
    if isinstance(stream, io.StringIO):
        return stream.write
    stream.flush()
    write = getattr(stream, "buffer", stream).write
    return lambda text: write(text.encode("utf-8", "backslashreplace"))
