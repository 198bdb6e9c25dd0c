"""Text to tag: a document a line, a document a file, or the records of any corpus format."""

import io
import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from nerlift.corpus.decoding import Source, read_chunks, read_text, source_name, split_lines
from nerlift.corpus.detection import detect_format, format_of_name
from nerlift.corpus.formats.assembly import from_tags
from nerlift.corpus.formats.context import Reading, ReadOptions
from nerlift.corpus.reading import iter_records
from nerlift.errors import NerliftError
from nerlift.text.sentence import Sentence
from nerlift.text.tokeniser import cut

log = logging.getLogger(__name__)

RAW_FORMAT = "text"

_HEAD_CHARACTERS = 1 << 16
_DEFAULTS = ReadOptions()


def iter_documents(source: Source, options: ReadOptions = _DEFAULTS) -> Iterator[Sentence]:
    """Yield one record for each line of raw text, file of a folder, or record of a corpus, as it arrives."""
    name = source_name(source)
    if isinstance(source, str | PathLike) and Path(source).is_dir():
        is_corpus = options.format != RAW_FORMAT and (options.format or any(Path(source).rglob("*.ann")))
        yield from iter_records(source, options) if is_corpus else _files(Path(source), options.encoding)
    elif options.format == RAW_FORMAT:
        yield from _lines(read_chunks(source, options.encoding), name)
    elif options.format or options.token_column or format_of_name(name):
        yield from iter_records(source, options)
    else:
        head, chunks = _with_head(read_chunks(source, options.encoding))
        if format := detect_format(name, head):
            log.info("%s: read as %s. If it is raw text, give --format %s.", name, format, RAW_FORMAT)
            stream = io.BufferedReader(_Utf8Stream(chunks, name))
            yield from iter_records(stream, replace(options, encoding="utf-8"))
        else:
            yield from _lines(chunks, name)


def _lines(chunks: Iterator[str], name: str) -> Iterator[Sentence]:
    reading = Reading(name)
    for number, line in enumerate(split_lines(chunks, name), 1):
        yield _document(reading, number, line.rstrip("\r\n"))


def _files(folder: Path, encoding: str | None) -> Iterator[Sentence]:
    found = False
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        if not path.is_file() or any(part.startswith(".") for part in relative.parts):
            continue
        try:
            document = _document(Reading(str(path)), 1, read_text(path, encoding), relative.as_posix())
        except NerliftError as error:
            log.warning("Left out %s", error)
        else:
            found = True
            yield document
    if not found:
        raise NerliftError(f"{folder} holds no text file that can be read. Give a file, or a folder of them.")


def _document(reading: Reading, line: int, text: str, document: str | None = None) -> Sentence:
    tokens, offsets = cut(text)
    return from_tags(reading, line, tokens, (), {}, text=text, offsets=offsets, document=document)


def _with_head(chunks: Iterator[str]) -> tuple[str, Iterator[str]]:
    """Return what has arrived when the first line is complete, and the whole text again."""
    head = ""
    for chunk in chunks:
        head += chunk
        if "\n" in chunk or len(head) >= _HEAD_CHARACTERS:
            break
    return head, chain([head], chunks)


class _Utf8Stream(io.RawIOBase):
    """Text that was taken from a pipe, which cannot be read twice, as a stream again."""

    def __init__(self, chunks: Iterator[str], name: str) -> None:
        self.name = name
        self._blocks = map(str.encode, filter(None, chunks))
        self._block = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._block.readinto(buffer):
            return size
        self._block = io.BytesIO(next(self._blocks, b""))
        return self._block.readinto(buffer)
