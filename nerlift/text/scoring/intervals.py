"""A 95% interval for F1, where the entities of one record or document tend to be right or wrong together."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import fsum, sqrt

FEWEST_GROUPS = 5
_Z = 1.959964


def f1_interval(groups: Iterable[Sequence[int]], variance_factor: float = 1.0) -> tuple[float, float]:
    """Each group is an independent part of the text, as its (correct, predicted, gold) counts.

    F1 is 2J / (1 + J), where J is the share of correct spans among all that are predicted or gold. J gets
    Wilson's interval, for as many independent spans as would vary as much as the groups do (Korn & Graubard
    1998). Unlike a bootstrap's, it does not shrink to nothing when a few spans are all right.
    """
    counts = Counter(
        (correct, predicted + gold - correct) for correct, predicted, gold in groups if predicted or gold
    )
    if not counts:
        return 0.0, 1.0
    spans, size = sum(total * times for (_, total), times in counts.items()), counts.total()
    share = sum(correct * times for (correct, _), times in counts.items()) / spans
    if size < FEWEST_GROUPS:
        z, independent = _Z, spans / 2
    elif share in (0, 1):
        z, independent = _Z, size
    else:
        squares = fsum((correct - share * total) ** 2 * times for (correct, total), times in counts.items())
        spread = squares * size / (size - 1) / spans**2
        z, independent = _student(size - 1), min(spans, share * (1 - share) / spread if spread else spans)
    pull = z * z * variance_factor / independent
    centre, reach = share + pull / 2, sqrt(pull * share * (1 - share) + pull * pull / 4)
    low, high = (min(max((centre + side * reach) / (1 + pull), 0.0), 1.0) for side in (-1, 1))
    return round(2 * low / (1 + low), 6), round(2 * high / (1 + high), 6)


def _student(freedom: int) -> float:
    """Return the 97.5th percentile of Student's t, to within 0.01 from four degrees of freedom up."""
    return _Z + 2.3723 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3
