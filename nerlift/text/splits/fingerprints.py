"""Hashes of sentences, which tell what a model was trained on without keeping the text."""

import hashlib
import re
from collections.abc import Iterable, Set

from nerlift.text.scoring.letters import letters
from nerlift.text.sentence import Sentence

# Two models may cut a long record differently, but only at such places.
_POSSIBLE_CUT = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
# A shorter sentence, such as "Thank you.", says nothing of the text around it.
TELLING_LETTERS = 20


def _hash(text: str) -> int:
    return int.from_bytes(
        hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest(), "little"
    )


def fingerprint(sentence: Sentence) -> int:
    """Hash a sentence's text, however it was cut into tokens."""
    return _hash(letters("".join(sentence.tokens) or sentence.text))


def name_fingerprint(name: str) -> int:
    """Hash an entity's text, whatever its case and its spaces."""
    return _hash(letters(name.casefold()))


def name_fingerprints(sentences: Iterable[Sentence]) -> frozenset[int]:
    names = {each.text[start:end] for each in sentences for start, end, _ in each.character_spans}
    return frozenset(map(name_fingerprint, names))


def _of_parts(sentence: Sentence) -> list[int]:
    parts = _POSSIBLE_CUT.split(sentence.text)
    return [_hash(part) for part in map(letters, parts) if len(part) >= TELLING_LETTERS] if parts[1:] else []


def fingerprints(sentences: Iterable[Sentence]) -> frozenset[int]:
    return frozenset(
        value for each in sentences if each.tokens for value in (fingerprint(each), *_of_parts(each))
    )


def is_seen(sentence: Sentence, known: Set[int]) -> bool:
    """Tell whether a sentence, or half of its parts, is among the `fingerprints`."""
    if not known or fingerprint(sentence) in known:
        return bool(known)
    parts = _of_parts(sentence)
    return 0 < len(parts) <= 2 * sum(value in known for value in parts)


def count_seen(sentences: Iterable[Sentence], known: Set[int]) -> int:
    return sum(is_seen(sentence, known) for sentence in sentences)
