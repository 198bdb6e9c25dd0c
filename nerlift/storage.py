"""The user's cache, and writes that happen whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def cache_folder() -> Path:
    from platformdirs import user_cache_path  # An exported model has no cache, and goes without this.

    return Path(os.environ.get("NERLIFT_CACHE") or user_cache_path("nerlift"))


@contextmanager
def atomic(destination: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a free path beside `destination`; the file or folder made there takes its name on success.

    A file replaces an older file. A folder never replaces one that has content.
    What is `durable` also outlasts a power cut.
    """
    destination.parent.mkdir(parents=True, exist_ok=True)
    draft = destination.with_name(f".{destination.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield draft
        for written in filter(Path.is_file, [draft, *draft.rglob("*")] if durable else ()):
            with written.open("rb+") as file:  # Windows syncs only a file that is open for writing.
                os.fsync(file.fileno())
        draft.replace(destination)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)
