"""Marking a list's terms in text, by rules of case that the list and the text themselves suggest."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import regex

from nerlift.lexicon.gazetteer import Gazetteer, match_key
from nerlift.text.alignment import covering_tokens, cut_to_fit, split_at
from nerlift.text.sentence import Sentence, Span

Terms = Mapping[str, Sequence[str]]

_JOINER = regex.compile(r"(?<=\w)[-‐–/](?=\w)")
_LETTERS = regex.compile(r"\p{Cased}+")
_IN_BRACKETS = regex.compile(r" ?\( ?(\w[\w -]{0,12}?) ?\)")
_LONGEST_ACRONYM = 5


class _Match(NamedTuple):
    span: Span
    text: str
    entries: Sequence[str]
    is_first_word: bool


def term_of(sentence: Sentence, span: Span) -> str:
    """Return what all the spellings of a span of tokens have in common."""
    return match_key("".join(sentence.tokens[span.start : span.end]))


def mark_terms(terms: Terms, sentences: Sequence[Sentence]) -> list[Sentence]:
    """Return the sentences with the longest matches as their spans. A term of two types marks nothing."""
    finder = _Finder(terms)
    matches = [[*finder.find(sentence)] for sentence in sentences]
    caseless = _caseless_types(match for found in matches for match in found)
    marked = []
    for sentence, found in zip(sentences, matches, strict=True):
        has_case = not (sentence.text.islower() or sentence.text.isupper())
        spans = _longest(
            match.span for match in found if _fits(match, has_case, match.span.label in caseless)
        )
        sentence = cut_to_fit(replace(sentence, spans=(), overlapped=()), spans)
        marked.append(replace(sentence, spans=covering_tokens(sentence.offsets, spans)))
    return marked


def with_abbreviations(terms: Terms, marked: Iterable[Sentence]) -> Terms:
    """Add the short forms that follow a match in brackets and have its letters (Schwartz & Hearst, 2003)."""
    added = defaultdict(list)
    for sentence in marked:
        for start, end, label in sentence.character_spans:
            if (found := _IN_BRACKETS.match(sentence.text, end)) and not (short := found[1]).islower():
                letters, long = [*filter(str.isalpha, short.lower())], sentence.text[start:end].lower()
                rest = iter(long)
                if len(letters) > 1 and letters[0] == long[0] and all(letter in rest for letter in letters):
                    added[label].append(short)
    return {label: [*dict.fromkeys([*entries, *added[label]])] for label, entries in terms.items()}


class _Finder:
    def __init__(self, terms: Terms) -> None:
        self.gazetteer, self.labels = Gazetteer(terms), [*terms]
        self.entries = defaultdict(list)
        for entries in terms.values():
            for entry in entries:
                self.entries[match_key(entry)].append(entry)

    def find(self, sentence: Sentence) -> Iterator[_Match]:
        text, offsets = sentence.text, sentence.offsets
        if sentence.is_raw and (edges := [e for joiner in _JOINER.finditer(text) for e in joiner.span()]):
            offsets = split_at(text, offsets, edges)
        for first, last, numbers in self.gazetteer.find([text[start:end] for start, end in offsets]):
            start, end = offsets[first][0], offsets[last - 1][1]
            # The gazetteer ignores spaces, and so finds `ASA` in `as a`.
            words = len(_LETTERS.findall(text[start:end]))
            entries = self.entries[match_key(text[start:end])]
            if entries := [entry for entry in entries if len(_LETTERS.findall(entry)) == words]:
                label = self.labels[numbers[0]] if len(numbers) == 1 else ""
                yield _Match(Span(start, end, label), text[start:end], entries, first == 0)


def _caseless_types(matches: Iterable[_Match]) -> set[str]:
    """Return the types whose terms the text mostly writes in small letters, however the list does."""
    is_small: defaultdict[tuple[str, str], list[bool]] = defaultdict(list)
    for match in matches:
        if not match.is_first_word and len(match.text) > _LONGEST_ACRONYM:
            is_small[match.span.label, match.entries[0]].append(match.text.islower())
    votes: Counter[str] = Counter()
    for (label, _), cases in is_small.items():
        votes[label] += 1 if all(cases) else -1
    return {label for label, vote in votes.items() if vote > 0}


def _fits(match: _Match, has_case: bool, is_caseless: bool) -> bool:
    letters = _LETTERS.findall(match.text)
    if any(_LETTERS.findall(entry) == letters for entry in match.entries):
        # A list of names in small letters is not about the common words that are spelled alike.
        return is_caseless or not (has_case and match.text.islower() and len(match.text) <= _LONGEST_ACRONYM)
    if len(match.text) <= _LONGEST_ACRONYM and all(entry.isupper() for entry in match.entries):
        return not has_case and is_caseless and len(match.text) > 2
    return is_caseless or len(letters) > 1 or not match.text.islower()


def _longest(spans: Iterable[Span]) -> list[Span]:
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start - span.end, span.start)):
        if not any(each.overlaps(span.start, span.end) for each in kept):
            kept.append(span)
    return sorted(span for span in kept if span.label)
