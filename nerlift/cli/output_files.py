"""The files that a command writes beside what it prints."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from nerlift.errors import NerliftError
from nerlift.formats.writing.streams import utf8
from nerlift.storage import atomic

log = logging.getLogger(__name__)

_PICTURES = (".png", ".svg", ".pdf")


def check_page(path: Path | None) -> None:
    if path and (path.is_dir() or (path.exists() and path.suffix.lower() not in (".html", ".htm"))):
        raise NerliftError(
            f"--html would overwrite {path}, which is not a page. Give a name such as errors.html."
        )


def picture_kind(path: Path | None) -> str:
    if path and (path.is_dir() or path.suffix.lower() not in _PICTURES):
        raise NerliftError(f"--plot is {path}. Give a file name that ends in {', '.join(_PICTURES)}.")
    return path.suffix[1:].lower() if path else ""


@contextmanager
def writing(path: Path, what: str) -> Iterator[IO[bytes]]:
    with atomic(path) as draft, draft.open("wb") as file:
        yield file
    log.info("%s is in %s", what, path)


def write_page(path: Path, pieces: Iterable[str]) -> None:
    with writing(path, "The page") as file:
        file.writelines(map(utf8, pieces))


def write_picture(path: Path, content: bytes) -> None:
    with writing(path, "The plot") as file:
        file.write(content)
