"""The word adaptation layer of Lin & Lu (2018): Z maps target vectors to source vectors."""

import heapq
import logging
from collections.abc import Iterable, Mapping

import numpy as np

from nerlift.errors import NerliftError
from nerlift.lexicon.pivots import Pair, dice_confidence, frequent_pairs, rank_counts
from nerlift.lexicon.vectors.tables import WordVectors

log = logging.getLogger(__name__)

_PIVOTS_PER_DIMENSION = 2
_RIDGE = 1e-2
_HELD_OUT = 500


def fit_projection(
    source: WordVectors,
    target: WordVectors,
    source_counts: Mapping[str, int],
    target_counts: Mapping[str, int],
    pairs: Iterable[Pair] = (),
    top_k: int = 5000,
    confidence: bool = True,
    orthogonal: bool = False,
) -> np.ndarray:
    """Return Z, float32 `[target.dim, source.dim]`, such that `target.lookup(words) @ Z` fits the source.

    Args:
        source_counts, target_counts: Word frequencies. If one is empty, its table's rank order stands in.
        pairs: P2, as (target word, source word).
        confidence: Weigh each pivot by its Dice confidence, not equally.
        orthogonal: Allow only a Z that keeps lengths and angles, as far as the two widths let it.
    """
    source_counts, target_counts = source_counts or rank_counts(source), target_counts or rank_counts(target)
    frequent = frequent_pairs(source_counts, target_counts, top_k)
    pivots = list(dict.fromkeys([*frequent, *((word, normal) for word, normal in pairs)]))
    inputs = target.lookup([word for word, _ in pivots])
    outputs = source.lookup([normal for _, normal in pivots])
    weights = dice_confidence(pivots, source_counts, target_counts) if confidence else np.ones(len(pivots))
    known = inputs.any(axis=1) & outputs.any(axis=1)
    usable = known & (weights > 0)
    log.info(
        f"Word adapter: {usable[: len(frequent)].sum():,} pivots from frequent words and "
        f"{usable[len(frequent) :].sum():,} from word pairs. Left out: {(~known).sum():,} with no vector, "
        f"{(known & ~usable).sum():,} with a word that was never counted."
    )
    if not usable.any():
        raise NerliftError(
            f"{target.name} and {source.name} share no pivot word, so one cannot be mapped to the other. "
            "Give word pairs or more text, or use the source model's vectors."
        )
    if not orthogonal and usable.sum() < _PIVOTS_PER_DIMENSION * target.dim:
        log.warning(
            f"{usable.sum():,} pivots are few for {target.dim} dimensions, so the word adapter is damped. "
            "More text, or word pairs, would improve it."
        )
    pivots = [pivots[index] for index in np.flatnonzero(usable)]
    inputs, outputs, weights = inputs[usable], outputs[usable], weights[usable]
    projection = solve_projection(inputs, outputs, weights, orthogonal)
    if log.isEnabledFor(logging.INFO):
        _log_retrieval(pivots, inputs, outputs, weights, orthogonal)
        others = filter(str.isalpha, target_counts.keys() - {word for word, _ in pivots})
        _log_neighbours(source, target, projection, source_counts, {w: target_counts[w] for w in others})
    return projection


def solve_projection(
    inputs: np.ndarray, outputs: np.ndarray, weights: np.ndarray, orthogonal: bool
) -> np.ndarray:
    """Return the Z that minimises the sum of `weights[i] * |inputs[i] @ Z - outputs[i]|^2`.

    With about as many pivots as dimensions, the exact answer fits their noise and sends other words far
    away, so a ridge is added there. An orthogonal Z maximises the weighted agreement, which is the same
    problem unless Z narrows the vectors.
    """
    weighted = inputs.T * weights.astype(np.float64)
    cross = weighted @ outputs
    if orthogonal:
        left, _, right = np.linalg.svd(cross, full_matrices=False)
        return (left @ right).astype(np.float32)
    gram = weighted @ inputs
    if len(inputs) < _PIVOTS_PER_DIMENSION * len(gram):
        gram += _RIDGE * gram.diagonal().mean() * np.eye(len(gram))
    # Directions weaker than this hold only the rounding of the float16 tables.
    return np.linalg.lstsq(gram, cross, rcond=1e-6)[0].astype(np.float32)


def _log_retrieval(
    pivots: list[Pair], inputs: np.ndarray, outputs: np.ndarray, weights: np.ndarray, orthogonal: bool
) -> None:
    held_out = np.random.default_rng(0).permutation(len(pivots))[: min(len(pivots) // 10, _HELD_OUT)]
    if not len(held_out):
        return
    rest = np.delete(np.arange(len(pivots)), held_out)
    projection = solve_projection(inputs[rest], outputs[rest], weights[rest], orthogonal)
    candidates, answers = np.unique(outputs, axis=0, return_inverse=True)
    similarity = _cosines(inputs[held_out] @ projection, candidates)
    own = similarity[np.arange(len(held_out)), answers.ravel()[held_out]]
    ranks = (similarity >= own[:, None]).sum(axis=1)
    log.info(
        f"Of {len(held_out):,} held-out pivots, {(ranks == 1).mean():.0%} land nearest to their own source "
        f"word among {len(candidates):,}, and {(ranks <= 5).mean():.0%} within the nearest five."
    )


def _log_neighbours(
    source: WordVectors,
    target: WordVectors,
    projection: np.ndarray,
    source_counts: Mapping[str, int],
    other_counts: Mapping[str, int],
) -> None:
    """Show where the most frequent target words that are not pivots land."""
    words = [word for word in _most_frequent(other_counts, 200) if target.lookup([word]).any()]
    candidates = _most_frequent(source_counts, 20_000)
    similarity = _cosines(target.lookup(words[:5]) @ projection, source.lookup(candidates))
    for word, row in zip(words, similarity, strict=False):
        log.info(f"  {word!r} lands near {', '.join(repr(candidates[i]) for i in (-row).argsort()[:3])}")


def _most_frequent(counts: Mapping[str, int], size: int) -> list[str]:
    return heapq.nsmallest(size, counts, key=lambda word: (-counts[word], word))


def _cosines(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    left, right = (rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12) for rows in (left, right))
    return left @ right.T
