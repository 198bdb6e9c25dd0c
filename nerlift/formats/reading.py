"""Corpora in any format, on disk or in memory, as sentences."""

from collections.abc import Iterable, Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from nerlift.errors import NerliftError
from nerlift.formats.content import Content
from nerlift.formats.decoding import Source, source_name
from nerlift.formats.files import brat
from nerlift.formats.files.folder import files_in, parse_files
from nerlift.formats.in_memory import InMemory, describe, is_in_memory, parse_in_memory, peeked
from nerlift.formats.read_options import Reading, ReadOptions
from nerlift.formats.registry import FORMATS, detect_format, format_of, parse_as
from nerlift.formats.repairs.corpus import Corpus
from nerlift.formats.repairs.draft import Draft
from nerlift.formats.repairs.span_repair import check_lengths, sentence_of
from nerlift.formats.repairs.spool import Spool
from nerlift.text.entity_types import align_types
from nerlift.text.partial import unlabelled_end
from nerlift.text.segmenting.pieces import training_sentences
from nerlift.text.sentence import Sentence

__all__ = [
    "FORMATS",
    "Data",
    "ReadOptions",
    "align_types",
    "detect_format",
    "iter_records",
    "open_corpus",
    "read_corpus",
    "read_records",
    "read_with_notes",
]

Data = Source | InMemory

_DEFAULTS = ReadOptions()


def read_corpus(path: Data, **options: Any) -> list[Sentence]:
    """Read labelled data as sentences of a size to train on. `options` are those of `ReadOptions`.

    `path` is a file or a folder, or else a DataFrame, a Hugging Face Dataset, spaCy Docs or a list of dicts.
    A list of `Sentence`s is returned as it is.
    """
    path, sentences = _sentences_in(path)
    return training_sentences(read_records(path, ReadOptions(**options))) if sentences is None else sentences


def read_records(source: Data, options: ReadOptions = _DEFAULTS) -> list[Sentence]:
    """Return a sentence for each labelled record, however long, and log what was repaired or left out."""
    records, reading = read_with_notes(source, options)
    records = without_unlabelled_end(records, reading)
    reading.log_notes()
    return records


def without_unlabelled_end(records: list[Sentence], reading: Reading) -> list[Sentence]:
    """Sentences that a program made are taken as they are."""
    if not (reading.is_finished and (count := unlabelled_end(records))):
        return records
    reading.note_unlabelled_end([record.line or 0 for record in records[-count:]])
    return records[:-count]


def read_with_notes(source: Data, options: ReadOptions) -> tuple[list[Sentence], Reading]:
    reading = reading_of(source, options)
    source, sentences = _sentences_in(source)
    return [*Corpus(parse(source, reading), reading, list)] if sentences is None else sentences, reading


def open_corpus(source: Source, options: ReadOptions = _DEFAULTS) -> Corpus:
    """Return what `read_records` does, to iterate over with little of it in memory."""
    reading = reading_of(source, options)
    reading.token_lines = None
    drafts = parse(source, reading)
    # Nothing from inside a ZIP file goes to disk. Its size is limited.
    return Corpus(drafts, reading, partial(Spool, size=_size, on_disk=reading.format != "zip"))


def _size(draft: Draft) -> int:
    return len(draft.text) or 5 * len(draft.tokens or ())


def iter_records(
    source: Data, options: ReadOptions = _DEFAULTS, tokenised: bool = True
) -> Iterator[Sentence]:
    """Yield every record without its labels, holding little in memory."""
    reading = reading_of(source, options, labelled=False, tokenised=tokenised)
    yield from unlabelled_sentences(parse(source, reading), reading)


def unlabelled_sentences(drafts: Iterable[Draft], reading: Reading) -> Iterator[Sentence]:
    reading.token_lines = None
    for draft in drafts:
        check_lengths(reading, draft)
        yield sentence_of(reading, draft)
    reading.log_notes()


def reading_of(source: Any, options: ReadOptions, **settings: Any) -> Reading:
    if is_in_memory(source):
        return Reading(describe(source), options, in_memory=True, **settings)
    return Reading(source_name(source), options, **settings)


def _sentences_in(source: Any) -> tuple[Any, list[Sentence] | None]:
    """Return the source again, and its items if they are sentences already."""
    if not is_in_memory(source):
        return source, None
    first, source = peeked(source)
    if not (isinstance(first, Sentence) or (isinstance(source, list | tuple) and not source)):
        return source, None
    return source, source if isinstance(source, list) else [*source]


def parse(source: Any, reading: Reading) -> Iterator[Draft]:
    kind = reading.options.format
    if kind not in (None, *FORMATS):
        raise NerliftError(f"Unknown format {kind!r}. Choose from {', '.join(FORMATS)}.")
    if reading.in_memory:
        return parse_in_memory(source, reading)
    if isinstance(source, str | PathLike):
        path = Path(source)
        if path.is_dir():
            return parse_files(files_in(path), reading)
        if kind is None and brat.has_labels(path):
            kind = "brat"
    content = Content(source, reading.options.encoding)
    return parse_as(kind or format_of(content) or "conll", content, reading)
