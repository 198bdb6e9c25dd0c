"""Vectors for a domain, trained from its raw text: plain skip-gram, or that of Yang, Lu & Zheng (2017)."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from nerlift.errors import NerliftError
from nerlift.lexicon.counts import tokenised
from nerlift.lexicon.pivots import dice_confidence
from nerlift.lexicon.vectors.files import MAX_WIDTH, VectorFile, read_vector_file
from nerlift.storage import atomic

log = logging.getLogger(__name__)

_WORDS_BETWEEN_PULLS = 2000


@dataclass(frozen=True)
class SkipGram:
    """The arguments of gensim's `Word2Vec`. Only one worker gives the same vectors each time."""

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
    try:
        from gensim.models.word2vec import LineSentence, Word2Vec
    except ImportError:
        raise NerliftError("Training vectors needs gensim: pip install gensim.") from None
    source = read_vector_file(pull.vectors) if pull else None
    model = Word2Vec(
        vector_size=source.width if source else options.dim,
        window=options.window,
        min_count=options.min_count,
        epochs=options.epochs,
        seed=options.seed,
        workers=options.workers,
        sg=1,
    )
    with TemporaryDirectory() as folder, Path(folder, "tokens").open("w+b") as file:
        for tokens in tokenised(texts, options.lower):
            file.write(f"{' '.join(tokens)}\n".encode(errors="replace"))
        sentences = LineSentence(file)
        model.scan_vocab(sentences)
        if max(model.raw_vocab.values(), default=0) < options.min_count:
            raise NerliftError(
                f"No word occurs {options.min_count} times in {', '.join(map(str, texts))}. Give more text."
            )
        model.build_vocab(sentences)
        log.info("Training on %s tokens, %s times.", f"{model.corpus_total_words:,}", options.epochs)
        if pull and source:
            _train_pulled(model, sentences, source, _pull_weights(model, source, pull, options.lower))
        else:
            model.train(sentences, total_words=model.corpus_total_words, epochs=model.epochs)
    with atomic(out) as draft:
        model.wv.save_word2vec_format(str(draft), binary=out.suffix == ".bin")
    return len(model.wv)


def _pull_weights(model: Any, source: VectorFile, pull: Pull, lower: bool) -> np.ndarray:
    """Return `2 sigmoid(lambda Dice) - 1` for each word, as the authors' code has it, or 0 if it is new."""
    words = model.wv.index_to_key
    source_counts: Counter[str] = Counter()
    for word, count in pull.counts.items():
        source_counts[word.lower() if lower else word] += count
    target_counts = dict(zip(words, model.wv.expandos["count"].tolist(), strict=True))
    dice = dice_confidence(zip(words, words, strict=True), source_counts, target_counts)
    weights = np.tanh(pull.strength * dice / 2) * [word in source.row_of for word in words]
    if not weights.any():
        raise NerliftError(f"No word of the text has both a vector in {pull.vectors} and a source count.")
    log.info("%s of the %s words are pulled.", f"{np.count_nonzero(weights):,}", f"{len(words):,}")
    return weights


def _train_pulled(
    model: Any, sentences: Iterable[list[str]], source: VectorFile, weights: np.ndarray
) -> None:
    """Alternate gensim's updates with the pulls that belong to them.

    Each update of a word should also move it `rate * weight` of the way to its source vector. gensim has no
    hook for that, so after a stretch of text each word takes at once the pulls that it is expected to be due.
    """
    table, rows = model.wv.vectors, model.wv.key_to_index
    source_rows = np.array([source.row_of.get(word, 0) for word in model.wv.index_to_key])
    kept = model.wv.expandos["sample_int"] / 2**32
    highest, lowest, epochs, done = model.alpha, model.min_alpha, model.epochs, 0
    model.lifecycle_events = None
    for stretch in (stretch for _ in range(epochs) for stretch in _stretches(sentences)):
        rate = highest - (highest - lowest) * done / (epochs * model.corpus_total_words)
        size = sum(map(len, stretch))
        model.min_alpha_yet_reached = rate  # Or gensim warns, each time, that a rate has risen.
        model.train(stretch, total_words=size, epochs=1, start_alpha=rate, end_alpha=rate)
        done += size
        seen = np.array([rows[word] for sentence in stretch for word in sentence if word in rows], np.int64)
        seen, times = np.unique(seen, return_counts=True)
        updates = times * kept[seen] * (model.window + 1)
        share = 1 - (1 - rate * weights[seen]) ** updates
        table[seen] += share[:, None] * (source.table[source_rows[seen]] - table[seen])


def _stretches(sentences: Iterable[list[str]]) -> Iterator[list[list[str]]]:
    stretch, size = [], 0
    for sentence in sentences:
        stretch.append(sentence)
        size += len(sentence)
        if size >= _WORDS_BETWEEN_PULLS:
            yield stretch
            stretch, size = [], 0
    if stretch:
        yield stretch
