"""How a file counts the offsets of its spans. The evidence of all its records decides."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import accumulate, pairwise, product
from operator import mul
from typing import NamedTuple

from msgspec.structs import replace

from nerlift.formats.read_options import Reading, brief
from nerlift.formats.repairs.draft import BadSpan, Mark
from nerlift.text.alignment import trimmed

UTF16 = "UTF-16 units"
_ACCENTS, _CRLF = "a letter and its accent as one", "CRLF as one"
_BROWSER = f"{UTF16}, and {_CRLF}"

# Ways to count other than in code points, each giving the number of units in every character.
_UNITS: dict[str, Callable[[str], list[int]]] = {
    UTF16: lambda text: [1 + (char > "\uffff") for char in text],
    _ACCENTS: lambda text: [len(unicodedata.normalize("NFC", a + b)) - 1 for a, b in pairwise(" " + text)],
    _CRLF: lambda text: [int(pair != ("\r", "\n")) for pair in pairwise(text + " ")],
    _BROWSER: lambda text: [*map(mul, _UNITS[UTF16](text), _UNITS[_CRLF](text))],
    # Only a span's quote can show these.
    "a line end as two": lambda text: [1 + (char == "\n") for char in text],
    "UTF-8 bytes": lambda text: [len(char.encode(errors="replace")) for char in text],
    "a byte order mark": lambda text: [2] + [1] * (len(text) - 1),
}
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
# A span may well stop one letter short of its word's end, so it takes most of a file's spans to show more.
_FEWEST_SPANS, _SHARE_OF_SPANS = 3, 0.6
# Thai, Lao, Japanese, Chinese and Korean put no space after a name.
_MAY_BE_A_PARTICLE = re.compile("[\u0e00-\u0eff\u3040-\ud7af]")

Evidence = Counter[str | tuple[str | None, bool]]


class Counting(NamedTuple):
    """`unit` is None for code points. An `inclusive` end is the span's last character."""

    unit: str | None = None
    inclusive: bool = False

    def __str__(self) -> str:
        unit = [f"count {self.unit}"] if self.unit else []
        return " and ".join(unit + ["include the end"] * self.inclusive) or "count code points"


def weigh(evidence: Evidence, text: str, marks: Sequence[Mark]) -> None:
    """Add how many more of these spans each way of counting gets right than the usual way does."""
    evidence["spans"] += len(marks)
    right = _count_right(text, marks)
    units = () if text.isascii() and "\r" not in text else [*_units_that_differ(text)]
    if right == len(marks) and not units:
        return
    evidence["misfits"] += not all(_fits(mark, text) for mark in marks)
    evidence["quotes"] += any(mark.quote for mark in marks)
    inclusive = _count_right(text, [*map(_Ruler(text, Counting(None, True)), marks)], inclusive=True)
    evidence[None, True] += inclusive - right
    for unit, is_inclusive in product(units, (False, True)):
        moved = [*map(_Ruler(text, Counting(unit, is_inclusive)), marks)]
        usual = inclusive if is_inclusive else right
        evidence[unit, is_inclusive] += _count_right(text, moved, is_inclusive) - usual


def counting_of(own: Evidence, shared: Evidence) -> Counting:
    """Decide for one file. Where it shows too little, the other files of its folder decide."""

    def best_unit(evidence: Evidence, inclusive: bool) -> str | None:
        unit = max(_UNITS, key=lambda unit: evidence[unit, inclusive])
        return unit if evidence[unit, inclusive] > 0 else None

    ends = own if own["spans"] >= _FEWEST_SPANS or own["quotes"] else shared
    gains = [ends[unit, False] for unit in _UNITS], [ends[unit, True] for unit in _UNITS]
    gain = ends[None, True] + max(gains[1]) - max(gains[0])
    inclusive = gain >= max(_SHARE_OF_SPANS * ends["spans"], 1 if ends["quotes"] else _FEWEST_SPANS)
    units = own if any(own[unit, inclusive] for unit in _UNITS) else shared
    return Counting(best_unit(units, inclusive), inclusive)


def in_code_points(reading: Reading, text: str, marks: Sequence[Mark], counting: Counting) -> list[Mark]:
    """Count as the file does. Only a span's own quote can prove it an exception."""
    ruler = cache(lambda counting: _Ruler(text, counting))
    placed = []
    for mark in marks:
        used, moved = counting, ruler(counting)(mark)
        if not _fits(moved, text):
            others = [Counting(unit, end) for end in (False, True) for unit in (None, *_UNITS)]
            found = (other for other in others if mark.quote and _fits(ruler(other)(mark), text))
            if (other := next(found, None)) is None:
                raise BadSpan(_misfit(mark, moved, text), mark.line)
            used, moved = other, ruler(other)(mark)
        if moved != mark and not reading.options.utf16_offsets:
            reading.note(f"spans whose offsets {used}, converted", mark.line)
        placed.append(moved)
    return placed


class _Ruler:
    """Moves a text's marks to code points. An offset past the end stays past the end."""

    def __init__(self, text: str, counting: Counting) -> None:
        self.inclusive = counting.inclusive
        self.bounds = [0, *accumulate(_UNITS[counting.unit](text))] if counting.unit else None

    def __call__(self, mark: Mark) -> Mark:
        return replace(mark, start=self.place(mark.start), end=self.place(mark.end + self.inclusive))

    def place(self, offset: int) -> int:
        if self.bounds is None or offset < 0:
            return offset
        return bisect_right(self.bounds, offset) - (offset <= self.bounds[-1])


def utf16_places(text: str) -> Callable[[int], int]:
    """Return a function from offsets in UTF-16 units to offsets in code points."""
    return _Ruler(text, Counting(UTF16 if _ASTRAL.search(text) else None)).place


def _units_that_differ(text: str) -> Iterator[str]:
    astral, crlf = _ASTRAL.search(text), "\r\n" in text
    differ: dict[str, object] = {UTF16: astral, _CRLF: crlf, _BROWSER: astral or crlf}
    differ[_ACCENTS] = not unicodedata.is_normalized("NFC", text)
    return (unit for unit, differs in differ.items() if differs)


def _count_right(text: str, marks: Sequence[Mark], inclusive: bool = False) -> int:
    """A span looks right if it covers its quote or, with none, whole words."""
    right = 0
    for mark in marks:
        if mark.quote or not 0 <= mark.start < mark.end <= len(text):
            right += bool(mark.quote) and _fits(mark, text)
            continue
        start, end = trimmed(text, mark.start, mark.end)
        right += (
            any(map(str.isalnum, text[start:end]))
            and not (_is_inside_word(text, start) or _is_inside_word(text, end))
            and not (inclusive and _MAY_BE_A_PARTICLE.match(text, end - 1))
        )
    return right


def _is_inside_word(text: str, at: int) -> bool:
    if not 0 < at < len(text) or text[at] == " " or text[at - 1] == " ":
        return False
    before, after = unicodedata.category(text[at - 1])[0], unicodedata.category(text[at])[0]
    return after == "M" or (before in "LNM" and after in "LN" and text[at - 1] != "\ufe0f")


def _fits(mark: Mark, text: str) -> bool:
    if not 0 <= mark.start <= mark.end <= len(text):
        return False
    return not mark.quote or quotes(mark.quote, text[mark.start : mark.end])


def quotes(quote: str, covered: str) -> bool:
    return quote == covered or _letters(quote) == _letters(covered)


def _letters(text: str) -> str:
    # Label Studio quotes a line break as a backslash and an n.
    return unicodedata.normalize("NFC", "".join(text.replace("\\n", " ").split())).casefold()


def _misfit(given: Mark, mark: Mark, text: str) -> str:
    if 0 <= mark.start <= mark.end <= len(text):
        problem = f"covers {brief(text[mark.start : mark.end])}, not {brief(mark.quote)}"
    else:
        problem = f"does not lie within the text's {len(text)} characters"
    hint = ", or give --utf16-offsets" if _ASTRAL.search(text) and not mark.quote else ""
    return f"the span {given.start} to {given.end} {problem}. Correct its offsets{hint}."
