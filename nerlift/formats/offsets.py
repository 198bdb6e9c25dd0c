"""Character spans as files give them, and the units in which their offsets count."""

import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex

from nerlift.formats.read_options import Reading, brief

_INSIDE_WORD = regex.compile(r"(?<=[\p{L}\p{N}\p{M}])[\p{L}\p{N}]|\p{M}")


class Mark(NamedTuple):
    """A labelled range of a text, as a file gives it. `quote` is the file's own copy of that range."""

    start: int
    end: int
    label: str
    line: int
    quote: str | None = None


def _utf16_units(text: str) -> list[int]:
    return [1 + (char > "\uffff") for char in text]


def _composed_units(text: str) -> list[int]:
    return [len(unicodedata.normalize("NFC", before + char)) - 1 for before, char in pairwise(" " + text)]


# Other ways to count, each giving the number of units in every character.
_USUAL: dict[str, Callable[[str], list[int]]] = {
    "UTF-16 units": _utf16_units,
    "a letter and its accent as one": _composed_units,
    "CRLF as one": lambda text: [int(pair != ("\r", "\n")) for pair in pairwise(text + " ")],
}
_RARE: dict[str, Callable[[str], list[int]]] = {
    "a line end as two": lambda text: [1 + (char == "\n") for char in text],
    "UTF-8 bytes": lambda text: [len(char.encode(errors="replace")) for char in text],
    "a byte order mark": lambda text: [2] + [1] * (len(text) - 1),
}


def in_code_points(reading: Reading, text: str, marks: Sequence[Mark]) -> Sequence[Mark]:
    """Count offsets another way only on evidence: the spans' quotes, or else that all become whole words."""
    if reading.options.utf16_offsets:
        marks = _recounted(marks, _utf16_units(text), exact=False)
    quoted = any(mark.quote for mark in marks)
    is_right = _fits if quoted else _is_whole_words
    doubtful = next((mark for mark in marks if not is_right(mark, text)), None)
    if doubtful is None:
        return marks
    for counting, units in (_USUAL | _RARE if quoted else _USUAL).items():
        recounted = _recounted(marks, units(text), exact=not quoted)
        if all(is_right(mark, text) for mark in recounted):
            reading.note(f"records whose offsets count {counting}, converted", doubtful.line)
            return recounted
    for mark in marks:
        if not _fits(mark, text):
            raise reading.error(mark.line, _misfit(mark, text))
    return marks


def _misfit(mark: Mark, text: str) -> str:
    if 0 <= mark.start <= mark.end <= len(text):
        problem = f"covers {brief(text[mark.start : mark.end])}, not {brief(mark.quote)}"
    else:
        problem = f"does not lie within the text's {len(text)} characters"
    hint = ", or give --utf16-offsets" if max(text, default="") > "\uffff" and not mark.quote else ""
    return f"the span {mark.start} to {mark.end} {problem}. Correct its offsets{hint}."


def _recounted(marks: Sequence[Mark], units: Sequence[int], exact: bool) -> list[Mark]:
    """An offset past the end, or if `exact` inside a character, comes out past the end."""
    bounds = [0, *accumulate(units)]

    def place(offset: int) -> int:
        index = bisect_right(bounds, offset) - 1
        return index if bounds[index] == offset or (offset < bounds[-1] and not exact) else len(bounds)

    return [mark._replace(start=place(mark.start), end=place(mark.end)) for mark in marks]


def _fits(mark: Mark, text: str) -> bool:
    if not 0 <= mark.start <= mark.end <= len(text):
        return False
    return not mark.quote or _letters(mark.quote) == _letters(text[mark.start : mark.end])


def _is_whole_words(mark: Mark, text: str) -> bool:
    covered = text[mark.start : mark.end]
    if not _fits(mark, text) or covered != covered.strip() or not any(map(str.isalnum, covered)):
        return False
    return not (_INSIDE_WORD.match(text, mark.start) or _INSIDE_WORD.match(text, mark.end))


def _letters(text: str) -> str:
    # Label Studio quotes a line break as a backslash and an n.
    return unicodedata.normalize("NFC", "".join(text.replace("\\n", " ").split())).casefold()
