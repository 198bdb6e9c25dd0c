"""The states of frozen layers, computed once for each sentence."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor
from xxhash import xxh3_128, xxh3_128_hexdigest

from nerlift.nn.text import Text
from nerlift.storage import atomic, cache_folder

MOST_BYTES = 2 << 30
MOST_BYTES_ON_DISK = 10 << 30
_FINGERPRINT = re.compile("[0-9a-f]{32}")


def _keys(text: Text) -> list[str]:
    columns = text.columns or [{}] * len(text.tokens)
    return [
        xxh3_128_hexdigest(ascii([[*tokens], *map(list, others.values())]).encode())
        for tokens, others in zip(text.tokens, columns, strict=True)
    ]


class StateCache:
    """Keeps the states of the sentences that it was told to expect again, up to `MOST_BYTES`.

    They are those after the base's lowest `depth` layers or, at 0, those of the whole base.
    """

    def __init__(self, depth: int = 0) -> None:
        self.depth = depth
        self._expected: set[str] = set()
        self._states: dict[str, Tensor] = {}
        self._room = MOST_BYTES

    def expect(self, text: Text) -> None:
        self._expected.update(_keys(text))

    def recall(self, text: Text, encode: Callable[[Text], Sequence[Tensor]]) -> Tensor:
        """Return all the sentences' rows. `encode` gives each new sentence's."""
        keys = _keys(text)
        found = {number: rows for number, key in enumerate(keys) if (rows := self._find(key)) is not None}
        if missing := [number for number in range(len(keys)) if number not in found]:
            for number, rows in zip(missing, encode(text.select(missing)), strict=True):
                found[number] = rows
                self._keep(keys[number], rows)
        return torch.cat([found[number] for number in range(len(keys))])

    def _find(self, key: str) -> Tensor | None:
        return self._states.get(key)

    def _keep(self, key: str, rows: Tensor) -> None:
        if key in self._expected and self._room > 0:
            self._states[key] = rows.clone()
            self._room -= rows.nbytes


class DiskStateCache(StateCache):
    """Also keeps them in the user's cache, a file to a sentence, for other runs with the same layers.

    A file that is damaged, or that cannot be written, only costs the time to compute its states again.
    """

    def __init__(self, fingerprint: str, depth: int, width: int, device: torch.device) -> None:
        super().__init__(depth)
        self._folder, self._width, self._device = cache_folder() / "states" / fingerprint, width, device
        self._disk_room = 0
        with suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            os.utime(self._folder)
            self._disk_room = _make_room(self._folder)

    def _find(self, key: str) -> Tensor | None:
        if (rows := super()._find(key)) is not None:
            return rows
        try:
            content = (self._folder / key).read_bytes()
        except OSError:
            return None
        if len(content) <= 16 or xxh3_128(content[16:]).digest() != content[:16]:
            return None
        rows = torch.frombuffer(bytearray(content[16:]), dtype=torch.float32).view(-1, self._width)
        super()._keep(key, rows := rows.to(self._device))
        return rows

    def _keep(self, key: str, rows: Tensor) -> None:
        super()._keep(key, rows)
        if key in self._expected and self._disk_room > 0:
            self._disk_room -= rows.nbytes
            content = rows.float().cpu().numpy().tobytes()
            with suppress(OSError), atomic(self._folder / key, durable=False) as draft:
                draft.write_bytes(xxh3_128(content).digest() + content)


def _make_room(own: Path) -> int:
    """Delete other layers' states, least recently used first, down to half the limit. Return what is free."""
    folders = sorted(
        (f for f in own.parent.iterdir() if _FINGERPRINT.fullmatch(f.name)),
        key=lambda folder: folder.stat().st_mtime,
    )
    sizes = {folder: sum(file.stat().st_size for file in os.scandir(folder)) for folder in folders}
    for folder in folders:
        if folder != own and sum(sizes.values()) > MOST_BYTES_ON_DISK // 2:
            shutil.rmtree(folder, ignore_errors=True)
            del sizes[folder]
    return min(MOST_BYTES_ON_DISK - sum(sizes.values()), shutil.disk_usage(own).free // 4)


def fingerprint(description: object, weights: Iterable[Tensor]) -> str:
    digest = xxh3_128(ascii(description).encode())
    for weight in weights:
        digest.update(weight.detach().float().cpu().contiguous().numpy().data)
    return digest.hexdigest()
