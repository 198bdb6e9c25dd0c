"""Records as JSON Lines."""

import json
from collections.abc import Iterable
from typing import IO, Any

import msgspec

from nerlift.formats.writing.streams import byte_writer, utf8
from nerlift.text.sentence import Sentence

_COLUMN_KEYS = {"pos": "pos_tags", "chunk": "chunk_tags"}
# JSON allows these as they are, but many readers end a line at them.
_SEPARATORS = {char.encode(): b"\\u%04x" % ord(char) for char in "\x85\u2028\u2029"}

_encode = msgspec.json.Encoder(enc_hook=str).encode


def write_jsonl(records: Iterable[Sentence], stream: IO[Any]) -> None:
    write = byte_writer(stream)
    for record in records:
        write(json_bytes(_as_object(record)) + b"\n")


def json_bytes(value: Any) -> bytes:
    try:
        line = msgspec.json.format(_encode(value), indent=0)
    except UnicodeEncodeError:  # As in a file's name that is not UTF-8.
        line = utf8(json.dumps(value, ensure_ascii=False, default=str))
    if not line.isascii():
        for separator, escape in _SEPARATORS.items():
            line = line.replace(separator, escape)
    return line


def _as_object(record: Sentence) -> dict[str, Any]:
    text, offsets = record.text, record.offsets
    entities: list[dict[str, Any]] = []
    for first, last, label in record.spans:
        start, end = offsets[first][0], offsets[last - 1][1]
        entities.append({"start": start, "end": end, "label": label, "text": text[start:end]})
    if record.scores:
        for entity, score in zip(entities, record.scores, strict=False):
            entity["score"] = float(score)
    own: dict[str, Any] = {"text": text, "tokens": record.tokens, "entities": entities}
    for column, values in record.columns.items():
        own[_COLUMN_KEYS.get(column, column)] = values
    for key, value in record.fields.items():
        own.setdefault(key, value)
    if record.document is not None:
        own.setdefault("document", record.document)
    return own
