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


def write_suspects(suspects: Iterable[tuple[Sentence, Sentence, float]], stream: IO[Any]) -> None:
    """Write audited records. A field that has the name of one of the audit's own gets the prefix `input_`."""
    write = byte_writer(stream)
    for record, suggested, score in suspects:
        own = {"line": record.line, "score": score, "suggested": _entities(suggested)}
        rest = _as_object(record)
        rest["entities"] += [_entity(record.text, *span) for span in record.overlapped]
        write(json_bytes(own | {f"input_{k}" if k in own else k: value for k, value in rest.items()}) + b"\n")


def _entity(text: str, start: int, end: int, label: str) -> dict[str, Any]:
    return {"start": start, "end": end, "label": label, "text": text[start:end]}


def _entities(record: Sentence) -> list[dict[str, Any]]:
    text, offsets = record.text, record.offsets
    entities = [
        _entity(text, offsets[first][0], offsets[last - 1][1], label) for first, last, label in record.spans
    ]
    if record.scores:
        for entity, score in zip(entities, record.scores, strict=False):
            entity["score"] = float(score)
    return entities


def _as_object(record: Sentence) -> dict[str, Any]:
    own: dict[str, Any] = {"text": record.text, "tokens": record.tokens, "entities": _entities(record)}
    for column, values in record.columns.items():
        own[_COLUMN_KEYS.get(column, column)] = values
    for key, value in record.fields.items():
        own.setdefault(key, value)
    if record.document is not None:
        own.setdefault("document", record.document)
    return own
