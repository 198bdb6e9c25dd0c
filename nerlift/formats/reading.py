"""Corpora in any format, as sentences."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from nerlift.errors import NerliftError
from nerlift.formats import limits
from nerlift.formats.brat import parse_brat
from nerlift.formats.decoding import (
    Source,
    check_size,
    decode,
    join_chunks,
    read_blocks,
    source_name,
    split_lines,
)
from nerlift.formats.delimited import parse_delimited
from nerlift.formats.detection import FORMATS, detect_format, format_of_name
from nerlift.formats.docbin import parse_docbin
from nerlift.formats.json_files import is_json_lines, json_document, json_lines
from nerlift.formats.ontonotes import holds_ontonotes, parse_ontonotes
from nerlift.formats.read_options import Reading, ReadOptions
from nerlift.formats.tables import parse_values
from nerlift.formats.workbook import parse_workbook
from nerlift.text.entity_types import align_types, respelled, respellings
from nerlift.text.segmenting.pieces import training_sentences
from nerlift.text.sentence import Sentence

__all__ = [
    "FORMATS",
    "ReadOptions",
    "align_types",
    "detect_format",
    "iter_records",
    "read_corpus",
    "read_records",
]

_HEAD_CHARACTERS = 200_000
_DEFAULTS = ReadOptions()


def read_corpus(path: Source, **options: Any) -> list[Sentence]:
    """Read a labelled file as sentences of a size to train on. `options` are those of `ReadOptions`."""
    return training_sentences(read_records(path, ReadOptions(**options)))


def read_records(source: Source, options: ReadOptions = _DEFAULTS) -> list[Sentence]:
    """Return a sentence for each labelled record, however long, and log what was repaired or left out."""
    records, reading = read_with_notes(source, options)
    reading.log_notes()
    return records


def iter_records(
    source: Source, options: ReadOptions = _DEFAULTS, labelled: bool = False, tokenised: bool = True
) -> Iterator[Sentence]:
    """Yield every record without its labels, holding little in memory; with `labelled`, as `read_records`."""
    if labelled:
        yield from read_records(source, options)
        return
    reading = Reading(source_name(source), options, labelled=False, tokenised=tokenised)
    yield from _parse(source, reading)
    reading.log_notes()


def read_with_notes(source: Source, options: ReadOptions) -> tuple[list[Sentence], Reading]:
    reading = Reading(source_name(source), options)
    records: list[Sentence] = []
    types: set[str] = set()
    for record in _parse(source, reading):
        records.append(record)
        types.update(span.label.casefold() for span in record.spans)
        if len(types) > limits.TYPES:
            raise reading.error(
                record.line or 1,
                f"more than the limit of {limits.TYPES:,} entity types by here. Check that these are the "
                "labels, or give --tag-column.",
            )
    if not any(record.tokens for record in records):
        reasons = "".join(f"; {note['what']}: {note['count']:,}" for note in reading.notes if note["lines"])
        raise NerliftError(
            f"{reading.name} holds no labelled text{reasons}. Label some, or give --tag-column."
        )
    spellings = respellings([records])
    for record in records if spellings else ():
        for label in (span.label for span in record.gold_spans if span.label in spellings):
            reading.note(f"entities of type {label!r}, read as {spellings[label]!r}", record.line)
    return [respelled(record, spellings) for record in records] if spellings else records, reading


def _parse(source: Source, reading: Reading) -> Iterator[Sentence]:
    name, options = reading.name, reading.options
    if options.format not in (None, *FORMATS):
        raise NerliftError(f"Unknown format {options.format!r}. Choose from {', '.join(FORMATS)}.")
    kind = options.format or format_of_name(name)
    if isinstance(source, str | PathLike):
        path = Path(source)
        if not path.exists():
            raise NerliftError(f"{path} does not exist. Check the path.")
        if kind is None and holds_ontonotes(path):
            return parse_ontonotes(path, reading)
        beside_labels = path.suffix == ".txt" and path.with_suffix(".ann").is_file()
        if path.is_dir() and kind != "brat" and not any(path.rglob("*.ann")):
            return _parse_folder(path, reading)
        if path.is_dir() or kind == "brat" or (kind is None and beside_labels):
            return parse_brat(path, reading)
    elif kind == "brat":
        raise NerliftError("brat documents cannot come from a pipe. Give their folder.")
    return _parse_file(source, reading, kind)


def _parse_folder(folder: Path, reading: Reading) -> Iterator[Sentence]:
    """Each file is a document, unless it names its own."""
    files = [path for path in visible_files(folder) if reading.options.format or format_of_name(path.name)]
    if not files:
        raise NerliftError(
            f"{folder} has no brat .ann files, and none named as a corpus is, such as .jsonl or .conll. "
            "Give one corpus file, or --format."
        )
    for path in files:
        reading.part = name = path.relative_to(folder).as_posix()
        for record in _parse_file(path, reading, reading.options.format or format_of_name(name)):
            yield record if record.document else replace(record, document=name)
    reading.part = ""


def visible_files(folder: Path) -> list[Path]:
    paths = filter(Path.is_file, sorted(folder.rglob("*")))
    return [
        path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]


def _parse_file(source: Source, reading: Reading, kind: str | None) -> Iterator[Sentence]:
    name = source_name(source)
    blocks = read_blocks(source)
    first = next(blocks, b"")
    blocks = chain([first], blocks)
    if first.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
        raise NerliftError(
            f"{name} is Parquet or Arrow. Save it as JSON Lines, with the dataset's to_json()."
        )
    if kind == "spacy":
        return parse_docbin(_whole(blocks, name), reading)
    if kind == "xlsx" or first.startswith(b"PK\x03\x04"):
        return parse_workbook(_whole(blocks, name), reading)
    return _parse_text(decode(blocks, name, reading.options.encoding), reading, kind)


def _parse_text(chunks: Iterator[str], reading: Reading, kind: str | None) -> Iterator[Sentence]:
    head = ""
    for chunk in chunks:
        head += chunk
        # One line is enough to know JSON Lines, and whoever feeds a pipe may wait for its answer.
        if len(head) >= _HEAD_CHARACTERS or (head.startswith('{"') and head.endswith("}\n")):
            break
    chunks = chain([head], chunks)
    head_lines = list(split_lines([head], reading.name))
    kind = kind or detect_format(reading.name, head) or "conll"
    if kind not in ("json", "jsonl"):
        return parse_delimited(split_lines(chunks, reading.name), head_lines, reading, kind)
    if is_json_lines(head_lines) or (kind == "jsonl" and len(head_lines) == 1 and head.startswith("{")):
        return parse_values(json_lines(split_lines(chunks, reading.name), reading), reading)
    return parse_values(json_document(join_chunks(chunks, reading.name), reading), reading)


def _whole(blocks: Iterable[bytes], name: str) -> bytes:
    content = bytearray()
    for block in blocks:
        content += block
        check_size(len(content), name)
    return bytes(content)
