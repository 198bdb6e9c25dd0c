"""Parquet and Arrow, a batch of rows at a time. A row's number stands in for its line."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import pyarrow
from pyarrow import ipc, parquet

from nerlift.formats.content import Content
from nerlift.formats.read_options import Reading
from nerlift.formats.records.values import parse_values
from nerlift.formats.repairs.draft import Draft

_ROWS_AT_ONCE = 500


def parse(content: Content, reading: Reading) -> Iterator[Draft]:
    with content.seekable() as file:
        yield from parse_values(enumerate(_rows(file, content.start, reading), 1), reading, is_table=True)


def _rows(file: IO[bytes], start: bytes, reading: Reading) -> Iterator[dict[str, Any]]:
    try:
        schema, batches = _batches(file, start)
        with suppress(KeyError, TypeError, ValueError):
            reading.tag_names = json.loads(schema.metadata[b"huggingface"])
        for batch in batches:
            batch.validate(full=True)
            for first in range(0, len(batch), _ROWS_AT_ONCE):
                yield from batch.slice(first, _ROWS_AT_ONCE).to_pylist()
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        reason = " ".join(str(error).split())[:100]
        raise reading.refusal(f"is not a whole Parquet or Arrow file ({reason}). Save it again.") from None


def _batches(file: IO[bytes], start: bytes) -> tuple[Any, Any]:
    if start.startswith(b"ARROW1"):
        table = ipc.open_file(file)
        return table.schema, map(table.get_batch, range(table.num_record_batches))
    if start.startswith(b"\xff\xff\xff\xff"):
        stream = ipc.open_stream(file)
        return stream.schema, stream
    table = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    return table.schema_arrow, table.iter_batches(_ROWS_AT_ONCE, use_threads=False)
