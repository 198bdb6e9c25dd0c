"""Text from PDFs, web pages and chat, as the plain words that a network was trained on."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter

import regex

from nerlift.text.segmenting.tokeniser import SUPERSCRIPTS
from nerlift.text.sentence import Offsets, Sentence

EMPHASIS, FOOTNOTES, HYPHENATION = "emphasis", "footnotes", "hyphenation"

# Joiners stay, since Persian and emoji are spelled with them.
_PLAINER = str.maketrans("‘’“”‐", "''\"\"-", "\u00ad\u200b\u2060\ufeff")
_MAY_HAVE_MARKUP = re.compile(f"[*_\\[†‡\n{SUPERSCRIPTS}]")
# Each pattern's groups are the marks. The lookbehinds come second, so that a search can skip ahead.
_MARKUP = {
    EMPHASIS: regex.compile(
        r"([*_](?<![\p{LC}\d*_@#].)[*_]{0,3}+)[^\s*_](?:[^*]{0,200}?[^\s*_])?([*_]{1,4}+)(?![\p{LC}\d])"
    ),
    FOOTNOTES: regex.compile(
        # After one or two letters or digits, as in km² and 10³, a raised number is a power.
        rf"([{SUPERSCRIPTS}](?<=(?:\p{{L}}{{3}}|\p{{Lu}}\p{{Ll}}|\d{{4}}|\p{{P}}).)(?:,?[{SUPERSCRIPTS}])*+"
        r"|[†‡](?<=\S.)|\[(?<=[\p{L}\p{P}].)\^?\d{1,3}\])"
    ),
    HYPHENATION: regex.compile(r"([-‐\u00ad](?<=\p{L}.) ?\r?\n[ \t]{0,20}+)(?=\p{L})"),
}
_FEWEST_LABELS = 2


@lru_cache(maxsize=1 << 14)
def _normal_form(token: str) -> str:
    return unicodedata.normalize("NFKC", token).translate(_PLAINER).strip() or token


def normal_forms(tokens: Iterable[str]) -> list[str]:
    """Replace full-width letters, ligatures, curly quotes and the like, and drop soft hyphens."""
    return [token if token.isascii() else _normal_form(token) for token in tokens]


def find_markup(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, the end and the kind of each mark."""
    for kind, pattern in _MARKUP.items() if _MAY_HAVE_MARKUP.search(text) else ():
        for match in pattern.finditer(text):
            for group in range(1, pattern.groups + 1):
                yield match.start(group), match.end(group), kind


def without_markup(
    text: str, tokens: Sequence[str], offsets: Offsets, kept: Container[str]
) -> tuple[Sequence[str], Offsets]:
    """Leave out the tokens that are marks, and join the halves of each word that a line's end parts."""
    marks = sorted(mark for mark in find_markup(text) if mark[2] not in kept)
    if not marks:
        return tokens, offsets
    hidden: set[int] = set()
    joiners: dict[int, str] = {}
    for start, end, kind in marks:
        first, last = bisect_left(offsets, (start,)), bisect_right(offsets, end, key=itemgetter(1))
        if kind == HYPHENATION:
            if not (first and last < len(offsets) and offsets[first - 1][1] == start):
                continue
            is_compound = text[start] != "\u00ad" and text[end].isupper() and not text[start - 1].isupper()
            joiners[last] = "-" * is_compound
        hidden.update(range(first, last))
    words: list[str] = []
    places: list[tuple[int, int]] = []
    for index, (token, place) in enumerate(zip(tokens, offsets, strict=True)):
        if index in joiners and words:
            words[-1], places[-1] = words[-1] + joiners[index] + token, (places[-1][0], place[1])
        elif index not in hidden:
            words.append(token)
            places.append(place)
    return words, places


def labelled_markup(records: Iterable[Sentence]) -> frozenset[str]:
    """Return the kinds of mark at which labels start or end, and which a network must therefore read."""
    found = dict.fromkeys(_MARKUP, 0)
    at_edges = dict(found)
    for record in (record for record in records if record.is_raw):
        spans = record.character_spans
        starts, ends = {span.start for span in spans}, {span.end for span in spans}
        for start, end, kind in find_markup(record.text):
            found[kind] += 1
            if kind == HYPHENATION:
                at_edges[kind] += start in ends or end in starts
            else:
                at_edges[kind] += any(at in starts or at + 1 in ends for at in range(start, end))
    # Joining hyphenated words is worth a few lost entities, which hiding a mark is not.
    needed = {kind: max(_FEWEST_LABELS, 0.2 * count * (kind == HYPHENATION)) for kind, count in found.items()}
    return frozenset(kind for kind, count in at_edges.items() if count >= needed[kind])
