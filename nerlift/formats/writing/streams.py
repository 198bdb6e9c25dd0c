"""Output in UTF-8, whatever the locale."""

import io
from collections.abc import Callable
from typing import IO, Any


def byte_writer(stream: IO[Any]) -> Callable[[bytes], object]:
    """Write beneath a text stream, whose own encoding follows the locale."""
    if isinstance(stream, io.StringIO):
        return lambda content: stream.write(content.decode())
    stream.flush()
    return getattr(stream, "buffer", stream).write


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")
