"""Files and pipes, gzipped or not, as text."""

import codecs
import gzip
import io
import logging
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import IO, Any

from nerlift.errors import NerliftError
from nerlift.formats import limits

log = logging.getLogger(__name__)

Source = str | PathLike[str] | IO[bytes]

_BLOCK = 1 << 18
_LINE_END = re.compile(r"[\r\n]")


def source_name(source: Source) -> str:
    if isinstance(source, str | PathLike):
        return str(source)
    name = getattr(source, "name", None)
    return name if isinstance(name, str) and name != "<stdin>" else "standard input"


def read_text(source: Source, encoding: str | None = None) -> str:
    """Return the whole text, with its line ends as they are."""
    return join_chunks(read_chunks(source, encoding), source_name(source))


def read_lines(source: Source, encoding: str | None = None) -> Iterator[str]:
    """Yield each line without its end, as soon as it arrives."""
    for line in split_lines(read_chunks(source, encoding), source_name(source)):
        yield line.rstrip("\r\n")


def read_chunks(source: Source, encoding: str | None = None) -> Iterator[str]:
    return decode(read_blocks(source), source_name(source), encoding)


def join_chunks(chunks: Iterable[str], name: str) -> str:
    kept, size = [], 0
    for chunk in chunks:
        size += len(chunk)
        check_size(size, name)
        kept.append(chunk)
    return "".join(kept)


def check_size(size: int, name: str) -> None:
    if size > limits.UNPACKED_BYTES:
        raise NerliftError(
            f"{name} holds more than the limit of {limits.UNPACKED_BYTES // 10**6} MB for a file that is "
            "compressed or read whole. Unpack it, or split it into smaller files."
        )


def split_lines(chunks: Iterable[str], name: str) -> Iterator[str]:
    """Yield lines with their ends. Only LF, CRLF and CR end a line."""
    for chunk in whole_lines(chunks, name):
        yield from io.StringIO(chunk, newline="")


def whole_lines(chunks: Iterable[str], name: str) -> Iterator[str]:
    """Yield the text again, in chunks that end where a line does."""
    newlines = io.IncrementalNewlineDecoder(None, translate=False)  # Keeps CRLF whole across chunks.
    unfinished: list[str] = []
    size, number = 0, 1
    for chunk in map(newlines.decode, chunks):
        first_end = _LINE_END.search(chunk)
        size += first_end.start() if first_end else len(chunk)
        if size > limits.LINE_CHARACTERS:
            raise NerliftError.at(
                name, number, f"longer than the limit of {limits.LINE_CHARACTERS:,} characters. Split it."
            )
        if end := max(chunk.rfind("\n"), chunk.rfind("\r")) + 1:
            yield "".join(unfinished) + chunk[:end]
            unfinished, size = [], len(chunk) - end
            number += chunk.count("\n") + (chunk.count("\r") - chunk.count("\r\n") if "\r" in chunk else 0)
        unfinished.append(chunk[end:])
    if last := "".join(unfinished) + newlines.decode("", final=True):
        yield last


def read_blocks(source: Source) -> Iterator[bytes]:
    """Yield the bytes, unpacked if they are gzipped, without waiting for a pipe to fill a block."""
    name = source_name(source)
    with ExitStack() as stack:
        stream = (
            stack.enter_context(Path(source).open("rb")) if isinstance(source, str | PathLike) else source
        )
        reader: Any = stream if hasattr(stream, "peek") else io.BufferedReader(stream)
        if reader is not stream:
            stack.callback(reader.detach)
        if reader.peek(2)[:2] != b"\x1f\x8b":
            yield from _blocks(reader.read1)
            return
        if reader.seekable():
            # A dry run refuses an oversized or damaged archive before anything is built from it.
            start = reader.tell()
            for _ in _unpacked_blocks(reader, name):
                pass
            reader.seek(start)
        yield from _unpacked_blocks(reader, name)


def _blocks(read: Callable[[int], bytes]) -> Iterator[bytes]:
    while block := read(_BLOCK):
        # The encoding is judged from one block, so it should not stop inside a character.
        ending = b""
        while (ending or block)[-1] > 127 and len(ending) < 4096 and (more := read(4)):
            ending += more
        yield block + ending


def _unpacked_blocks(reader: io.BufferedIOBase, name: str) -> Iterator[bytes]:
    size = 0
    try:
        with gzip.GzipFile(fileobj=reader, mode="rb") as unpacked:
            for block in _blocks(unpacked.read):
                size += len(block)
                check_size(size, name)
                yield block
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise NerliftError(f"{name} is a damaged gzip file ({error}). Copy or compress it again.") from None


def decode(blocks: Iterable[bytes], name: str, encoding: str | None = None) -> Iterator[str]:
    """Yield the text of `blocks`. The first one that is not plain ASCII settles the encoding."""
    decoder = _decoder(encoding) if encoding else None
    line, started = 1, False
    for block in blocks:
        if decoder is None and (not block.isascii() or b"\0" in block):
            encoding = _encoding_of(block, name)
            decoder = _decoder(encoding)
        try:
            text = decoder.decode(block) if decoder else block.decode("ascii")
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            raise _undecodable(name, line + before.count(b"\n"), encoding) from None
        if "\0" in text:
            line += text.count("\n", 0, text.index("\0"))
            raise NerliftError.at(name, line, "a NUL byte is not text. Remove it, or give --encoding.")
        line += text.count("\n")
        yield text if started else text.removeprefix("\ufeff")
        started = started or bool(text)
    if decoder and decoder.getstate()[0]:
        raise _undecodable(name, line, encoding)


def _encoding_of(block: bytes, name: str) -> str:
    # A guess goes by how the text looks, and can pass over UTF-8 that is short, odd or has one stray byte.
    as_utf8 = block.decode("utf-8", "surrogateescape")
    stray = len(block) - len(as_utf8.encode("utf-8", "ignore"))
    if b"\0" not in block and 2 * stray <= len(as_utf8) - len(as_utf8.encode("ascii", "ignore")):
        return "utf-8"
    import charset_normalizer

    wide = b"\0" in block or block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    candidates = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"] if wide else ["cp1252"]
    match = charset_normalizer.from_bytes(block, cp_isolation=candidates).best()
    if match is not None and not match.bom:
        log.warning(
            "%s is not UTF-8: read as %s. If letters look wrong, give --encoding.", name, match.encoding
        )
    return match.encoding if match else "utf-8"


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)
        return codecs.getincrementaldecoder(encoding)()
    except LookupError, ValueError:
        raise NerliftError(f"Unknown encoding {encoding!r}. Try utf-8, utf-16, cp1252 or cp1251.") from None


def _undecodable(name: str, line: int, encoding: str | None) -> NerliftError:
    return NerliftError.at(
        name, line, f"this is not {encoding} text. Save it as UTF-8, or name its encoding with --encoding."
    )
