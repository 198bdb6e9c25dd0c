"""Each table is built once, into the user's cache."""

import hashlib
import logging
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
from filelock import FileLock
from xxhash import xxh3_128, xxh3_128_hexdigest

from nerlift.errors import NerliftError
from nerlift.lexicon.vectors.tables import FORMAT, WordVectors, load_vectors, write_vectors
from nerlift.storage import atomic, cache_folder

log = logging.getLogger(__name__)


def cached_vectors(
    kind: str, name: str, origin: str, dim: int, build: Callable[[], dict[str, np.ndarray]]
) -> WordVectors:
    """Open the table made from `origin`, a hub id or a digest. Of parallel jobs, only one builds it."""
    if dim < 1:
        raise NerliftError(f"The vectors' dim is {dim}. Set it to 1 or more.")
    folder = _entry("vectors", FORMAT, kind, origin, dim)
    try:
        vectors = load_vectors(folder, mapped=True)
    except NerliftError, FileNotFoundError:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            vectors = _load_or_build(folder, kind, name, build)
    vectors.name = name
    return vectors


def _load_or_build(
    folder: Path, kind: str, name: str, build: Callable[[], dict[str, np.ndarray]]
) -> WordVectors:
    if folder.exists():
        try:
            return load_vectors(folder, mapped=True)
        except NerliftError:
            log.warning("The cached vectors in %s are damaged, and will be built again.", folder)
            shutil.rmtree(folder)
    log.info("Preparing the vectors of %s. This happens once.", name)
    with atomic(folder) as draft:
        write_vectors(draft, kind, name, build())
    return load_vectors(folder, mapped=True)


def content_digest(path: Path) -> str:
    """Return a hash of the file, which is read only when its place, size or times have changed."""
    stat = path.stat()
    note = _entry("digests", path.resolve(), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    if note.is_file() and len(digest := note.read_bytes()) == 16:
        return digest.hex()
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, xxh3_128).digest()
    with atomic(note) as draft:
        draft.write_bytes(digest)
    return digest.hex()


def _entry(section: str, *key: object) -> Path:
    return cache_folder() / section / xxh3_128_hexdigest(ascii(key).encode())
