"""Finding texts that are nearly copies of one another, in time that is linear in their size."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, repeat

from nerlift.text.segmenting.normalising import normal_forms
from nerlift.text.segmenting.tokeniser import cut

_CANDIDATES = 3
_FEWEST_SHARED_PAIRS = 3
_IS_WORD = re.compile(r"\w").match


def near_copies(texts: Sequence[str], least: float) -> Iterator[tuple[int, int, float]]:
    """Yield two texts' numbers and their likeness, where that is at least `least`.

    Likeness is the share of the shorter text's pairs of adjacent words that the longer has too. Each text is
    compared with the few earlier ones that last used most of its pairs, which links all copies in a chain.
    """
    last_user: dict[int, int] = {}
    earlier: list[tuple[int, ...]] = []
    for number, text in enumerate(texts):
        words = filter(_IS_WORD, normal_forms(cut(text.casefold())[0]))
        pairs = dict.fromkeys(map(hash, pairwise(["", *words, ""])), number)
        users = Counter(map(last_user.get, pairs, repeat(-1)))
        del users[-1]
        for other, _ in users.most_common(_CANDIDATES):
            # A long text is not walked again for each short one that shares a phrase with it.
            known = earlier[other]
            shared = users[other] if len(known) > 20 * len(pairs) else len(pairs.keys() & known)
            likeness = shared / min(len(pairs), len(known))
            if shared >= _FEWEST_SHARED_PAIRS and likeness >= least:
                yield other, number, likeness
        last_user.update(pairs)
        earlier.append((*pairs,))
