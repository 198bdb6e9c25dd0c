"""The error for everything that a user can put right."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class NerliftError(ValueError):
    """Bad input or settings. The commands print the message alone, with no traceback."""

    @classmethod
    def at(cls, path: str | PathLike[str], line: int, message: str) -> NerliftError:
        return cls(f"{path}, line {line}: {message}")


@contextmanager
def needing_extra(extra: str, job: str) -> Iterator[None]:
    """Turn a failed import into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise NerliftError(f"{job} needs {error.name}: pip install 'nerlift[{extra}]'.") from None
