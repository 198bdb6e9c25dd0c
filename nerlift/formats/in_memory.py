"""DataFrames, Hugging Face datasets, spaCy Docs and lists of records. None of those libraries is imported."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from os import PathLike
from typing import Any

from nerlift.formats import limits
from nerlift.formats.files.docbin import parse_docs
from nerlift.formats.read_options import Reading
from nerlift.formats.records.values import parse_values
from nerlift.formats.repairs.draft import Draft
from nerlift.formats.tables.prose import is_prose
from nerlift.text.sentence import Sentence

InMemory = Iterable[Any]

_MISSING = ("NAType", "NaTType")


def is_in_memory(source: Any) -> bool:
    return not (isinstance(source, str | PathLike) or _has(source, "read"))


def describe(data: Any) -> str:
    return f"The {type(data).__name__}"


def _has(data: Any, method: str) -> bool:
    # On the class, since a DataFrame gives its columns as attributes.
    return hasattr(type(data), method)


def _is_table(data: Any) -> bool:
    return _has(data, "columns") or _has(data, "column_names")


def _is_doc(item: Any) -> bool:
    return _has(item, "has_annotation")


def _is_iterable(data: Any) -> bool:
    return _has(data, "__iter__") or _has(data, "__getitem__")


def peeked(data: Any) -> tuple[Any, Any]:
    """Return the first item of a list or an iterator, and the data, still whole."""
    if _is_table(data) or isinstance(data, Mapping) or not _is_iterable(data):
        return None, data
    items = iter(data)
    first = [*islice(items, 1)]
    return first[0] if first else None, chain(first, items) if items is data else data


def holds_records(first: Any, data: Any) -> bool:
    """Tell data that must be read from plain texts, lists of tokens and sentences."""
    if isinstance(data, Mapping):
        # Its keys are the texts, unless they name fields, columns or the parts of a dataset.
        return bool(data) and not is_prose([*islice(data, 100)])
    is_series = _has(data, "isna") and not isinstance(first, Sentence)
    return _is_table(data) or is_series or isinstance(first, Mapping) or _is_doc(first)


def parse_in_memory(data: Any, reading: Reading) -> Iterator[Draft]:
    first, data = peeked(data)
    if isinstance(data, Mapping):
        keys = ", ".join(map(repr, islice(data, 10)))
        raise reading.refusal(f"has the keys {keys}, and no rows. Give one of its parts, or a list of dicts.")
    if isinstance(data, bytes | bytearray) or _is_doc(data) or not _is_iterable(data):
        raise reading.refusal(
            "is not a corpus. Give a path, a DataFrame, a Dataset, or a list of Docs or dicts."
        )
    if _is_doc(first):
        return parse_docs(_docs(data, reading), reading)
    if _has(data, "with_format") and _has(data, "features"):
        reading.tag_names = data.features and data.features.to_dict()
        rows = data.with_format(None)
    elif _has(data, "itertuples"):
        rows = (dict(zip(data.columns, row, strict=True)) for row in data.itertuples(index=False, name=None))
    elif _has(data, "iter_rows"):
        rows = data.iter_rows(named=True)
    else:
        rows = data.to_pylist() if _has(data, "to_pylist") else data
    values = ((number, _plain(row, reading, number)) for number, row in enumerate(rows, 1))
    filled = ((number, "" if value is None else value) for number, value in values)
    return parse_values(filled, reading, is_table=_is_table(data))


def _docs(items: Iterable[Any], reading: Reading) -> Iterator[Any]:
    for number, item in enumerate(items, 1):
        if not _is_doc(item):
            raise reading.error(number, f"a {type(item).__name__} among spaCy Docs. Give items of one kind.")
        yield item


def _plain(value: Any, reading: Reading, row: int, depth: int = 0) -> Any:
    """Return the value as JSON would hold it: arrays and tuples are lists, and what is missing is None."""
    if type(value) in (str, int, bool):
        return value
    if depth > limits.JSON_DEPTH:
        raise reading.error(row, f"nested past the limit of {limits.JSON_DEPTH} levels. Flatten it.")
    if _has(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item, reading, row, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [item if type(item) is str else _plain(item, reading, row, depth + 1) for item in value]
    is_missing = type(value).__name__ in _MISSING or (isinstance(value, float) and math.isnan(value))
    return None if is_missing else value
