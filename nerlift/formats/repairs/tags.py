"""The many ways of spelling a token's tag, brought to one."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from nerlift.errors import NerliftError
from nerlift.formats import names
from nerlift.formats.decoding import read_text
from nerlift.formats.read_options import Reading, brief
from nerlift.text.schemes import split_tag

PLACEHOLDERS = ("_", "-", "*", "0")
OTHER = "OTHER"

_ATTRIBUTE = re.compile(r"(?:^|\|)(?:NER?|name)=([^|]+)", re.IGNORECASE)
_SUFFIXED = re.compile(r"([A-Z]{2,})[-_]([BIES])")
_SEVERAL = re.compile(r"[,|;\s](?:O$|[BIESLU]-)")
_BARE_TYPE = re.compile(r"[^\W\d_][\w./: -]*[^\W_]")


@lru_cache(maxsize=8192)
def standard_tag(cell: str) -> str | None:
    """Return the tag in `B-PER`, `PER-B` or CoNLL-U's `SpaceAfter=No|NER=B-PER`."""
    if cell == OTHER:
        return "O"
    if match := _ATTRIBUTE.search(cell):
        cell = match[1]
    if not split_tag(cell) and (match := _SUFFIXED.fullmatch(cell)):
        cell = f"{match[2]}-{match[1]}"
    return cell if split_tag(cell) and cell.isprintable() and not _SEVERAL.search(cell) else None


class TagReader:
    """Reads one file's tags. A looser spelling holds only in a file that never uses the strict one."""

    def __init__(self, reading: Reading, blank_is_outside: bool = False) -> None:
        self.reading = reading
        self.blank_is_outside = blank_is_outside
        self.known: dict[Any, str] = {}
        self._column: str | None = None
        self._names: list[str] | None = None
        self._first: dict[str, tuple[int, str]] = {}
        self._others: set[str] = set()

    def read_from(self, column: str) -> None:
        """Say which column the next labels are in, since each may have its own names for its numbers."""
        if column != self._column:
            self._column, self._names = column, None
            self.known.clear()

    def read_all(self, cells: Sequence[Any], lines: Iterable[int]) -> list[str]:
        try:
            return [*map(self.known.__getitem__, cells)]
        except KeyError:
            return [*map(self._read, cells, lines, strict=False)]

    def _read(self, cell: Any, line: int) -> str:
        if cell not in self.known:
            is_number = not isinstance(cell, str) or (cell.isdecimal() and (cell != "0" or self._given()))
            self.known[cell] = self._standard(self.name_of(cell, line) if is_number else cell.strip(), line)
        return self.known[cell]

    def finish(self) -> None:
        """Settle what only the whole file shows."""
        # A column with nothing in it is unlabelled, not free of entities.
        if list(self._first) == ["blank"]:
            raise self._refusal(*self._first["blank"])
        if not self._others:
            return
        if self._first.keys() & {"outside", "placeholder", "blank", "prefixed other"}:
            self._saw("bare", self._first["other"][1], self._first["other"][0])
        else:
            self.reading.note(f"no tag is O, so {self._first['other'][1]!r} is read as O")
            self.reading.outside_types[self.reading.part] = self._others

    def name_of(self, number: Any, line: int) -> str:
        if isinstance(number, bool) or not re.fullmatch(r"-?\d{1,9}(\.0)?", str(number)):
            raise self.reading.error(line, f"{brief(number)} is not a label. Write a name, such as PER.")
        self._names = self._given() or self._names_beside_file()
        if not self._names:
            raise self.reading.error(
                line, f"the label {number} is a number. Name them in order: --tag-names O,B-PER,I-PER"
            )
        if not 0 <= float(number) < len(self._names):
            raise self.reading.error(
                line, f"the label {number} has no name: --tag-names covers 0 to {len(self._names) - 1}."
            )
        return self._names[int(float(number))]

    def _given(self) -> list[str] | None:
        if self._names is None and (option := self.reading.options.tag_names) is not None:
            self._names = _given_names(option, self._column)
        return self._names or tag_names_in(self.reading.tag_names, self._column)

    def _names_beside_file(self) -> list[str] | None:
        file = Path(self.reading.name) / self.reading.part
        if self.reading.in_memory or not file.is_file():
            return None
        if not (path := file.with_name("dataset_info.json")).is_file():
            return None
        self.reading.note(f"tag names taken from {path}")
        return _given_names(path, self._column)

    def _standard(self, cell: str, line: int) -> str:
        if (
            unicodedata.normalize("NFKC", cell).upper() == OTHER
        ):  # A type for now. `finish` may find that it means no entity.
            self._first.setdefault("other", (line, cell))
            self._others.add(cell)
            return f"I-{cell}"
        if tag := standard_tag(cell):
            self._saw("outside" if len(tag) == 1 else "prefixed", cell, line)
            if tag[2:].upper() == OTHER:
                self._saw("prefixed other", cell, line)
            return tag
        if cell in PLACEHOLDERS:
            self._saw("placeholder", cell, line)
            self.reading.note(f"the tag {cell!r} is read as O")
            return "O"
        if re.match(r"\w+=", cell):
            return "O"
        if not cell and self.blank_is_outside:
            self._saw("blank", cell, line)
            self.reading.note("no tag is O, so empty tag cells are read as O")
            return "O"
        if cell in ("B", "I", "E", "S"):
            self._saw("bare", cell, line)
            self.reading.note("the tags have no type, so every entity is an ENTITY")
            return f"{cell}-ENTITY"
        if _BARE_TYPE.fullmatch(cell := unicodedata.normalize("NFC", cell)) and not split_tag(cell):
            self._saw("bare", cell, line)
            self.reading.note("the tags have no B- or I-, so neighbours of one type form one entity")
            return f"I-{cell}"
        raise self._refusal(line, cell)

    def _saw(self, kind: str, cell: str, line: int) -> None:
        self._first.setdefault(kind, (line, cell))
        for loose, strict in (("bare", "prefixed"), ("blank", "outside")):
            if loose in self._first and strict in self._first:
                raise self._refusal(*self._first[loose])

    def _refusal(self, line: int, cell: str) -> NerliftError:
        problem = f"{brief(cell)} is not a tag" if cell else "the tag is missing"
        return self.reading.error(line, f"{problem}. Write O, or a prefix and a type, such as B-PER.")


def _given_names(given: str | Path | Sequence[str], column: str | None) -> list[str]:
    if not isinstance(given, str | Path):
        return list(map(str, given))
    text = given if isinstance(given, str) and "," in given else read_text(given)
    if not text.lstrip().startswith(("[", "{")):
        return [name.strip() for name in re.split(r"[,\r\n]+", text.strip())]
    try:
        found = tag_names_in(json.loads(text), column)
    except ValueError, RecursionError:
        found = None
    if not found:
        raise NerliftError(f"{given} holds no list of tag names. Give them as --tag-names O,B-PER,I-PER")
    return found


def tag_names_in(value: Any, column: str | None = None) -> list[str] | None:
    """Find the names in a list, an id-to-name or name-to-id mapping, or Hugging Face's `features`."""
    if isinstance(value, list):
        if value and all(isinstance(item, str) for item in value):
            return value
        value = {str(item.get("name")): item for item in value if isinstance(item, dict)}
    if not isinstance(value, dict) or not value:
        return None
    for mapping in (value, {str(number): name for name, number in value.items() if type(number) is int}):
        ordered = [mapping.get(str(number)) for number in range(len(value))]
        if all(isinstance(name, str) for name in ordered):
            return ordered  # type: ignore[return-value]
    holders = ("tagnames", "labelnames", "labellist", "id2label", "label2id", "names", "features", "feature")
    if column in value:
        return tag_names_in(value[column])
    # A column with an unusual name never borrows the names of another.
    is_usual = column is None or names.plain(column) in (*names.TAGS, *names.SPANS)
    keys = names.matching(value, (*holders, "info", *names.TAGS * is_usual))
    return next(filter(None, (tag_names_in(value[key], column) for key in keys)), None)
