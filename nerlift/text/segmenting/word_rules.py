"""Where a model cuts words otherwise than the general tokeniser does.

A rule names the classes of the characters around a place in a word, with `|` at the place: `0|a` is between a
digit and a small letter, and `L|-L` is before a hyphen between letters. An affix rule has the class of the
stem on one side, and the affix in brackets on the other, as in `HANGUL|(에서)`.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from nerlift.text.segmenting.tokeniser import general_tokens, token_ranges

LONGEST_AFFIX = 4
_MOST_STACKED_AFFIXES = 3
_ASCII_CLASSES = {"L": "[A-Za-z]", "A": "[A-Z]", "a": "[a-z]", "0": "[0-9]"}


@lru_cache(maxsize=1 << 14)
def class_of(character: str) -> str:
    """Return `0`, `A`, `a`, the name of a script that has no capitals, or a mark itself."""
    if character.isdigit():
        return "0"
    if not is_letter(character):
        return {"’": "'", "‐": "-", "‑": "-"}.get(character, character)
    if character.isupper() or character.islower():
        return "A" if character.isupper() else "a"
    script = unicodedata.name(character, "LETTER").split()[0]
    return "a" if script == "COMBINING" else script


def is_letter(character: str) -> bool:
    return character.isalpha() or _is_accent(character)


def _is_accent(character: str) -> bool:
    return unicodedata.category(character)[0] == "M"


def _is_mark(character: str) -> bool:
    return not (character.isdigit() or is_letter(character))


def rule_at(word: str, at: int) -> str:
    """Return the rule for the place before `word[at]`. Beside a mark, all letters are one class, `L`."""
    before, after = word[at - 1], word[at]
    if not (_is_mark(before) or _is_mark(after)):
        return f"{class_of(before)}|{class_of(after)}"
    sides = word[max(at - 1 - _is_mark(before), 0) : at], word[at : at + 1 + _is_mark(after)]
    return "|".join("".join("L" if is_letter(each) else class_of(each) for each in side) for side in sides)


def suffix_rule(word: str, at: int, end: int | None = None) -> str:
    return f"{class_of(word[0])}|({word[at:end]})"


def prefix_rule(word: str, at: int, start: int = 0) -> str:
    return f"({word[start:at]})|{class_of(word[-1])}"


def places_in(token: str) -> list[int]:
    """Return the places at which a rule may cut: not before an accent, nor in a link or an address."""
    if "://" in token or "@" in token[1:]:
        return []
    return [at for at in range(1, len(token)) if not _is_accent(token[at])]


@dataclass(frozen=True)
class WordRules:
    cuts: frozenset[str] = frozenset()
    joins: frozenset[str] = frozenset()
    affixes: frozenset[str] = frozenset()

    def tokens(self, word: str) -> tuple[str, ...]:
        """Return the tokens of a text that holds no space."""
        if word.isascii() and not self._may_apply.search(word):
            return general_tokens(word)
        ranges = token_ranges(word)
        if self.joins and len(ranges) > 1:
            ranges = self._joined(word, ranges)
        if self.cuts:
            ranges = [
                part
                for start, end in ranges
                for part in pairwise([start, *(start + at for at in self._cuts_in(word[start:end])), end])
            ]
        if self.affixes:
            ranges = [
                part
                for start, end in ranges
                for part in pairwise([start, *(start + at for at in self._affixes_in(word[start:end])), end])
            ]
        return tuple([word[start:end] for start, end in ranges])

    @cached_property
    def _may_apply(self) -> re.Pattern[str]:
        """Matches every word of ASCII that a rule applies to, so that most words can skip the rules."""
        if any(map(str.isascii, self.affixes)):
            return re.compile("")
        # A rule may be about the mark "|" itself, so each bar is tried as the place.
        patterns = [
            "".join(_ASCII_CLASSES.get(each) or re.escape(each) for each in rule[:at] + rule[at + 1 :])
            for rule in sorted(self.cuts | self.joins)
            for at in range(len(rule))
            if rule[at] == "|"
        ]
        return re.compile("|".join(patterns) or "(?!)")

    def _joined(self, word: str, ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
        joined = ranges[:1]
        for start, end in ranges[1:]:
            if joined[-1][1] == start and rule_at(word, start) in self.joins:
                joined[-1] = joined[-1][0], end
            else:
                joined.append((start, end))
        return joined

    def _cuts_in(self, token: str) -> list[int]:
        return [at for at in places_in(token) if rule_at(token, at) in self.cuts]

    def _affixes_in(self, token: str) -> list[int]:
        """Cut at every affix that fits. The network can join what is cut too finely, but not the reverse."""
        found: set[int] = set()
        starts, ends, sizes = {0}, {len(token)}, range(1, LONGEST_AFFIX + 1)
        for _ in range(_MOST_STACKED_AFFIXES):
            ends = {
                end - size
                for end in ends
                for size in sizes
                if size < end and suffix_rule(token, end - size, end) in self.affixes
            }
            starts = {
                start + size
                for start in starts
                for size in sizes
                if start + size < len(token) and prefix_rule(token, start + size, start) in self.affixes
            }
            if not (starts or ends):
                break
            found |= starts | ends
        return sorted(found.intersection(places_in(token))) if found else []
