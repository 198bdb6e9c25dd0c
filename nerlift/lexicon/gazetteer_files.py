"""Reading gazetteers: ANNIE's `lists.def`, a folder of lists, one list, or a table."""

import re
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any
from unicodedata import normalize

from nerlift.errors import NerliftError
from nerlift.formats import limits
from nerlift.formats.decoding import read_lines
from nerlift.formats.read_options import Reading, brief
from nerlift.lexicon.gazetteer_tables import Entry, text_table_entries, workbook_entries

MAX_ENTRIES = 10_000_000

# Other dots belong to the type's name, as in `business.brand`.
_EXTENSION = re.compile(r"(?:\.(txt|lst|list|csv|tsv|xlsx))?(?:\.gz)?$", re.IGNORECASE)
_NOT_A_LIST = re.compile(
    r"[.~].*|(readme|licen[cs]e|copying)(\.txt)?|thumbs\.db|.*(~|\.(md|conf|ini|json|ya?ml|py|bak))",
    re.IGNORECASE,
)
# GATE lets each application choose the mark that comes before `key=value`.
_FEATURES = re.compile(r"[:&%;|][\w.-]+=.*|\t.*")


class _Gazetteer:
    def __init__(self, path: Path) -> None:
        self.format = "list or table"
        self.readings: list[Reading] = []
        self._entries: dict[str, dict[str, None]] = {}
        self._spellings: dict[str, str] = {}
        self.seen = 0
        if not path.exists():
            raise NerliftError(
                f"There is no gazetteer at {path}. Give a lists.def, a folder of lists or a table."
            )
        if (path / "lists.def").is_file():
            path /= "lists.def"
        if path.is_dir():
            self._read_folder(path)
        elif path.suffix.lower() == ".def":
            self._read_annie(path)
        else:
            self._read_file(path)
        if not self._entries:
            raise NerliftError(f"{path} holds no gazetteer entries. Write one entry on each line.")

    @property
    def lists(self) -> dict[str, list[str]]:
        return {label: list(entries) for label, entries in self._entries.items()}

    def _start(self, path: Path) -> Reading:
        self.readings.append(Reading(str(path)))
        return self.readings[-1]

    def _read_annie(self, index: Path) -> None:
        self.format, reading = "ANNIE", self._start(index)
        for line, text in enumerate(map(str.strip, read_lines(index)), 1):
            if not text or text.startswith("#"):
                continue
            name, major, minor, *_ = (*map(str.strip, text.split(":")), "", "")
            if minor == "blacklist":  # It lists what is not of that type.
                major += "_blacklist"
            if not major:
                raise reading.error(line, f"{brief(text)} has no type. Write it as file:major[:minor].")
            if len(name) > 255 or not (path := index.parent / name).is_file():
                raise reading.error(line, f"there is no list {brief(name)}. Add it, or delete the line.")
            entries = (
                (at, _FEATURES.sub("", entry.strip()), major) for at, entry in enumerate(read_lines(path), 1)
            )
            self._add(entries, self._start(path))

    def _read_folder(self, folder: Path) -> None:
        self.format, reading = "folder of lists", self._start(folder)
        for path in sorted(folder.iterdir()):
            if path.is_file() and not _NOT_A_LIST.fullmatch(path.name):
                self._read_file(path)
            elif not path.name.startswith("."):
                reading.note(f"{path.name} is not a list, and is left out")

    def _read_file(self, path: Path) -> None:
        reading, ending = self._start(path), _EXTENSION.search(path.name)
        assert ending
        label, extension = path.name[: ending.start()] or path.name, (ending[1] or "").lower()
        if extension == "xlsx":
            self._add(workbook_entries(path, reading, label), reading)
        else:
            self._add(text_table_entries(path, reading, label, extension in ("csv", "tsv")), reading)

    def _add(self, entries: Iterable[Entry], reading: Reading) -> None:
        before = self.seen
        for line, entry, label in _filled(entries):
            self.seen += 1
            if self.seen > MAX_ENTRIES or len(entry) > limits.TOKEN_CHARACTERS:
                raise reading.error(
                    line,
                    f"past the limit of {MAX_ENTRIES:,} entries, or of {limits.TOKEN_CHARACTERS:,} "
                    "characters in one. Shorten the gazetteer.",
                )
            if label not in self._entries:
                label = self._spellings.setdefault(normalize("NFKC", label).casefold(), label)
                self._entries.setdefault(label, {})
                if len(self._entries) > limits.TYPES:
                    raise reading.error(
                        line, f"past the limit of {limits.TYPES:,} types. Merge some of them."
                    )
            self._entries[label][normalize("NFC", entry)] = None
        if self.seen == before:
            reading.note("the list is empty")


def _filled(entries: Iterable[Entry]) -> Iterator[Entry]:
    return ((line, " ".join(words), label) for line, entry, label in entries if (words := entry.split()))


def read_gazetteer(path: str | PathLike[str]) -> dict[str, list[str]]:
    """Return each type's distinct entries, in the order of the files. ANNIE's types are its major types."""
    gazetteer = _Gazetteer(Path(path))
    for reading in gazetteer.readings:
        reading.log_notes()
    return gazetteer.lists


def describe_gazetteer(path: str | PathLike[str]) -> dict[str, Any]:
    """Return what `nerlift check --gazetteer` shows."""
    gazetteer = _Gazetteer(Path(path))
    lists = gazetteer.lists
    return {
        "file": str(path),
        "format": gazetteer.format,
        "entries": sum(map(len, lists.values())),
        "repeats": gazetteer.seen - sum(map(len, lists.values())),
        "types": {label: len(entries) for label, entries in lists.items()},
        "first_entries": {label: entries[:3] for label, entries in lists.items()},
        "notes": [{"file": reading.name, **note} for reading in gazetteer.readings for note in reading.notes],
    }
