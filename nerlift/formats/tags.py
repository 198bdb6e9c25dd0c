"""The many ways of spelling a token's tag, brought to one."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from nerlift.errors import NerliftError
from nerlift.formats import names
from nerlift.formats.decoding import read_text
from nerlift.formats.read_options import Reading, brief
from nerlift.text.schemes import split_tag

PLACEHOLDERS = ("_", "-", "*", "0")

_ATTRIBUTE = re.compile(r"(?:^|\|)(?:NER?|name)=([^|]+)", re.IGNORECASE)
_SUFFIXED = re.compile(r"([A-Z]{2,})[-_]([BIES])")
_SEVERAL = re.compile(r"[,|;\s](?:O$|[BIESLU]-)")
_BARE_TYPE = re.compile(r"[^\W\d_][\w./: -]*[^\W_]")


@lru_cache(maxsize=8192)
def standard_tag(cell: str) -> str | None:
    """Return the tag in `B-PER`, `PER-B` or CoNLL-U's `SpaceAfter=No|NER=B-PER`."""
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
        given = reading.options.tag_names
        self.names = None if given is None else _given_names(given)
        self._known: dict[str, str] = {}
        self._first: dict[str, tuple[int, str]] = {}

    def read(self, cell: Any, line: int) -> str:
        if isinstance(cell, str) and cell in self._known:
            return self._known[cell]
        if not isinstance(cell, str) or (cell.isdecimal() and (cell != "0" or self.names)):
            return self._standard(self.name_of(cell, line), line)
        tag = self._known[cell] = self._standard(cell.strip(), line)
        return tag

    def finish(self) -> None:
        """A column with nothing in it is unlabelled, not free of entities."""
        if list(self._first) == ["blank"]:
            raise self._refusal(*self._first["blank"])

    def name_of(self, number: Any, line: int) -> str:
        if isinstance(number, bool) or not re.fullmatch(r"-?\d{1,9}(\.0)?", str(number)):
            raise self.reading.error(line, f"{brief(number)} is not a label. Write a name, such as PER.")
        self.names = self.names or self._names_beside_file()
        if not self.names:
            raise self.reading.error(
                line, f"the label {number} is a number. Name them in order: --tag-names O,B-PER,I-PER"
            )
        if not 0 <= float(number) < len(self.names):
            raise self.reading.error(
                line, f"the label {number} has no name: --tag-names covers 0 to {len(self.names) - 1}."
            )
        return self.names[int(float(number))]

    def _names_beside_file(self) -> list[str] | None:
        path = Path(self.reading.name).parent / "dataset_info.json"
        if not Path(self.reading.name).is_file() or not path.is_file():
            return None
        self.reading.note(f"tag names taken from {path}")
        return _given_names(str(path))

    def _standard(self, cell: str, line: int) -> str:
        if tag := standard_tag(cell):
            self._saw("outside" if len(tag) == 1 else "prefixed", cell, line)
            return tag
        if cell in PLACEHOLDERS:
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
        if _BARE_TYPE.fullmatch(cell) and not split_tag(cell):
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


def _given_names(given: str | Sequence[str]) -> list[str]:
    if not isinstance(given, str):
        return list(map(str, given))
    text = given if "," in given else read_text(given)
    if not text.lstrip().startswith(("[", "{")):
        return [name.strip() for name in re.split(r"[,\r\n]+", text.strip())]
    try:
        found = tag_names_in(json.loads(text))
    except (ValueError, RecursionError):
        found = None
    if not found:
        raise NerliftError(f"{given} holds no list of tag names. Give them as --tag-names O,B-PER,I-PER")
    return found


def tag_names_in(value: Any) -> list[str] | None:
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
    keys = names.matching(value, (*holders, *names.TAGS))
    return next(filter(None, (tag_names_in(value[key]) for key in keys)), None)
