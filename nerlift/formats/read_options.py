"""What every format's parser is given: the user's options, and a place to note what it changed."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from nerlift.errors import NerliftError

log = logging.getLogger(__name__)

# A row of a table: its line, and its cells.
Row = tuple[int, list[str]]

OPENED_INSIDE = "entities that lack their B- tag, kept"

_FLAG = re.compile(r"--((?:token|tag|sentence)-column|tag-names|utf16-offsets)")
_LINES_KEPT = 1000
_LINES_SHOWN = 10


@dataclass(frozen=True)
class ReadOptions:
    """Settings for the rare file that is ambiguous.

    Attributes:
        format: One of `nerlift.formats.registry.FORMATS`.
        token_column: The tokens or the text: a heading, a JSON key, or a column's number from 1.
        tag_column: The tags or the spans, named in the same way.
        sentence_column: In a table with a token on each row, the column that tells sentences apart.
        tag_names: The names of numbered tags: a list, a comma-separated string, or a file.
        utf16_offsets: Spans count UTF-16 units, as JavaScript does, and carry no text that shows it.
    """

    format: str | None = None
    encoding: str | None = None
    token_column: str | int | None = None
    tag_column: str | int | None = None
    sentence_column: str | int | None = None
    tag_names: str | Sequence[str] | None = None
    utf16_offsets: bool = False


@dataclass
class Reading:
    """One pass over one corpus.

    Attributes:
        labelled: When off, labels are ignored and no record is left out.
        tokenised: When off, raw text comes with no tokens, for a model that will cut it in its own way.
        in_memory: The corpus is a Python object, so messages speak of rows and of keyword arguments.
        format: That of the file being read.
        part: The file of a folder, or the sheet of a workbook, that is being read.
        text_key: The field that held the text of the last task.
        tag_names: Whatever the file holds that may name its numbered tags.
        b_openings: Entities with a B- that IOB1 would not write. Where they are rare, I- is no slip.
        has_token_rows: The file has a token on each row.
        token_lines: The line of each token, by its record's line, where they are not consecutive.
            None where nobody will ask once the record is read.
        corrected_parts: Those that hold spans made in a labelling tool.
        outside_types: For each part, the tags that were read as types and turned out to mean no entity.
        is_finished: Every record has been through once, so there is nothing new to note.
    """

    name: str
    options: ReadOptions = field(default_factory=ReadOptions)
    labelled: bool = True
    tokenised: bool = True
    in_memory: bool = False
    format: str = ""
    part: str = ""
    text_key: str | None = None
    tag_names: Any = None
    b_openings: int = 0
    has_token_rows: bool = False
    token_lines: dict[int, Sequence[int]] | None = field(default_factory=dict)
    corrected_parts: set[str] = field(default_factory=set)
    outside_types: dict[str, set[str]] = field(default_factory=dict)
    is_finished: bool = False
    _latest_lines: tuple[int, Sequence[int]] = (0, ())
    _counts: Counter[str] = field(default_factory=Counter)
    _lines: defaultdict[str, list[int | str]] = field(default_factory=lambda: defaultdict(list))

    def error(self, line: int, message: str) -> NerliftError:
        return self._error(f", {'row' if self.in_memory else 'line'} {line}: {message}")

    def refusal(self, predicate: str) -> NerliftError:
        """Return an error about the whole file, whose name is the subject of `predicate`."""
        return self._error(f" {predicate}")

    def _error(self, rest: str) -> NerliftError:
        if self.in_memory:
            rest = _FLAG.sub(lambda flag: flag[1].replace("-", "_") + "=", rest)
        return NerliftError(f"{self.name}, {self.part}{rest}" if self.part else self.name + rest)

    def keep_token_lines(self, lines: Sequence[int], record_line: int) -> None:
        self._latest_lines = record_line, lines
        if self.token_lines is not None:
            self.token_lines[record_line] = lines

    def line_of(self, record_line: int, token: int) -> int:
        latest, lines = self._latest_lines
        lines = lines if latest == record_line else (self.token_lines or {}).get(record_line, ())
        return lines[token] if token < len(lines) else record_line + token * self.has_token_rows

    def note(self, what: str, line: int | str | None = None) -> None:
        """Count a repair or an omission at `line`; with no line, record a choice made for the whole file."""
        if self.is_finished:
            return
        self._counts[what] += 1
        lines = self._lines[what]
        if line is not None and len(lines) < _LINES_KEPT:
            place = f"{line} of {self.part}" if self.part else line
            if place not in lines[-1:]:
                lines.append(place)

    def note_unlabelled_end(self, lines: Sequence[int]) -> None:
        what = "records at the end that seem never to have been labelled, left out"
        self._counts[what], self._lines[what] = len(lines), [*lines[:_LINES_KEPT]]

    @property
    def notes(self) -> list[dict[str, Any]]:
        return [
            {"what": what, "count": count, "lines": self._lines[what]}
            for what, count in self._counts.items()
            if what != OPENED_INSIDE or count < 10 * self.b_openings
        ]

    def log_notes(self) -> None:
        for note in self.notes:
            log.warning("%s: %s", self.name, describe_note(note))


def describe_note(note: dict[str, Any]) -> str:
    if not note["lines"]:
        return str(note["what"])
    return f"{note['what']}: {note['count']:,} ({describe_lines(note['lines'])})"


def describe_lines(lines: Sequence[int | str]) -> str:
    shown = ", ".join(map(str, lines[:_LINES_SHOWN])) + (", ..." if len(lines) > _LINES_SHOWN else "")
    return f"line {shown}" if len(lines) == 1 else f"lines {shown}"


def brief(value: object) -> str:
    """Quote a user's value in a message, on one short line."""
    quoted = repr(value)
    return quoted if len(quoted) <= 60 else quoted[:57] + "..."
