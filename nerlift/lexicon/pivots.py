"""The pivot lexicon of Lin & Lu (2018, section 3.1.1): pairs of words that mean the same in two domains."""

import heapq
import re
from collections.abc import Iterable, Mapping
from os import PathLike

import numpy as np

from nerlift.errors import NerliftError
from nerlift.formats.decoding import read_lines
from nerlift.formats.read_options import brief
from nerlift.lexicon.vectors.tables import WordVectors

Pair = tuple[str, str]
"""A target word, then the source word that it stands for: `("tmrw", "tomorrow")`."""

_COUNTED_PAIR = re.compile(r"[0-9]+\t([^\t|]+)\|(.+)")


def read_pairs(path: str | PathLike[str]) -> list[Pair]:
    """Read lines of `word<TAB>normal form`, or of `count<TAB>word | normal form | ...`."""
    pairs: list[Pair] = []
    for line, text in enumerate(map(str.strip, read_lines(path)), 1):
        if not text:
            continue
        if counted := _COUNTED_PAIR.fullmatch(text):
            words = [counted[1], *counted[2].split("|")]
        else:
            cuts = (
                [text.split("\t")] if "\t" in text else [text.split(mark) for mark in (", ", None, ",", ";")]
            )
            words = next((cut for cut in cuts if len(cut) == 2), [])
        words = [word.strip() for word in words]
        if not words or not all(words):
            raise NerliftError.at(
                path, line, f"{brief(text)} is not a pair. Write the target word, a tab and the source word."
            )
        pairs += [(words[0], normal) for normal in words[1:]]
    if not pairs:
        raise NerliftError(
            f"{path} holds no pairs. Write a target word, a tab and a source word on each line."
        )
    return list(dict.fromkeys(pairs))


def rank_counts(vectors: WordVectors) -> dict[str, int]:
    """Stand in for counts with Zipf's law over the order of the table."""
    words = vectors.ranked_words()
    return {word: 1000 * len(words) // rank for rank, word in enumerate(words, 1)}


def frequent_pairs(
    source_counts: Mapping[str, int], target_counts: Mapping[str, int], top_k: int
) -> list[Pair]:
    """Return P1: the words that, in both domains, are at least as frequent as the k-th word."""

    def frequent(counts: Mapping[str, int]) -> set[str]:
        threshold = min(heapq.nlargest(top_k, counts.values()), default=float("inf"))
        return {word for word, count in counts.items() if count >= threshold and count > 0}

    return [(word, word) for word in sorted(frequent(source_counts) & frequent(target_counts))]


def dice_confidence(
    pairs: Iterable[Pair], source_counts: Mapping[str, int], target_counts: Mapping[str, int]
) -> np.ndarray:
    """Return the harmonic mean of each pair's two frequencies, each divided by its domain's highest."""
    counts = [(target_counts.get(word, 0), source_counts.get(normal, 0)) for word, normal in pairs]
    highest = [max(domain.values(), default=0) or 1 for domain in (target_counts, source_counts)]
    target, source = (np.reshape(counts, (-1, 2)) / highest).T
    return 2 * target * source / np.maximum(target + source, np.finfo(float).tiny)
