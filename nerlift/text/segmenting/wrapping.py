"""Whether a text's lines end where its writer meant them to, or only where the page did."""

from collections.abc import Sequence
from itertools import pairwise

import regex

_GOES_ON = regex.compile(r"[\w,] ?\r?\n *+\p{Ll}")
_STOP = regex.compile(r"\p{Sentence_Terminal}[\p{Pe}\p{Pf}\"']*+(?:\s|$)|[。！？]")
_NARROWEST, _WIDEST = 20, 200


def is_wrapped(text: str) -> bool:
    """Judge one record, in which a line break is either a space or the end of a sentence."""
    breaks = text.count("\n")
    return 4 * len(_GOES_ON.findall(text)) > breaks or (breaks > 1 and _has_full_lines(text.splitlines()))


def is_wrapped_prose(lines: Sequence[str]) -> bool:
    """Judge a file, whose lines are separate texts unless they are full, and sentences run across them."""
    following = [after for _, after in _unfinished(lines)]
    return (
        len(following) > 1
        and _has_full_lines(lines)
        and 3 * sum(not (line[0].isupper() or line[0].isdigit()) for line in map(str.lstrip, following))
        >= len(following)
        and 12 * sum(map(bool, map(_STOP.search, lines))) >= len(following)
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
