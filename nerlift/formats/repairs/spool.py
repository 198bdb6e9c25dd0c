"""A sequence that is written once and read many times, in memory that does not grow with it."""

import pickle
import weakref
from collections.abc import Callable, Iterable, Iterator
from tempfile import SpooledTemporaryFile

_BYTES_IN_MEMORY = 1 << 22
_BATCH_SIZE = 20_000


class Spool[Item]:
    """Past a few megabytes the items go to a temporary file with no name, if `on_disk` allows it."""

    def __init__(self, items: Iterable[Item], size: Callable[[Item], int], on_disk: bool = True) -> None:
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY * on_disk)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        batch, filled = [], 0
        for item in items:
            batch.append(item)
            filled += size(item) + 100
            if filled >= _BATCH_SIZE:
                self._write(batch)
                batch, filled = [], 0
        self._write(batch)
        self._end = self._file.tell()

    def _write(self, batch: list[Item]) -> None:
        self._file.write(pickle.dumps(batch, pickle.HIGHEST_PROTOCOL))

    def __iter__(self) -> Iterator[Item]:
        position = 0
        while position < self._end:
            self._file.seek(position)
            batch = pickle.load(self._file)
            position = self._file.tell()
            yield from batch
