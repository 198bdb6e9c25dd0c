"""Parts of a corpus chosen by a hash of their text, so that they hold across seeds and as a file grows."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from nerlift.corpus.checking import fingerprint
from nerlift.errors import NerliftError
from nerlift.text.sentence import Sentence

DEV_SHARE = 0.15
_LARGEST_DEV_SHARE = 0.4
_HASHES = 2**64


def hold_out(sentences: Sequence[Sentence]) -> tuple[list[Sentence], list[Sentence]]:
    """Return training and dev sentences. Documents stay whole, unless there are too few to divide."""
    hashes = [fingerprint(sentence) for sentence in sentences]
    document_hashes: defaultdict[str | None, int] = defaultdict(int)
    for sentence, value in zip(sentences, hashes, strict=True):
        document_hashes[sentence.document] += value
    by_document = [
        value if sentence.document is None else document_hashes[sentence.document] % _HASHES
        for sentence, value in zip(sentences, hashes, strict=True)
    ]
    for keys in (by_document, hashes):
        if held := _held_keys(sentences, keys):
            pairs = list(zip(sentences, keys, strict=True))
            return [s for s, key in pairs if key not in held], [s for s, key in pairs if key in held]
    raise NerliftError(
        f"No dev set can be held out of these {len(sentences)} sentences, as too few of them hold entities. "
        "Label more, or give a dev file."
    )


def _held_keys(sentences: Sequence[Sentence], keys: Sequence[int]) -> set[int]:
    """Take the lowest keys, and more until they hold an entity. Training never loses a type altogether."""
    types: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for sentence, key in zip(sentences, keys, strict=True):
        types[key].update(span.label for span in sentence.spans)
    left = Counter(span.label for sentence in sentences for span in sentence.spans)
    sizes, room = Counter(keys), max(1, _LARGEST_DEV_SHARE * len(sentences))
    held, has_entity = set(), False
    for key in sorted(types):
        if has_entity and key >= DEV_SHARE * _HASHES:
            break
        if sizes[key] <= room and all(left[label] > count for label, count in types[key].items()):
            if key >= DEV_SHARE * _HASHES and not types[key]:
                continue
            held.add(key)
            left -= types[key]
            room -= sizes[key]
            has_entity = has_entity or bool(types[key])
    return held if has_entity else set()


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
