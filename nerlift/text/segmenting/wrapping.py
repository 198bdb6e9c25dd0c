"""Whether a text's lines end where its writer meant them to, or only where the page did."""

from collections.abc import Sequence
from itertools import pairwise

import regex

_GOES_ON = regex.compile(r"[\w,] ?\r?\n *+\p{Ll}")
_STOP = regex.compile(r"\p{Sentence_Terminal}[\p{Pe}\p{Pf}\"']*+(?:\s|$)|[。！？]")
_NARROWEST, _WIDEST = 20, 200
_MANY_LINES = 10


def is_wrapped(text: str) -> bool:
    """Judge one record, in which a line break is either a space or the end of a sentence."""
    breaks = text.count("\n")
    return 4 * len(_GOES_ON.findall(text)) > breaks or (breaks > 1 and _has_full_lines(text.splitlines()))


def is_wrapped_prose(lines: Sequence[str]) -> bool:
    """Judge a file, whose lines are separate texts unless they are full, and sentences run across them."""
    unfinished = _unfinished(lines)
    going_on = sum(
        not (first.isupper() or first.isdigit()) for first in (a.lstrip()[0] for _, a in unfinished)
    )
    stops = sum(map(bool, map(_STOP.search, lines)))
    if len(unfinished) < 2 or 3 * going_on < len(unfinished) or 12 * stops < len(unfinished):
        return False
    if len(unfinished) >= _MANY_LINES:
        return _has_full_lines(lines)
    # A few lines may be alike in length by chance, so they must be wrapped exactly, and end as prose does.
    width, last = max(len(line.rstrip()) for line in lines), next(filter(str.strip, reversed(lines)))
    are_full = all(len(line) + 1 + len(after.split()[0]) > width for line, after in unfinished)
    return (
        are_full
        and _NARROWEST <= width <= _WIDEST
        and 2 * going_on >= len(unfinished)
        and ends_sentence(last)
    )


def ends_sentence(line: str) -> bool:
    return any(
        match.end() == len(line.rstrip()) for match in _STOP.finditer(line.rstrip(), max(len(line) - 12, 0))
    )


def _unfinished(lines: Sequence[str]) -> list[tuple[str, str]]:
    """Return each line that stops inside a sentence, with the next."""
    return [
        (line.rstrip(), after)
        for line, after in pairwise(lines)
        if line.strip() and after.strip() and not ends_sentence(line)
    ]


def _has_full_lines(lines: Sequence[str]) -> bool:
    """A line is full if the next word would hardly have fitted on it, as in a proportional font."""
    unfinished = _unfinished(lines)
    widths = sorted(len(line) for line, _ in unfinished)
    if not widths or not _NARROWEST <= (width := widths[-1 - len(widths) // 20]) <= _WIDEST:
        return False
    full = sum(len(line) + 1 + len(after.split()[0]) > 0.85 * width for line, after in unfinished)
    inner = sum(bool(line.strip() and after.strip()) for line, after in pairwise(lines))
    return full >= max(0.8 * len(unfinished), 0.5 * inner)
