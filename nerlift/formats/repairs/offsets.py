"""How a file counts the offsets of its spans. The evidence of all its records decides."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate, combinations, compress, pairwise, product
from math import prod
from typing import NamedTuple

from msgspec.structs import replace

from nerlift.formats.read_options import Reading, brief
from nerlift.formats.repairs.draft import BadSpan, Mark
from nerlift.text.alignment import trimmed

UTF16 = "UTF-16 units"
_ACCENTS, _CRLF = "a letter and its accent as one", "CRLF as one"

# Ways to count other than in code points, each giving the number of units in every character.
_UNITS: dict[str, Callable[[str], list[int]]] = {
    UTF16: lambda text: [1 + (char > "\uffff") for char in text],
    _ACCENTS: lambda text: [len(unicodedata.normalize("NFC", a + b)) - 1 for a, b in pairwise(" " + text)],
    _CRLF: lambda text: [int(pair != ("\r", "\n")) for pair in pairwise(text + " ")],
    # Only a span's quote can show these.
    "a line end as two": lambda text: [1 + (char == "\n") for char in text],
    "UTF-8 bytes": lambda text: [len(char.encode(errors="replace")) for char in text],
    "a byte order mark": lambda text: [2] + [1] * (len(text) - 1),
}
# What a whole file may do, the simplest first.
_MIXES = [mix for size in range(4) for mix in combinations((UTF16, _CRLF, _ACCENTS), size)]
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
# A span may well stop one letter short of its word's end, so it takes most of a file's spans to show more.
_FEWEST_SPANS, _SHARE_OF_SPANS = 3, 0.6
# Thai, Lao, Japanese, Chinese and Korean put no space after a name.
_MAY_BE_A_PARTICLE = re.compile("[\u0e00-\u0eff\u3040-\ud7af]")

Units = tuple[str, ...]
Evidence = Counter[str | tuple[Units, bool]]


class Counting(NamedTuple):
    """With no `units`, offsets count code points. An `inclusive` end is the span's last character."""

    units: Units = ()
    inclusive: bool = False

    def __str__(self) -> str:
        ways = [f"count {unit}" for unit in self.units] + ["include the end"] * self.inclusive
        return " and ".join(ways) or "count code points"


def weigh(evidence: Evidence, text: str, marks: Sequence[Mark]) -> None:
    """Add how many more of these spans each way of counting gets right than the usual way does."""
    evidence["spans"] += len(marks)
    usual = _count_right(text, marks)
    differing = () if text.isascii() and "\r" not in text else _units_that_differ(text)
    if usual == len(marks) and not differing:
        return
    evidence["misfits"] += not all(_fits(mark, text) for mark in marks)
    evidence["quotes"] += any(mark.quote for mark in marks)
    right = {Counting(): usual}
    for mix, inclusive in product(_MIXES, (False, True)):
        counting = Counting(differing and tuple(unit for unit in mix if unit in differing), inclusive)
        if counting not in right:
            right[counting] = _count_right(text, [*map(_Ruler(text, counting), marks)], inclusive)
        evidence[mix, inclusive] += right[counting] - usual


def counting_of(own: Evidence, shared: Evidence) -> Counting:
    """Decide for one file. Where it shows too little, the other files of its folder decide."""
    ends = own if own["spans"] >= _FEWEST_SPANS or own["quotes"] else shared
    gain = max(ends[mix, True] for mix in _MIXES) - max(ends[mix, False] for mix in _MIXES)
    inclusive = gain >= max(_SHARE_OF_SPANS * ends["spans"], 1 if ends["quotes"] else _FEWEST_SPANS)
    return Counting(
        max(_MIXES, key=lambda mix: (own[mix, inclusive], shared[mix, inclusive], -len(mix))), inclusive
    )


def in_code_points(reading: Reading, text: str, marks: Sequence[Mark], counting: Counting) -> list[Mark]:
    """Count as the file does. Only a span's own quote can prove it an exception."""
    ruler = cache(lambda counting: _Ruler(text, counting))
    placed = []
    for mark in marks:
        used, moved = counting, ruler(counting)(mark)
        if not _fits(moved, text):
            others = [Counting(units, end) for end in (False, True) for units in (*_MIXES, *zip(_UNITS))]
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
        sizes = map(prod, zip(*(_UNITS[unit](text) for unit in counting.units), strict=True))
        self.bounds = [0, *accumulate(sizes)] if counting.units else None

    def __call__(self, mark: Mark) -> Mark:
        return replace(mark, start=self.place(mark.start), end=self.place(mark.end + self.inclusive))

    def place(self, offset: int) -> int:
        if self.bounds is None or offset < 0:
            return offset
        return bisect_right(self.bounds, offset) - (offset <= self.bounds[-1])


def utf16_places(text: str) -> Callable[[int], int]:
    """Return a function from offsets in UTF-16 units to offsets in code points."""
    return _Ruler(text, Counting((UTF16,) if _ASTRAL.search(text) else ())).place


def _units_that_differ(text: str) -> Units:
    differ = _ASTRAL.search(text), "\r\n" in text, not unicodedata.is_normalized("NFC", text)
    return tuple(compress(_MIXES[-1], differ))


def _count_right(text: str, marks: Sequence[Mark], inclusive: bool = False) -> int:
    """A span looks right if it covers its quote or, with none, whole words."""
    right = 0
    for mark in marks:
        if mark.quote or not 0 <= mark.start < mark.end <= len(text):
            right += bool(mark.quote) and _fits(mark, text)
            continue
        start, end = mark.start, mark.end
        if not text.isascii() and any(map(unicodedata.combining, text[start] + text[end : end + 1])):
            right -= 1  # Nobody can select a letter without its accent.
            continue
        if not (is_plain := text[start].isalnum() and text[end - 1].isalnum()):
            start, end = trimmed(text, start, end)
        right += (
            (is_plain or any(map(str.isalnum, text[start:end])))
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
