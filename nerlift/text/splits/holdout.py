"""Parts of a corpus chosen by a hash of their text, so that they hold across seeds and as a file grows."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from nerlift.errors import NerliftError
from nerlift.text.sentence import Sentence
from nerlift.text.splits.fingerprints import fingerprint
from nerlift.text.splits.near_copies import near_copies
from nerlift.text.splits.unnamed_documents import with_documents

log = logging.getLogger(__name__)

DEV_SHARE = 0.15
# Multiples of that share: what dev is kept within where the groups allow it, and what it must be within.
_USUAL, _ALLOWED = (0.8, 1.2), (0.5, 1.7)
# Of the text that a source model has not seen, most is left to learn from.
_SHARE_OF_UNSEEN = 0.35
_LARGEST_GROUP = 0.35
# The likeness that makes a near copy. The stricter serve text from templates, which is all somewhat alike.
_LIKENESSES = (0.5, 0.8, 0.95)
_HASHES = 2**64

_UNITS: list[Callable[[Sentence], Hashable]] = [
    lambda sentence: sentence.document,
    lambda sentence: sentence.origin and sentence.origin.record,
    lambda sentence: None,
]

Group = list[int]


def hold_out(sentences: Sequence[Sentence]) -> tuple[list[Sentence], list[Sentence]]:
    """Return training and dev sentences."""
    sentences = with_documents(sentences)
    return divided(sentences, folds_of(sentences)[0])


def hold_out_of_sample(sentences: Sequence[Sentence], most: int) -> tuple[list[Sentence], list[Sentence]]:
    """`hold_out` for much text: dev comes from a sample of up to `most`, and training keeps no copy of it."""
    dev = hold_out(sentences[:: 1 + len(sentences) // most])[1]
    held = {*map(fingerprint, dev)}
    return [each for each in sentences if fingerprint(each) not in held], dev


def divided(sentences: Sequence[Sentence], fold: Iterable[int]) -> tuple[list[Sentence], list[Sentence]]:
    """Return the sentences outside the fold, and those in it."""
    held = {*fold}
    return [s for n, s in enumerate(sentences) if n not in held], [sentences[n] for n in sorted(held)]


def folds_of(sentences: Sequence[Sentence], count: int = 1, seen: Sequence[bool] = ()) -> list[list[int]]:
    """Return the numbers of the dev sentences, then those of up to `count - 1` equal parts of the rest.

    Near copies stay together. So do a document's sentences, unless there are too few documents to divide.

    Args:
        seen: Whether a source model was trained on each. No fold has such a sentence, or a near copy of it.
    """
    hashes, seen = [*map(fingerprint, sentences)], seen or [False] * len(sentences)
    tried: list[list[Group]] = []
    for unit_of in _UNITS:
        by_unit: defaultdict[Hashable, Group] = defaultdict(list)
        for number, sentence in enumerate(sentences):
            by_unit[unit_of(sentence) or hashes[number]].append(number)
        if (units := [*by_unit.values()]) not in tried:
            tried.append(units)
    for units in tried:
        # A sentence that is known in a document that is not, such as a heading, is only never scored.
        groups = [
            [number for unit in group for number in unit if not seen[number]]
            for group in _with_near_copies(sentences, units)
            if all(2 * sum(seen[number] for number in unit) < len(unit) for unit in group)
        ]
        # The low bits choose a group's hash, so that it is as likely to be low as a single sentence's.
        keyed = sorted((min((hashes[n] for n in group), key=lambda h: h % 2**32), group) for group in groups)
        if dev := _dev_part(sentences, keyed, is_last_try=units is tried[-1]):
            if units is not tried[0]:
                log.warning("Too few documents to hold out whole ones, so new documents may score lower.")
            rest = [group for group in groups if group[0] not in dev]
            return [sorted(dev), *equal_parts(rest, count - 1, _LARGEST_GROUP * len(sentences))]
    raise NerliftError(
        f"No dev set can be held out of these {len(sentences)} sentences, as too few of them hold entities. "
        "Label more, or give a dev file."
    )


def _with_near_copies(sentences: Sequence[Sentence], units: Sequence[Group]) -> list[list[Group]]:
    texts = ["\n".join(dict.fromkeys(sentences[number].text for number in unit)) for unit in units]
    links = [*near_copies(texts, _LIKENESSES[0])]
    room = max([_LARGEST_GROUP * len(sentences), *map(len, units)])
    for least in _LIKENESSES:
        linked = _components(len(units), (link[:2] for link in links if link[2] >= least))
        groups = [[units[number] for number in component] for component in linked]
        if all(sum(map(len, group)) <= room for group in groups):
            return groups
    return [[unit] for unit in units]


def _components(count: int, links: Iterable[tuple[int, int]]) -> Iterator[list[int]]:
    members = [[number] for number in range(count)]
    for first, second in links:
        smaller, larger = sorted((members[first], members[second]), key=len)
        if smaller is not larger:
            larger += smaller
            for number in smaller:
                members[number] = larger
    return (group for number, group in enumerate(members) if group[0] == number)


def _dev_part(
    sentences: Sequence[Sentence], keyed: Sequence[tuple[int, Group]], is_last_try: bool
) -> set[int]:
    """Take the groups with the lowest hashes. Dev gets an entity, and training never loses a type."""
    wanted = min(DEV_SHARE * len(sentences), _SHARE_OF_UNSEEN * sum(len(group) for _, group in keyed))
    left = Counter(span.label for sentence in sentences for span in sentence.spans)
    held: set[int] = set()
    has_entity = False
    for low, high in (_USUAL, _ALLOWED):
        for key, group in keyed:
            if (
                has_entity
                and len(held) >= low * wanted
                and (key >= DEV_SHARE * _HASHES or low == _ALLOWED[0])
            ):
                break
            types = Counter(span.label for number in group for span in sentences[number].spans)
            is_needed = bool(types) and not has_entity
            fits = len(held) + len(group) <= high * wanted or (
                is_needed and is_last_try and low == _ALLOWED[0]
            )
            if fits and group[0] not in held and all(left[label] > count for label, count in types.items()):
                held.update(group)
                left.subtract(types)
                has_entity = has_entity or is_needed
    return held if has_entity and (is_last_try or len(held) >= _ALLOWED[0] * wanted) else set()


def equal_parts(groups: Sequence[Group], count: int, largest: float) -> list[list[int]]:
    parts: list[list[int]] = [[] for _ in range(count)]
    for group in sorted(groups, key=len, reverse=True) if parts else ():
        if len(group) <= largest:
            min(parts, key=len).extend(group)
    return [sorted(part) for part in parts if part]


def take_fraction(sentences: Sequence[Sentence], fraction: float) -> list[Sentence]:
    """Return that share of the sentences, in order. A smaller share is part of every larger one."""
    if not 0 < fraction <= 1:
        raise NerliftError(
            f"The fraction of the training data is {fraction}. Give a number above 0, up to 1."
        )
    if fraction == 1:
        return list(sentences)
    # The low bits, since the high ones chose the dev set.
    order = sorted(range(len(sentences)), key=lambda number: fingerprint(sentences[number]) % 2**32)
    return [sentences[number] for number in sorted(order[: max(1, round(fraction * len(sentences)))])]
