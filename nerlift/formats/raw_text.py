"""Text to tag: a document a line, a paragraph or a file, or the records of any corpus format."""

import io
import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

from nerlift.errors import NerliftError
from nerlift.formats.decoding import Source, read_chunks, read_text, source_name, split_lines
from nerlift.formats.detection import detect_format, format_of_name
from nerlift.formats.read_options import Reading, ReadOptions
from nerlift.formats.reading import iter_records, visible_files
from nerlift.formats.span_repair import from_marks
from nerlift.text.segmenting.wrapping import ends_sentence, is_wrapped_prose
from nerlift.text.sentence import Sentence

log = logging.getLogger(__name__)

RAW_FORMATS = TEXT, LINES, PARAGRAPHS = "text", "lines", "paragraphs"

_HEAD_CHARACTERS, _HEAD_LINES = 1 << 16, 1000
# A file with no empty lines is cut after a sentence past the first size, and after any line past the second.
_LONG_PARAGRAPH, _LONGEST_PARAGRAPH = 10_000, 100_000
_DEFAULTS = ReadOptions()


def iter_documents(
    source: Source, options: ReadOptions = _DEFAULTS, tokenised: bool = True
) -> Iterator[Sentence]:
    """Yield one record for each text of a raw file, file of a folder, or record of a corpus, as it arrives.

    Args:
        tokenised: Whether raw text gets the general tokeniser's tokens, for which a model has no use.
    """
    name, is_raw = source_name(source), options.format in RAW_FORMATS
    path = Path(source) if isinstance(source, str | PathLike) else None
    if path and path.is_dir():
        if is_raw or not (options.format or any(path.rglob("*.ann"))):
            yield from _files(path, options.encoding, tokenised)
        else:
            yield from iter_records(source, options, tokenised=tokenised)
        return
    if not is_raw and (options.format or options.token_column or format_of_name(name)):
        yield from iter_records(source, options, tokenised=tokenised)
        return
    head, chunks = _with_head(read_chunks(source, options.encoding))
    if format := not is_raw and detect_format(name, head):
        log.info("%s: read as %s. If it is raw text, give --format %s.", name, format, TEXT)
        stream = io.BufferedReader(_Utf8Stream(chunks, name))
        yield from iter_records(stream, replace(options, encoding="utf-8"), tokenised=tokenised)
        return
    lines, by_paragraph = split_lines(chunks, name), options.format == PARAGRAPHS
    # Whoever feeds a pipe may wait for the answer to each line.
    if options.format in (None, TEXT) and path and path.is_file():
        lines = chain(first := [*islice(lines, _HEAD_LINES)], lines)
        if by_paragraph := is_wrapped_prose(first):
            log.info(
                "%s: read by paragraph, as it is wrapped. For a text a line, give --format %s.", name, LINES
            )
    reading = Reading(name, tokenised=tokenised)
    for number, text in _paragraphs(lines) if by_paragraph else enumerate(lines, 1):
        yield from_marks(reading, number, text.rstrip("\r\n"), (), None, {})


def _paragraphs(lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    """Yield each paragraph's first line number and its text."""
    paragraph: list[str] = []
    first = size = 0
    for number, line in enumerate(chain(lines, [""]), 1):
        if has_text := bool(line.strip()):
            first, size = first if paragraph else number, size + len(line)
            paragraph.append(line)
        is_full = size > _LONGEST_PARAGRAPH or (size > _LONG_PARAGRAPH and ends_sentence(line))
        if paragraph and (is_full or not has_text):
            yield first, "".join(paragraph)
            paragraph, size = [], 0


def _files(folder: Path, encoding: str | None, tokenised: bool) -> Iterator[Sentence]:
    found = False
    for path in visible_files(folder):
        reading, name = Reading(str(path), tokenised=tokenised), path.relative_to(folder).as_posix()
        try:
            document = from_marks(reading, 1, read_text(path, encoding), (), None, {}, document=name)
        except NerliftError as error:
            log.warning("Left out %s", error)
        else:
            found = True
            yield document
    if not found:
        raise NerliftError(f"{folder} holds no text file that can be read. Give a file, or a folder of them.")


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
