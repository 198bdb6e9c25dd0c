"""Reading GloVe, word2vec and fastText files, and writing word2vec's."""

import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import batched, chain, islice, takewhile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from nerlift.errors import NerliftError
from nerlift.formats.decoding import decode, split_lines
from nerlift.formats.limits import TOKEN_CHARACTERS
from nerlift.formats.read_options import Reading, brief
from nerlift.storage import atomic

MAX_LINES = 10_000_000
MAX_WIDTH = 10_000
MAX_VALUES = 1_500_000_000

_BLOCK = 1 << 20
_BATCH = 500
_HEADER = re.compile(r"[ \t]*([0-9]{1,18})[ \t]+([0-9]{1,18})\s*")
# Only these separate fields: real tables have words made of no-break spaces and the like.
_FIELD = re.compile(r"[^ \t]+")
_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x1f]")
_OTHER_FORMATS = {
    (793712314).to_bytes(4, "little"): "a fastText .bin model. Use the .vec file that goes with it",
    b"\x80": "a pickle, which nerlift never loads. Export it with gensim's save_word2vec_format",
}


@dataclass
class VectorFile:
    """A file's words and their float32 rows. In a binary file, a line number counts records."""

    reading: Reading
    format: str = "GloVe text"
    width: int = 0
    promised: int | None = None
    row_of: dict[str, int] = field(default_factory=dict)
    _seen: int = 0
    _values: bytearray = field(default_factory=bytearray)

    @property
    def table(self) -> np.ndarray:
        return np.frombuffer(self._values, np.float32).reshape(-1, self.width)

    def set_width(self, line: int, width: int) -> None:
        if not 1 <= width <= MAX_WIDTH:
            raise self.reading.error(
                line,
                f"vectors of {width:,} numbers. Give each line a word and from 1 to {MAX_WIDTH:,} numbers, "
                "separated by spaces and with decimal points.",
            )
        self.width = width

    def add(self, lines: Sequence[int], words: Sequence[str], rows: np.ndarray) -> None:
        for index in np.flatnonzero(~np.isfinite(rows).all(axis=1))[:1]:
            raise self.reading.error(
                lines[index],
                f"the vector of {brief(words[index])} holds a NaN or an infinite value. Delete the line.",
            )
        self._seen += len(words)
        if self._seen > MAX_LINES or self._seen * self.width > MAX_VALUES:
            raise self.too_large(lines[-1])
        kept = []
        for index, word in enumerate(words):
            if len(word) > TOKEN_CHARACTERS:
                raise self.reading.error(
                    lines[index], f"a word past the limit of {TOKEN_CHARACTERS:,} characters. Delete it."
                )
            if not word:
                self.reading.note("vectors with no word, left out", lines[index])
            elif word in self.row_of:
                self.reading.note("repeated words, which keep their first vector", lines[index])
            else:
                self.row_of[word] = len(self.row_of)
                kept.append(index)
        self._values += rows[kept].tobytes()

    def finish(self) -> None:
        if not self.row_of:
            raise NerliftError(
                f"{self.reading.name} holds no vectors. Give each line a word and its numbers."
            )
        if self.promised not in (None, self._seen):
            self.reading.note(f"the header promises {self.promised:,} vectors, but there are {self._seen:,}")

    def too_large(self, line: int) -> NerliftError:
        return self.reading.error(
            line, f"past the limit of {MAX_LINES:,} lines or {MAX_VALUES:,} numbers. Keep the frequent words."
        )


def read_vector_file(path: str | PathLike[str], member: str | None = None) -> VectorFile:
    """Read a text or binary file, which may be gzipped, or be `member` or the only file of a zip."""
    file = VectorFile(Reading(str(path)))
    with _unpacked(Path(path), member) as stream:
        head = stream.read(_BLOCK) + stream.readline(_BLOCK)
        blocks = chain([head], iter(lambda: stream.read(_BLOCK) + stream.readline(_BLOCK), b""))
        for magic, what in _OTHER_FORMATS.items():
            if head.startswith(magic):
                raise NerliftError(f"{path} is {what}.")
        (_read_binary if _is_binary(head) else _read_text)(file, blocks)
    file.finish()
    return file


def write_vector_file(path: Path, words: Iterable[str], table: np.ndarray) -> None:
    """Write word2vec's binary format if the name ends in `.bin`, and otherwise its text."""
    with atomic(path) as draft, draft.open("wb") as file:
        file.write(b"%d %d\n" % table.shape)
        for word, row in zip(words, table.astype("<f4", copy=False), strict=True):
            values = row.tobytes() if path.suffix == ".bin" else " ".join(map(str, row)).encode()
            file.write(b"%b %b\n" % (word.encode(errors="replace"), values))


def describe_vectors(path: str | PathLike[str]) -> dict[str, Any]:
    """Read the whole file, and return what `nerlift check --vectors` shows."""
    file = read_vector_file(path)
    return {
        "file": str(path),
        "format": file.format,
        "words": len(file.row_of),
        "dim": file.width,
        "cased": any(word != word.lower() for word in file.row_of),
        "first_words": list(islice(file.row_of, 5)),
        "notes": file.reading.notes,
    }


@contextmanager
def _unpacked(path: Path, member: str | None) -> Iterator[io.BufferedIOBase]:
    # Vector files unpack to gigabytes, far past what the corpus reader allows.
    with ExitStack() as stack:
        stream: Any = stack.enter_context(path.open("rb"))
        try:
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            elif stream.peek(4).startswith(b"PK\3\4"):
                archive = stack.enter_context(zipfile.ZipFile(stream))
                names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
                chosen = [name for name in names if member in (None, name)]
                if len(chosen) != 1:
                    raise NerliftError(f"{path} holds {brief(names)}. Unzip it, and name one vector file.")
                stream = stack.enter_context(archive.open(chosen[0]))
            yield stream
        except (OSError, UnicodeError, zipfile.BadZipFile, EOFError, zlib.error, RuntimeError) as error:
            raise NerliftError(f"{path} cannot be read ({error}). Download or copy it again.") from None


def _is_binary(head: bytes) -> bool:
    header, _, body = head[:4096].partition(b"\n")
    if not _HEADER.fullmatch(header.decode("latin-1")):
        return False
    first_values = body.partition(b"\n")[0].replace(b"\t", b" ").rpartition(b" ")[2]
    return bool(_CONTROL_BYTE.search(body)) or not first_values.isascii()


def _read_binary(file: VectorFile, blocks: Iterator[bytes]) -> None:
    header, _, first_block = next(blocks).partition(b"\n")
    file.format, file.promised = "word2vec binary", int(header.decode("latin-1").split()[0])
    file.set_width(1, int(header.decode("latin-1").split()[1]))
    size, line, rest = 4 * file.width, 2, b""
    for block in chain([first_block], blocks):
        buffer, start, words, values = rest + block, 0, [], []
        while 0 <= (space := buffer.find(b" ", start)) < len(buffer) - size:
            # The original tool cuts long words in the middle of a character.
            words.append(buffer[start:space].lstrip(b"\n").decode(errors="replace"))
            start = space + 1 + size
            values.append(buffer[space + 1 : start])
        rows = np.frombuffer(b"".join(values), "<f4").reshape(-1, file.width)
        file.add(range(line, line + len(words)), words, rows)
        line, rest = line + len(words), buffer[start:]
        if len(rest) > size + 4 * TOKEN_CHARACTERS:
            break
    if rest.strip() or line - 2 != file.promised:
        raise file.reading.error(
            line,
            f"the file is cut short, or its header ({file.promised:,} vectors of {file.width} numbers) "
            "is wrong. Download or export it again.",
        )


def _read_text(file: VectorFile, blocks: Iterator[bytes]) -> None:
    lines = _filled_lines(file, blocks)
    opening = list(islice(lines, 50))
    if not opening:
        return
    if header := _HEADER.fullmatch(opening[0][1]):
        file.format, file.promised = "word2vec or fastText text", int(header[1])
        file.set_width(opening.pop(0)[0], int(header[2]))
    else:
        widths = Counter(_trailing_numbers(_FIELD.findall(text)[1:]) for _, text in opening)
        file.set_width(opening[0][0], widths.most_common(1)[0][0])
    rows = (_split(file, line, text) for line, text in chain(opening, lines))
    for batch in batched(rows, _BATCH, strict=False):
        numbers, words, values = zip(*batch, strict=True)
        try:
            table = _parse(values, file.width)
        except ValueError:
            table = np.concatenate([_parse_row(file, *row) for row in batch])
        file.add(numbers, words, table)


def _filled_lines(file: VectorFile, blocks: Iterator[bytes]) -> Iterator[tuple[int, str]]:
    name = file.reading.name
    for line, text in enumerate(split_lines(decode(blocks, name), name), 1):
        if line > MAX_LINES:
            raise file.too_large(line)
        if text := text.rstrip():
            if len(text) > TOKEN_CHARACTERS + 32 * MAX_WIDTH:
                raise file.reading.error(line, f"too long for a word and {MAX_WIDTH:,} numbers. Correct it.")
            yield line, text


def _split(file: VectorFile, line: int, text: str) -> tuple[int, str, str]:
    """Return the line's number, its word, and its values with single spaces between them."""
    word, _, values = text.partition(" ")
    if word and values and values.count(" ") == file.width - 1 and "\t" not in text and "  " not in text:
        return line, word, values
    fields = _FIELD.findall(text)
    parts, numbers = fields[: -file.width], fields[-file.width :]
    if len(numbers) < file.width or not (parts or text[0] in " \t"):
        raise _wrong_width(file, line, fields)
    if len(parts) > 1:
        # "route 66" is a word if a tab follows it, or if no value of its line is written as a whole number.
        is_word = text.count("\t") == 1 and _FIELD.findall(text.partition("\t")[0]) == parts
        is_word |= parts[-1].isdigit() and not any(number.lstrip("-").isdigit() for number in numbers)
        if _trailing_numbers(parts[-1:]) and not is_word:
            raise _wrong_width(file, line, fields)
        file.reading.note("words with spaces in them, kept whole", line)
    return line, " ".join(parts), " ".join(numbers)


def _parse(rows: Sequence[str], width: int) -> np.ndarray:
    return np.loadtxt(rows, np.float32, delimiter=" ", comments=None).reshape(len(rows), width)


def _parse_row(file: VectorFile, line: int, word: str, values: str) -> np.ndarray:
    with suppress(ValueError):
        return _parse([values], file.width)
    fields = values.split(" ")
    culprit = fields[max(-1 - _trailing_numbers(fields), -len(fields))]
    raise file.reading.error(
        line,
        f"{brief(culprit)} stands where one of the {file.width} numbers of {brief(word)} should. "
        "Correct or delete the line.",
    )


def _trailing_numbers(fields: list[str]) -> int:
    def is_number(text: str) -> bool:
        try:
            float(text)
        except ValueError:
            return False
        return text.isascii()

    return sum(1 for _ in takewhile(is_number, reversed(fields)))


def _wrong_width(file: VectorFile, line: int, fields: list[str]) -> NerliftError:
    expected = "the other lines have" if file.promised is None else "the header says"
    return file.reading.error(
        line,
        f"{brief(fields[0])} has {_trailing_numbers(fields[1:])} numbers, but {expected} {file.width}. "
        "Correct or delete the line.",
    )
