"""Lin & Lu's source corpus: OntoNotes' English newswire, with its 11 types of names, split 80/15/5."""

import logging
from dataclasses import replace
from pathlib import Path

from filelock import FileLock
from xxhash import xxh3_64_hexdigest

from nerlift.errors import NerliftError
from nerlift.formats.files.ontonotes import SUFFIX
from nerlift.formats.reading import read_records
from nerlift.formats.writing import write_jsonl
from nerlift.storage import atomic, cache_folder

log = logging.getLogger(__name__)

SHARES = {"train.jsonl": 0.8, "dev.jsonl": 0.15, "test.jsonl": 0.05}
_NOT_NAMES = {"CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"}


def split_newswire(release: Path) -> Path:
    """Return a folder in the cache with the three files. `release` is the LDC's folder, or any part of it."""
    places = [*sorted(release.glob("**/english/annotations/nw")), release / "nw"]
    newswire = next(filter(Path.is_dir, places), None)
    files = sorted(newswire.rglob(f"*{SUFFIX}")) if newswire else []
    if not newswire or not files:
        raise NerliftError(
            f"{release} has no {SUFFIX} file under english/annotations/nw or nw. Unpack OntoNotes 5.0 there."
        )
    stamps = [(file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    folder = cache_folder() / "splits" / f"ontonotes-{xxh3_64_hexdigest(ascii(stamps).encode())}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            _write_split(newswire, folder)
    return folder


def _write_split(newswire: Path, folder: Path) -> None:
    records = read_records(newswire)
    documents = sorted({str(r.document) for r in records}, key=lambda name: xxh3_64_hexdigest(name.encode()))
    if len(documents) < len(SHARES):
        raise NerliftError(f"{newswire} has {len(documents)} documents, too few to split. Unpack all of it.")
    dev, test = (max(1, round(share * len(documents))) for share in [*SHARES.values()][1:])
    parts = documents[dev + test :], documents[:dev], documents[dev : dev + test]
    values = sum(span.label in _NOT_NAMES for record in records for span in record.spans)
    log.info("OntoNotes: %s dates, times and numbers are left out, as in Lin & Lu.", f"{values:,}")
    with atomic(folder) as draft:
        draft.mkdir()
        for name, part in zip(SHARES, map(set, parts), strict=True):
            kept = (
                replace(record, spans=[span for span in record.spans if span.label not in _NOT_NAMES])
                for record in records
                if record.document in part
            )
            with (draft / name).open("wb") as file:
                write_jsonl(kept, file)
