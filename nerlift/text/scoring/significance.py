"""Whether two taggers' F1 on one test set differ by more than the choice of its records explains."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nerlift.text.scoring.letters import by_gold_record
from nerlift.text.sentence import Sentence, Span

TRIALS = 10_000
_CELLS_AT_ONCE = 1 << 21


class Difference(NamedTuple):
    """B's F1 less A's, its two-sided p-value, and the ends of its 95% interval."""

    difference: float
    p_value: float
    low: float
    high: float


def record_counts(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> np.ndarray:
    """Return (correct, predicted + gold) for each gold record. The files may cut one text differently."""
    return span_counts(*by_gold_record([record for record in gold if record.tokens], predicted))


def span_counts(gold: Sequence[Sequence[Span]], predicted: Sequence[Sequence[Span]]) -> np.ndarray:
    """Return (correct, predicted + gold) for records that correspond one to one."""
    pairs = zip(gold, predicted, strict=True)
    return np.array([(len({*wanted} & {*found}), len(wanted) + len(found)) for wanted, found in pairs], float)


def f1(totals: np.ndarray) -> np.ndarray:
    return 2 * totals[..., 0] / np.maximum(totals[..., 1], np.finfo(float).tiny)


def compare_counts(a: np.ndarray, b: np.ndarray, trials: int = TRIALS, seed: int = 0) -> Difference:
    """Run the paired approximate randomization test (Yeh 2000) and a paired bootstrap on `record_counts`.

    Records with equal counts are interchangeable, so a trial draws only how many of each kind it takes.
    """
    random = np.random.default_rng(seed)
    kinds, sizes = np.unique(np.hstack([a, b]), axis=0, return_counts=True)
    kinds_a, kinds_b, total_a, total_b = kinds[:, :2], kinds[:, 2:], a.sum(axis=0), b.sum(axis=0)
    observed = float(f1(total_b) - f1(total_a))

    def swapped(size: int) -> np.ndarray:
        moved = random.binomial(sizes, 0.5, (size, len(sizes))) @ (kinds_b - kinds_a)
        return f1(total_b - moved) - f1(total_a + moved)

    def resampled(size: int) -> np.ndarray:
        taken = random.multinomial(len(a), sizes / len(a), size)
        return f1(taken @ kinds_b) - f1(taken @ kinds_a)

    def in_blocks(draw: Callable[[int], np.ndarray]) -> Iterator[np.ndarray]:
        block = max(1, _CELLS_AT_ONCE // len(sizes))
        return (draw(min(block, trials - start)) for start in range(0, trials, block))

    as_extreme = sum(int((abs(block) >= abs(observed) - 1e-12).sum()) for block in in_blocks(swapped))
    low, high = np.quantile(np.concatenate([*in_blocks(resampled)]), [0.025, 0.975])
    return Difference(observed, (as_extreme + 1) / (trials + 1), float(low), float(high))
