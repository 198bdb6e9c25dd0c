"""A row for each entity, beside the other fields of its record, as CSV or Parquet."""

import csv
import datetime
import re
from collections.abc import Iterable, Iterator
from itertools import batched
from types import SimpleNamespace
from typing import IO, Any

from nerlift.formats.repairs.spool import Spool
from nerlift.formats.writing.jsonl import json_bytes
from nerlift.formats.writing.streams import byte_writer, utf8
from nerlift.text.sentence import Sentence

_OWN = {"text": str, "label": str, "start": int, "end": int, "score": float}
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"-\d+([.,]\d+)?")
_ROWS_AT_ONCE = 10_000


class _Table:
    """The last record may bring a new field, so the rows wait until every column is known."""

    def __init__(self, records: Iterable[Sentence]) -> None:
        self._fields: dict[str, set[type]] = {}
        self._records = Spool(self._noted(records), size=lambda record: len(record[2]))
        self.columns: dict[str, set[type]] = {"line": {int}}
        for name, types in self._fields.items():
            heading = name
            while heading in (*self.columns, *_OWN) or (heading != name and heading in self._fields):
                heading = f"input_{heading}"
            self.columns[heading] = types
        self.columns |= {name: {kind} for name, kind in _OWN.items()}

    def _noted(self, records: Iterable[Sentence]) -> Iterator[tuple[int | None, dict[str, Any], list[Any]]]:
        for record in records:
            fields = ({} if record.document is None else {"document": record.document}) | {**record.fields}
            for name, value in fields.items():
                types = self._fields.setdefault(name, set())
                if value is not None:
                    types.add(str if type(value) is int and value.bit_length() > 63 else type(value))
            if record.spans:
                yield record.line, fields, record.entities

    def __iter__(self) -> Iterator[list[Any]]:
        for line, fields, entities in self._records:
            cells = [line, *map(fields.get, self._fields)]
            yield from ([*cells, *entity] for entity in entities)


def write_csv(records: Iterable[Sentence], stream: IO[Any]) -> None:
    table, write = _Table(records), byte_writer(stream)
    write(utf8("\ufeff"))  # Without it, Excel does not read UTF-8.
    writer = csv.writer(SimpleNamespace(write=lambda line: write(utf8(line))))
    writer.writerow(map(_inert, table.columns))
    writer.writerows(map(_inert, row) for row in table)


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from running a text as a formula."""
    if isinstance(value, int | float | None):
        return value
    text = _text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _text(value: Any) -> str:
    return json_bytes(value).decode() if isinstance(value, list | dict) else utf8(str(value)).decode()


def write_parquet(records: Iterable[Sentence], stream: IO[Any]) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    kinds = [
        ({int}, pa.int64()),
        ({float}, pa.float64()),
        ({int, float}, pa.float64()),
        ({bool}, pa.bool_()),
        ({datetime.date}, pa.date32()),
    ]
    table = _Table(records)
    schema = pa.schema(
        (name, next((kind for types, kind in kinds if types == found), pa.string()))
        for name, found in table.columns.items()
    )
    rows = iter(table)
    with parquet.ParquetWriter(getattr(stream, "buffer", stream), schema) as writer:
        for batch in batched(rows, _ROWS_AT_ONCE, strict=False):
            columns = [
                [cell if cell is None else _text(cell) for cell in cells] if kind == pa.string() else cells
                for kind, cells in zip(schema.types, zip(*batch, strict=True), strict=True)
            ]
            writer.write_table(pa.table(columns, schema=schema))
