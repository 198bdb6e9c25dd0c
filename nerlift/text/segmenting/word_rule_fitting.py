"""Learning word rules: from where labels end in raw text, and from how a column file's tokens were cut."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

from nerlift.text.segmenting.tokeniser import Tokeniser, token_ranges
from nerlift.text.segmenting.word_rules import (
    LONGEST_AFFIX,
    WordRules,
    class_of,
    is_letter,
    places_in,
    prefix_rule,
    rule_at,
    suffix_rule,
)
from nerlift.text.sentence import Sentence

# A rule that adds a share of tokens must bring this much of that share of the entities within reach.
_PRICE = 0.1
# A syllable says more than a letter, so cutting a script of syllables costs less.
_PRICES = {"HANGUL|HANGUL": 0.03}
_FEWEST_LABELS, _SMALLEST_SHARE = 2, 0.001
# An affix is stored with the model. One that follows this many stems gives no name away.
_FEWEST_STEMS = 3
_FEWEST_CUTS, _FEWEST_JOINED_WORDS = 3, 5
_INNER_MARK = re.compile(r"[L0](\|[^L0'|]|[^L0'|]\|)[L0]")
# Scripts whose column files often give particles as tokens, and whether those follow their stem.
_PARTICLE_FOLLOWS = {"HANGUL": True, "HEBREW": False, "ARABIC": False}


class _Edge(NamedTuple):
    """A label starts or ends before `token[at]`."""

    token: str
    at: int
    is_end: bool


def fit_word_rules(records: Sequence[Sentence], start: WordRules) -> WordRules:
    """Return `start`, changed wherever the records give a reason."""
    columns = [record for record in records if not record.is_raw]
    rules = _as_the_columns_are_cut(columns, start)
    labelled = [(r.text, [span[:2] for span in r.character_spans]) for r in records if r.is_raw]
    labelled += _with_particles_attached(columns)
    entities = sum(len(record.spans) for record in records)
    for learn in (_between_classes, _at_affixes, _between_letters):
        tokens: Counter[str] = Counter()
        edges: list[_Edge] = []
        tokeniser = Tokeniser(rules.tokens)
        for text, spans in labelled:
            found, offsets = tokeniser.cut(text)
            tokens.update(found)
            for at, is_end in (edge for span in spans for edge in ((span[0], False), (span[1], True))):
                index = bisect_left(offsets, (at,)) - 1
                if index >= 0 and at < offsets[index][1]:
                    edges.append(_Edge(found[index], at - offsets[index][0], is_end))
        if not edges:
            break
        rules = learn(rules, edges, _Worth(tokens, entities))
    return rules


class _Worth(NamedTuple):
    """Weighs the entities that a rule brings within reach against the tokens that it cuts."""

    tokens: Counter[str]
    entities: int

    def rules(self, edges: Counter[str], rules_in: Callable[[str], Iterable[str]]) -> set[str]:
        wanted = {
            rule for rule, n in edges.items() if n >= max(_FEWEST_LABELS, _SMALLEST_SHARE * self.entities)
        }
        cuts: Counter[str] = Counter()
        for token, count in self.tokens.items() if wanted else ():
            for rule in rules_in(token):
                cuts[rule] += count
        total = self.tokens.total()
        return {r for r in wanted if edges[r] / self.entities >= _PRICES.get(r, _PRICE) * cuts[r] / total}


def _class_rules_in(token: str) -> Iterator[str]:
    return (rule_at(token, at) for at in places_in(token))


def _affix_rules_in(token: str) -> Iterator[str]:
    for size in range(1, min(LONGEST_AFFIX + 1, len(token))):
        yield suffix_rule(token, len(token) - size)
        yield prefix_rule(token, size)


def _is_between_like_letters(edge: _Edge) -> bool:
    before, after = edge.token[edge.at - 1], edge.token[edge.at]
    classes = class_of(before), class_of(after)
    return is_letter(before) and is_letter(after) and (classes[0] == classes[1] or classes == ("A", "a"))


def _between_classes(rules: WordRules, edges: Sequence[_Edge], worth: _Worth) -> WordRules:
    return _cut_at(rules, [edge for edge in edges if not _is_between_like_letters(edge)], worth)


def _between_letters(rules: WordRules, edges: Sequence[_Edge], worth: _Worth) -> WordRules:
    """Where affixes are too many to list, every letter becomes a token."""
    return _cut_at(rules, [*filter(_is_between_like_letters, edges)], worth)


def _cut_at(rules: WordRules, edges: Sequence[_Edge], worth: _Worth) -> WordRules:
    cuts = worth.rules(Counter(rule_at(token, at) for token, at, _ in edges), _class_rules_in)
    # A mark is cut off on both sides, so that `Oslo-based` leaves a known word. `14-day` goes with it.
    for rule in [*filter(_INNER_MARK.fullmatch, cuts)]:
        before, mark, after = tuple(rule.replace("|", ""))
        for left, right in {(before, after), *([("L", "L"), ("0", "L")] if after == "L" else [])}:
            cuts |= {f"{left}|{mark}{right}", f"{left}{mark}|{right}"}
    return replace(rules, cuts=rules.cuts | cuts, joins=rules.joins - cuts)


def _at_affixes(rules: WordRules, edges: Sequence[_Edge], worth: _Worth) -> WordRules:
    words: defaultdict[str, list[str]] = defaultdict(list)
    for token, at, is_end in filter(_is_between_like_letters, edges):
        if (len(token) - at if is_end else at) <= LONGEST_AFFIX:
            words[(suffix_rule if is_end else prefix_rule)(token, at)].append(token)
    common = Counter({rule: len(found) for rule, found in words.items() if len({*found}) >= _FEWEST_STEMS})
    return replace(rules, affixes=rules.affixes | worth.rules(common, _affix_rules_in))


def _as_the_columns_are_cut(records: Sequence[Sentence], start: WordRules) -> WordRules:
    """Follow the file where it nearly always cuts, or keeps whole, what the general tokeniser does not."""
    tokens = Counter(chain.from_iterable(record.tokens for record in records))
    # Each is counted by its rule, and by whether the general tokeniser cuts there.
    whole: Counter[tuple[str, bool]] = Counter()
    whole_words: Counter[tuple[str, bool]] = Counter()
    for token, count in tokens.items():
        if not token.isalpha():
            for _, place in _places(token):
                whole[place] += count
                whole_words[place] += 1
    apart = _apart(records)
    cuts = {
        rule
        for (rule, is_cut), count in apart.items()
        if not is_cut and count >= max(_FEWEST_CUTS, 3 * whole[rule, False])
    }
    joins = {
        rule
        for (rule, is_cut), count in whole_words.items()
        if is_cut
        and _INNER_MARK.fullmatch(rule)
        and count >= max(_FEWEST_JOINED_WORDS, 9 * apart[rule, True])
    }
    if sum(count for token, count in tokens.items() if len(token) == 1) > 0.98 * tokens.total():
        pairs = {first + second for record in records for first, second in pairwise(record.tokens)}
        cuts |= {rule_at(pair, 1) for pair in pairs if len(pair) == 2 and pair.isalnum()}
    kept_cuts = {rule for rule in start.cuts if whole[rule, False] <= max(apart[rule, False], _FEWEST_CUTS)}
    kept_joins = {rule for rule in start.joins if apart[rule, True] <= whole[rule, True]}
    # Joining one side of a mark alone would give tokens that the file never has.
    joins = {rule for rule in joins if sum(r.replace("|", "") == rule.replace("|", "") for r in joins) == 2}
    return replace(
        start, cuts=frozenset(kept_cuts - joins | cuts), joins=frozenset(kept_joins | joins) - cuts
    )


def _places(word: str) -> Iterator[tuple[int, tuple[str, bool]]]:
    """Yield each place in a word with its rule, and whether the general tokeniser cuts there."""
    for start, end in token_ranges(word):
        if start:
            yield start, (rule_at(word, start), True)
        for at in places_in(token := word[start:end]):
            yield start + at, (rule_at(token, at), False)


def _apart(records: Sequence[Sentence]) -> Counter[tuple[str, bool]]:
    """Count the places between tokens at which the text may have had no space."""
    around: Counter[tuple[str, str, str]] = Counter()
    apart: Counter[tuple[str, bool]] = Counter()
    for record in records:
        padded = "", *record.tokens, ""
        around.update(
            each for each in zip(padded, record.tokens, padded[2:], strict=False) if not each[1].isalnum()
        )
        for at in {edge + 1 for start, end, _ in record.spans for edge in (start, end)}:
            if padded[at - 1].isdigit() and padded[at].islower() and len(padded[at]) <= 3:
                apart["0|a", False] += 1
    for (before, token, after), count in around.items():
        before, after = before * (not token[:1].isalnum()), after * (not token[-1:].isalnum())
        places = {
            place
            for left, right in {(before, after), (before, ""), ("", after)} - {("", "")}
            for at, place in _places(left + token + right)
            if at in (len(left), len(left + token))
        }
        apart.update(dict.fromkeys(places, count))
    return apart


def _with_particles_attached(records: Sequence[Sentence]) -> list[tuple[str, list[tuple[int, int]]]]:
    """Return texts and spans as they were written, where a file gives particles as tokens of their own."""
    records = [record for record in records if not record.text.isascii()]
    sizes = Counter(
        (class_of(token[0]), len(token) == 1) for record in records for token in record.tokens if token
    )
    # In a file of whole words, far fewer than a fifth are one letter long.
    scripts = {script for script in _PARTICLE_FOLLOWS if 4 * sizes[script, True] > sizes[script, False]}
    return [_attached(record, scripts) for record in records] if scripts else []


def _attached(record: Sentence, scripts: Iterable[str]) -> tuple[str, list[tuple[int, int]]]:
    tokens = record.tokens
    glued = set()
    for script in scripts:
        follows = _PARTICLE_FOLLOWS[script]
        for start, end, _ in record.spans:
            neighbour = "".join(tokens[end : end + 1] if follows else tokens[max(start - 1, 0) : start])
            if 0 < len(neighbour) <= (LONGEST_AFFIX if follows else 1) and class_of(neighbour[0]) == script:
                glued.add(end if follows else start)
    text, starts = "", []
    for index, token in enumerate(tokens):
        text += "" if index in glued else " "
        starts.append(len(text))
        text += token
    return text, [(starts[start], starts[end - 1] + len(tokens[end - 1])) for start, end, _ in record.spans]
