"""Finding a gazetteer's entries in sentences."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from unicodedata import normalize

import numpy as np
from ahocorasick import Automaton

# A match marks a token as a whole entry, or as the first, the last or an inner token of one.
POSITIONS = 4


def match_key(text: str) -> str:
    """Drop case and spacing, so that an entry matches however it and the text were cut into tokens."""
    return "".join(normalize("NFKC", text).casefold().split())


class Gazetteer:
    """Named lists of entries, matched in time linear in the text."""

    def __init__(self, lists: Mapping[str, Iterable[str]]) -> None:
        self.lists = {
            name: [entry.replace("\n", " ") for entry in entries] for name, entries in lists.items()
        }
        self._automaton = Automaton()
        memberships: dict[str, tuple[int, ...]] = {}
        for number, entries in enumerate(self.lists.values()):
            for key in set(map(match_key, entries)) - {""}:
                memberships[key] = (*memberships.get(key, ()), number)
        for key, numbers in memberships.items():
            self._automaton.add_word(key, (len(key), numbers))
        self._automaton.make_automaton()

    def __deepcopy__(self, memo: object) -> Gazetteer:
        return self

    def merged_with(self, other: Gazetteer) -> Gazetteer:
        """Return the lists of both, with this one's first and in their order."""
        names = dict.fromkeys([*self.lists, *other.lists])
        return Gazetteer({n: dict.fromkeys(self.lists.get(n, []) + other.lists.get(n, [])) for n in names})

    def find(self, tokens: Sequence[str]) -> Iterator[tuple[int, int, tuple[int, ...]]]:
        """Yield `(start, end, list numbers)` for every run of whole tokens that is an entry."""
        keys = [match_key(token) for token in tokens]
        bounds = list(accumulate(map(len, keys), initial=0))
        starts = {bound: token for token, bound in enumerate(bounds)}
        ends = {bound: token for token, bound in reversed(list(enumerate(bounds)))}
        for last, (size, numbers) in self._automaton.iter("".join(keys)) if len(self._automaton) else ():
            if last + 1 in ends and last + 1 - size in starts:
                yield starts[last + 1 - size], ends[last + 1], numbers

    def mark(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """Return 1 for each token, list and position in an entry that some match gives, else 0."""
        marks = np.zeros((sum(map(len, sentences)), len(self.lists), POSITIONS), np.float32)
        offset = 0
        for tokens in sentences:
            for start, end, numbers in self.find(tokens):
                first, last = offset + start, offset + end - 1
                for number in numbers:
                    if first == last:
                        marks[first, number, 0] = 1
                    else:
                        marks[first, number, 1] = marks[last, number, 2] = marks[
                            first + 1 : last, number, 3
                        ] = 1
            offset += len(tokens)
        return marks.reshape(len(marks), len(self.lists) * POSITIONS)
