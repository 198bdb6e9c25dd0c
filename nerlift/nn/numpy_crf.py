"""`kernels.crf_decode` in NumPy: for an exported model, and on a CPU for transitions that types share.

Only a move out of O, S or E can change the type. The others join a type's own tags, at a cost that grows
with the number of types and not with its square.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

# Among O, S, B, E and I: the moves that may change the type go from and to these, and the others these.
FREE, BOUND = ([0, 1, 3], [0, 1, 2]), ([2, 4], [3, 4])
# Any tag is within three steps of any other, so with this floor no sum of probabilities can underflow.
_LOWEST_SCORE = -200.0


class _Step:
    """One token's step in one direction: over scores with `add` and `maximum`, or over probabilities."""

    def __init__(self, table: np.ndarray, types: int, direction: int, times: Any, plus: Any) -> None:
        table, self.times, self.plus = table if direction > 0 else table.T, times, plus
        self.is_shared, self.free, self.bound = (
            len(table) < 1 + 4 * types,
            FREE[::direction],
            BOUND[::direction],
        )
        self.parts = [slice(0, 1), *(slice(1 + place * types, 1 + (place + 1) * types) for place in range(4))]
        rows = [np.array([place]) if self.is_shared else np.r_[self.parts[place]] for place in range(5)]
        self.block = table[np.ix_(*(np.concatenate([rows[place] for place in side]) for side in self.free))]
        self.own = {(a, b): table[rows[a], rows[b]] for a in self.bound[0] for b in self.bound[1]}

    def __call__(self, values: np.ndarray) -> np.ndarray:
        out, parts, plus = np.empty_like(values), self.parts, self.plus
        sources = [values[:, parts[place]] for place in self.free[0]]
        joined = np.hstack(
            [plus.reduce(each, 1, keepdims=True) for each in sources] if self.is_shared else sources
        )
        free = joined @ self.block if plus is np.add else (joined[:, :, None] + self.block).max(1)
        start = 0
        for place in self.free[1]:
            size = 1 if self.is_shared else parts[place].stop - parts[place].start
            out[:, parts[place]], start = free[:, start : start + size], start + size
        for target in self.bound[1]:
            pair = (self.times(values[:, parts[each]], self.own[each, target]) for each in self.bound[0])
            plus(*pair, out=out[:, parts[target]])
        return out


def decode(
    emissions: np.ndarray, transitions: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count, tags = emissions.shape
    path, evidence = np.zeros(count, np.int64), np.zeros((2, count))
    if not count:
        return path, evidence
    order = (-lengths).argsort(kind="stable")
    firsts, lengths = (lengths.cumsum() - lengths)[order], lengths[order]
    # The tokens at each place of the sentences, the longest sentence first.
    steps = [firsts[:live] + step for step, live in enumerate(np.bincount(lengths)[::-1].cumsum()[-2::-1])]
    weights, types = np.exp(transitions.astype(np.float64)), tags // 4
    relative = emissions - emissions.max(1, keepdims=True)
    chances = np.exp(relative.clip(_LOWEST_SCORE), dtype=np.float64)
    best = _ahead(relative, steps, _Step(transitions, types, -1, np.add, np.maximum))
    total = _ahead(chances, steps, back := _Step(weights, types, -1, np.multiply, np.add))

    onward, after = _Step(weights, types, 1, np.multiply, np.add), _rows(transitions, types)
    alpha, chosen, so_far = _outside(len(steps[0]), chances, back), path[steps[0]], np.zeros(len(steps[0]))
    for rows, best_ahead, ahead in zip(steps, best, total, strict=True):
        live = np.arange(len(rows))
        moves = after(chosen[live])
        path[rows] = chosen = (moves + best_ahead).argmax(1)
        given_the_last = np.exp(moves) * ahead
        so_far = so_far[live] + np.log(given_the_last[live, chosen] / given_the_last.sum(1))
        alpha = onward(alpha[: len(rows)])
        marginal = alpha[live, chosen] * ahead[live, chosen] / np.einsum("ij,ij->i", alpha, ahead)
        evidence[0, rows], evidence[1, rows] = np.log(marginal) - so_far, so_far
        alpha *= chances[rows]
        alpha /= alpha.max(1, keepdims=True)
    return path, evidence


def _outside(count: int, like: np.ndarray, step: _Step) -> np.ndarray:
    """Return the values of the O that stands on each side of a sentence."""
    zero, one = (0, 1) if step.plus is np.add else (-np.inf, 0)
    values = np.full((count, like.shape[1]), zero, like.dtype)
    values[:, 0] = one
    return values


def _ahead(scores: np.ndarray, steps: list[np.ndarray], step: _Step) -> list[np.ndarray]:
    """Return, for each step's tokens and each tag, the value of all that follows, with the token's own."""
    found, following = [], _outside(len(steps[0]), scores, step)
    rescale = np.divide if step.plus is np.add else np.subtract
    for rows in reversed(steps):
        values = step(following[: len(rows)])
        step.times(values, scores[rows], out=values)
        following[: len(rows)] = rescale(values, values.max(1, keepdims=True), out=values)
        found.append(values)
    return found[::-1]


def _rows(transitions: np.ndarray, types: int) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from tags to the scores of the moves out of them."""
    places, kinds = np.r_[0, np.arange(1, 5).repeat(types)], np.r_[-1, np.tile(np.arange(types), 4)]
    index, continues = places if len(transitions) < len(places) else np.arange(len(places)), places > 2

    def after(tags: np.ndarray) -> np.ndarray:
        tags, inverse = np.unique(tags, return_inverse=True)
        is_bound = np.isin(places[tags], BOUND[0])[:, None]
        allowed = np.where(is_bound, continues & (kinds[tags, None] == kinds), ~continues)
        return np.where(allowed, transitions[index[tags]][:, index], -np.inf)[inverse]

    return after
