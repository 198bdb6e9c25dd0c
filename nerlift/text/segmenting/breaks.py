"""Where a long text may be cut, and what a model has learnt about such breaks."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from nerlift.text.segmenting.wrapping import is_wrapped
from nerlift.text.sentence import Offsets, Sentence

MAX_WHOLE_TOKENS = 64
"""A record of up to this many tokens, such as a tweet, is never cut."""

PARAGRAPH, LINE, TAB = "paragraph", "line", "tab"
LAYOUT = re.compile(r"[\n\r\v\f\x85\u2028\u2029\t]|   ")

_LINE_BREAK = regex.compile(r"\R")
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}+")
_CLOSER = regex.compile(r"[\p{Pe}\p{Pf}\"']+")

_FEWEST_CROSSINGS, _SHARE_OF_ENTITIES, _SHARE_OF_BREAKS = 2, 0.002, 0.01
_FEWEST_TO_LEARN_FROM = 10


@dataclass(frozen=True)
class BreakRules:
    """The kinds of break that entities run across, and the kinds of space that the network reads."""

    crossed: frozenset[str] = frozenset()
    shown: frozenset[str] = frozenset()


UNFITTED = BreakRules()


def layout_of(gap: str) -> str | None:
    """Return `LINE` or `TAB` for the spaces between two tokens. Three spaces make a tab."""
    if _LINE_BREAK.search(gap):
        return LINE
    return TAB if LAYOUT.search(gap) else None


def find_breaks(tokens: Sequence[str], text: str, offsets: Offsets) -> Iterator[tuple[int, str]]:
    """Yield each token that starts a paragraph, a sentence or a line that is not wrapped, and which."""
    wrapped = "\n" in text and is_wrapped(text.strip())
    stop = None
    for index in range(1, len(tokens)):
        before, token = tokens[index - 1], tokens[index]
        gap = text[offsets[index - 1][1] : offsets[index][0]]
        if stop is None and not before.isalnum() and _SENTENCE_END.fullmatch(before):
            stop = index - 1
        lines = 0 if gap == " " else len(_LINE_BREAK.findall(gap))
        if not lines and (
            stop is None or _SENTENCE_END.fullmatch(token) or (not gap and _CLOSER.fullmatch(token))
        ):
            continue
        if lines > 1:
            yield index, PARAGRAPH
        elif (
            stop is not None
            and (gap or not text[offsets[index - 1][1] - 1].isascii())
            and not (token[:1].islower() or token[:1].isdigit())
        ):
            yield index, _kind_of_stop(tokens, stop)
        elif lines and not wrapped:
            yield index, LINE
        stop = None


def _kind_of_stop(tokens: Sequence[str], stop: int) -> str:
    """After a short word or a number, a full stop often ends an abbreviation or an ordinal."""
    word = tokens[stop - 1] if stop else ""
    shape = "number" if word.isdigit() else "short word" if word.isalpha() and len(word) <= 3 else "word"
    return f"{'stop' if tokens[stop] not in '!?' else tokens[stop]} after a {shape}"


def fit_break_rules(records: Sequence[Sentence], start: BreakRules = UNFITTED) -> BreakRules:
    """Of `start`, only the spaces that the network reads carry over, and only if the records have none."""
    breaks = [dict(find_breaks(record.tokens, record.text, record.offsets)) for record in records]
    crossed = _crossed(records, breaks)
    return BreakRules(crossed, _shown(records, breaks, crossed, start.shown))


def _crossed(records: Sequence[Sentence], breaks: Sequence[Mapping[int, str]]) -> frozenset[str]:
    found: Counter[str] = Counter()
    crossings: Counter[str] = Counter()
    for record, kinds in zip(records, breaks, strict=True):
        if kinds:
            inside = {token for first, end, _ in record.spans for token in range(first + 1, end)}
            found.update(kinds.values())
            crossings.update(kind for index, kind in kinds.items() if index in inside)
        if record.tokens and _SENTENCE_END.fullmatch(record.tokens[-1]):
            found[_kind_of_stop(record.tokens, len(record) - 1)] += 1
    needed = max(_FEWEST_CROSSINGS, _SHARE_OF_ENTITIES * sum(len(record.spans) for record in records))
    return frozenset(
        kind for kind, count in crossings.items() if count >= max(needed, _SHARE_OF_BREAKS * found[kind])
    )


def _shown(
    records: Sequence[Sentence],
    breaks: Sequence[Mapping[int, str]],
    crossed: frozenset[str],
    before: frozenset[str],
) -> frozenset[str]:
    spaces: Counter[str | None] = Counter()
    at_edges: Counter[str | None] = Counter()
    wraps, uncut = 0, {LINE, *crossed}
    for record, kinds in zip(records, breaks, strict=True):
        if not LAYOUT.search(record.text):
            continue
        edges, wrapped = {edge for span in record.spans for edge in span[:2]}, is_wrapped(record.text.strip())
        for index, ((_, end), (start, _)) in enumerate(pairwise(record.offsets), 1):
            # The network never meets the spaces at which a record is cut.
            if len(record) <= MAX_WHOLE_TOKENS or kinds.get(index, LINE) in uncut:
                kind = layout_of(record.text[end:start])
                spaces[kind] += 1
                at_edges[kind] += index in edges
                wraps += wrapped and kind == LINE
    shown = {kind for kind in (LINE, TAB) if spaces[kind] >= _FEWEST_TO_LEARN_FROM}
    # In wrapped prose, a line break falls at an entity's edge hardly more often than a space does.
    if 2 * wraps > spaces[LINE] and at_edges[LINE] * spaces[None] < 2 * at_edges[None] * spaces[LINE]:
        shown.discard(LINE)
    return frozenset(shown | {kind for kind in before if not spaces[kind]})
