"""Text to tag: a document a line, a paragraph or a file, or the records of any corpus format."""

import logging
from collections.abc import Iterator
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

from nerlift.formats.content import Content
from nerlift.formats.files.folder import files_in, parse_files
from nerlift.formats.in_memory import holds_records, is_in_memory, peeked
from nerlift.formats.read_options import ReadOptions
from nerlift.formats.reading import Data, iter_records, reading_of, unlabelled_sentences
from nerlift.formats.registry import format_of, format_of_name, parse_as
from nerlift.formats.repairs.draft import Draft
from nerlift.text.segmenting.wrapping import ends_sentence, is_wrapped_prose
from nerlift.text.sentence import Sentence

log = logging.getLogger(__name__)

RAW_FORMATS = TEXT, LINES, PARAGRAPHS = "text", "lines", "paragraphs"

_HEAD_LINES = 1000
# A file with no empty lines is cut after a sentence past the first size, and after any line past the second.
_LONG_PARAGRAPH, _LONGEST_PARAGRAPH = 10_000, 100_000
_DEFAULTS = ReadOptions()


def iter_documents(
    source: Data, options: ReadOptions = _DEFAULTS, tokenised: bool = True
) -> Iterator[Sentence]:
    """Yield one record for each text of a raw file, file of a folder, or record of a corpus, as it arrives.

    Args:
        source: A path or a binary stream; or a DataFrame, a Dataset, or a list of strings, lists of tokens,
            dicts, spaCy Docs or `Sentence`s. Sentences are yielded as they are.
        tokenised: Whether raw text gets the general tokeniser's tokens, for which a model has no use.
    """
    reading = reading_of(source, options, labelled=False, tokenised=tokenised)
    is_raw = options.format in RAW_FORMATS
    if reading.in_memory:
        first, items = peeked(source)
        yield from items if isinstance(first, Sentence) else iter_records(items, options, tokenised)
    elif isinstance(source, str | PathLike) and Path(source).is_dir():
        drafts = parse_files(files_in(Path(source)), reading, all_raw=is_raw)
        yield from unlabelled_sentences(drafts, reading)
    elif not is_raw and (options.format or options.token_column):
        yield from iter_records(source, options, tokenised)
    else:
        content = Content(source, options.encoding)  # type: ignore[arg-type]
        kind = None if is_raw else format_of(content, may_wait=False)
        if kind and not format_of_name(content.name):
            log.info("%s: read as %s. If it is raw text, give --format %s.", content.name, kind, TEXT)
        drafts = parse_as(kind, content, reading) if kind else _raw_texts(content, options.format)
        yield from unlabelled_sentences(drafts, reading)


def texts_to_tag(texts: Any, token_column: str | int | None = None) -> Any:
    """Read a table, dicts or spaCy Docs as `Sentence`s. Texts, lists of tokens and sentences pass through."""
    if not is_in_memory(texts):
        return texts
    first, texts = peeked(texts)
    if token_column is None and not holds_records(first, texts):
        return texts
    return [*iter_records(texts, ReadOptions(token_column=token_column), tokenised=False)]


def _raw_texts(content: Content, kind: str | None) -> Iterator[Draft]:
    lines, by_paragraph = content.lines(), kind == PARAGRAPHS
    # Whoever feeds a pipe may wait for the answer to each line.
    if kind in (None, TEXT) and content.path:
        lines = chain(first := [*islice(lines, _HEAD_LINES)], lines)
        if by_paragraph := is_wrapped_prose(first):
            log.info(
                "%s: read by paragraph, as it is wrapped. For a text a line, give --format %s.",
                content.name,
                LINES,
            )
    for number, text in _paragraphs(lines) if by_paragraph else enumerate(lines, 1):
        yield Draft(number, text.rstrip("\r\n"))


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
