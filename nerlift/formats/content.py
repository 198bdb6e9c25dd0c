"""One open file or pipe, whose start can be looked at before a format reads the whole."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import IO

from nerlift.errors import NerliftError
from nerlift.formats.decoding import Source, check_size, decode, read_blocks, source_name, split_lines

_HEAD_CHARACTERS = 200_000


class Content:
    """Read it once: by `chunks`, by `lines` or through `seekable`.

    Attributes:
        path: None for a pipe or a member of an archive.
        start: The first bytes, unpacked if the file is gzipped.
    """

    def __init__(self, source: Source, encoding: str | None = None) -> None:
        self.name = source_name(source)
        path = Path(source) if isinstance(source, str | PathLike) else None
        if path and not path.exists():
            raise NerliftError(f"{path} does not exist. Check the path.")
        self.path = path if path and path.is_file() else None
        blocks = read_blocks(source)
        self.start = next(blocks, b"")
        self._blocks = chain([self.start], blocks)
        self._chunks = decode(self._blocks, self.name, encoding)
        self._seen = ""

    @cached_property
    def first_lines(self) -> str:
        """What has arrived when the first line is complete. Whoever feeds a pipe may wait for its answer."""
        while "\n" not in self._seen and self._see_more():
            pass
        return self._seen

    @cached_property
    def head(self) -> str:
        """Enough of the text to judge its layout. One line is enough for JSON Lines."""
        while not (self._seen.startswith('{"') and self._seen.endswith("}\n")) and self._see_more():
            pass
        return self._seen

    def _see_more(self) -> bool:
        if len(self._seen) >= _HEAD_CHARACTERS or (chunk := next(self._chunks, None)) is None:
            return False
        self._seen += chunk
        return True

    def head_lines(self) -> list[str]:
        return [*split_lines([self.head], self.name)]

    def chunks(self) -> Iterator[str]:
        return chain([self._seen], self._chunks)

    def lines(self) -> Iterator[str]:
        """Yield the lines with their ends."""
        return split_lines(self.chunks(), self.name)

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        return enumerate((line.rstrip("\r\n") for line in self.lines()), 1)

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """Yield the file itself or, for a pipe or a gzipped file, a copy in memory."""
        if self.path:
            with self.path.open("rb") as file:
                if file.peek(4)[:4] == self.start[:4]:
                    yield file
                    return
        copy = io.BytesIO()
        for block in self._blocks:
            check_size(copy.tell() + copy.write(block), self.name)
        copy.seek(0)
        yield copy
