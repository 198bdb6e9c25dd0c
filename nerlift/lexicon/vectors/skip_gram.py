"""Vectors for a domain, trained from its raw text: plain skip-gram, or that of Yang, Lu & Zheng (2017)."""

import logging
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import BinaryIO

import numpy as np

from nerlift.errors import NerliftError
from nerlift.lexicon.counts import tokenised
from nerlift.lexicon.pivots import dice_confidence
from nerlift.lexicon.vectors.files import MAX_WIDTH, VectorFile, read_vector_file, write_vector_file
from nerlift.lexicon.vectors.negative_sampling import END, update

log = logging.getLogger(__name__)

_RARE = -2
_STRETCH_BYTES = 40_000
_NOISE_SIZE = 1_000_000
# word2vec's own settings: the first and last learning rates, and the share past which a word is thinned out.
_RATES = 0.025, 0.0001
_FREQUENT = 0.001


@dataclass(frozen=True)
class SkipGram:
    """Workers share one table without locks, so only a single one gives the same vectors each time."""

    dim: int = 100
    window: int = 5
    min_count: int = 3
    epochs: int = 5
    lower: bool = True
    seed: int = 0
    workers: int = 1

    def __post_init__(self) -> None:
        for name in ("dim", "window", "min_count", "epochs", "workers"):
            if not isinstance(value := getattr(self, name), int) or value < 1:
                raise NerliftError(f"The vectors' {name} is {value!r}. Give a whole number, 1 or more.")
        if self.dim > MAX_WIDTH or not 0 <= self.seed < 2**32:
            raise NerliftError(f"Give a dim of at most {MAX_WIDTH:,}, and a seed from 0 to {2**32 - 1}.")


@dataclass(frozen=True)
class Pull:
    """The source domain's vector file and word counts, and Yang et al.'s lambda."""

    vectors: Path
    counts: Mapping[str, int]
    strength: float = 10.0

    def __post_init__(self) -> None:
        if not self.strength > 0:
            raise NerliftError(f"The pull is {self.strength}. Give a number above 0.")


def train_vectors(texts: Sequence[Path], out: Path, options: SkipGram, pull: Pull | None = None) -> int:
    """Write a word2vec file, binary if its name ends in `.bin`, and return its number of words."""
    source = read_vector_file(pull.vectors) if pull else None
    with TemporaryFile() as file:
        counts = _number_words(tokenised(texts, options.lower), file)
        words = {word: count for word, count in counts.most_common() if count >= options.min_count}
        if not words:
            raise NerliftError(
                f"No word occurs {options.min_count} times in {', '.join(map(str, texts))}. Give more text."
            )
        if pull and source:
            weights = _pull_weights(words, source, pull, options.lower)
            anchors = source.table[[source.row_of.get(word, 0) for word in words]]
        else:
            weights, anchors = np.zeros(len(words)), np.zeros((1, options.dim), np.float32)
        log.info("Training on %s tokens, %s times.", f"{counts.total():,}", options.epochs)
        table = _train(file, counts, words, anchors, weights, options)
    write_vector_file(out, words, table)
    return len(words)


def _number_words(documents: Iterable[Sequence[str]], file: BinaryIO) -> Counter[str]:
    """Write the text as numbers from 1 up, in the order of the counts' keys. A 0 ends each document."""
    counts: Counter[str] = Counter()
    numbers: defaultdict[str, int] = defaultdict(count(1).__next__)
    for tokens in documents:
        words = " ".join(tokens).split()
        counts.update(words)
        file.write(array("i", [*map(numbers.__getitem__, words), 0]))
    return counts


def _pull_weights(words: Mapping[str, int], source: VectorFile, pull: Pull, lower: bool) -> np.ndarray:
    """Return `2 sigmoid(lambda Dice) - 1` for each word, as the authors' code has it, or 0 if it is new."""
    source_counts: Counter[str] = Counter()
    for word, times in pull.counts.items():
        source_counts[word.lower() if lower else word] += times
    dice = dice_confidence(zip(words, words, strict=True), source_counts, words)
    weights = np.tanh(pull.strength * dice / 2) * [word in source.row_of for word in words]
    if not weights.any():
        raise NerliftError(f"No word of the text has both a vector in {pull.vectors} and a source count.")
    log.info("%s of the %s words are pulled.", f"{np.count_nonzero(weights):,}", f"{len(words):,}")
    return weights


def _train(
    file: BinaryIO,
    counts: Counter[str],
    words: Mapping[str, int],
    anchors: np.ndarray,
    weights: np.ndarray,
    options: SkipGram,
) -> np.ndarray:
    row_of = {word: row for row, word in enumerate(words)}
    rows = np.array([END, *(row_of.get(word, _RARE) for word in counts)])
    shares = np.array([*words.values()]) / sum(words.values())
    chances = np.sqrt(_FREQUENT / shares) + _FREQUENT / shares
    # By row. The last two are what _RARE and END index.
    chances = np.r_[chances, 0, 1]
    noise = np.arange(len(words), dtype=np.int32).repeat(
        np.ceil(_NOISE_SIZE * shares**0.75 / (shares**0.75).sum()).astype(int)
    )
    shape = len(words), anchors.shape[1]
    table = (np.random.default_rng(options.seed).uniform(-1, 1, shape) / shape[1]).astype(np.float32)
    outputs, stretches, lock = np.zeros_like(table), -(-file.tell() // _STRETCH_BYTES), Lock()

    def step(number: int) -> None:
        with lock:
            file.seek(number % stretches * _STRETCH_BYTES)
            text = rows[np.frombuffer(file.read(_STRETCH_BYTES), np.intc)]
        random = np.random.default_rng([options.seed, number + 1])
        text = text[random.random(len(text)) < chances[text]]
        rate = np.interp(number, [0, options.epochs * stretches], _RATES)
        update(text, table, outputs, anchors, weights, noise, options.window, rate, random)

    with ThreadPoolExecutor(options.workers) as pool:
        for _ in pool.map(step, range(options.epochs * stretches), buffersize=2 * options.workers):
            pass
    return table
