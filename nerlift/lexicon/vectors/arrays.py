"""Safetensors files as memory maps. The library's NumPy reader copies each array and lacks bfloat16."""

import hashlib
import json
import mmap
import os
from pathlib import Path

import numpy as np
from xxhash import xxh3_128

_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "U64": "<u8", "I32": "<i4", "U8": "u1"}


class ArrayFile:
    """A mapped file or, given `content`, a copy that nothing done to the file can change."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self.path, self._stat = path.absolute(), None
        self.content: bytes | mmap.mmap = content or b""
        if content is None:
            with path.open("rb") as file:
                self._stat = os.fstat(file.fileno())
                self.content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._start = 8 + int.from_bytes(self.content[:8], "little")
        if self._start > min(len(self.content), 100_000_000):
            raise ValueError("it is not a safetensors file")
        self.entries = json.loads(self.content[8 : self._start])

    def __getitem__(self, name: str) -> np.ndarray:
        entry = self.entries[name]
        start, end = (self._start + offset for offset in entry["data_offsets"])
        array = np.frombuffer(memoryview(self.content)[start:end], _TYPES[entry["dtype"]])
        if entry["dtype"] == "BF16":
            array = (array.astype(np.uint32) << 16).view(np.float32)
        return array.reshape(entry["shape"])

    def digest(self) -> str:
        if not self.is_in_place():
            return xxh3_128(self.content).hexdigest()
        with self.path.open("rb") as file:  # Through the map, all of it would count as this process's memory.
            return hashlib.file_digest(file, xxh3_128).hexdigest()

    def is_in_place(self) -> bool:
        """Tell whether `path` still names the file that was mapped."""
        return (
            self._stat is not None and self.path.exists() and os.path.samestat(self.path.stat(), self._stat)
        )

    def __reduce__(self) -> tuple[type, tuple[Path, bytes]]:
        return ArrayFile, (self.path, bytes(self.content))
