"""`psi=auto`: psi from three short trial runs, scored on dev."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import numpy as np
import torch

from nerlift.text.sentence import Sentence
from nerlift.training.data import Loaders
from nerlift.training.presets import ByBase, preset
from nerlift.training.schedule import default_epochs
from nerlift.training.short_fit import quietly, short_fit

log = logging.getLogger(__name__)

TRIED = ByBase((0.1, 0.32, 1.0), (0.03, 0.1, 0.3))
TRIAL_SHARE = 0.3
# F1 differs by about this much between seeds, so trials closer than that share the say.
_NOISE = 0.005


@dataclass(frozen=True)
class AutoPsi:
    """The run that psi is chosen for. By default, dev is held out of its sentences."""

    dev: Sequence[Sentence] | None = field(default=None, repr=False)
    batch_size: int = 32
    epochs: int | None = None
    accelerator: str = "cpu"

    def choose(
        self, make_module: Callable[[Sequence[Sentence], float], Any], train: Sequence[Sentence], kind: str
    ) -> float:
        data, tried = Loaders(train, self.dev, batch_size=self.batch_size), preset(TRIED, kind)
        epochs = ceil(TRIAL_SHARE * (self.epochs or default_epochs(len(train), kind)))
        log.info("Trying %s values of psi for %s epochs each.", len(tried), epochs)
        scores = {}
        for psi in tried:
            # Every trial starts from the same random state, and leaves it as it was.
            with torch.random.fork_rng(), quietly():
                scores[psi] = short_fit(make_module(data.train, psi), data, epochs, self.accelerator) or 0.0
        chosen = weighted_choice(scores)
        trials = ", ".join(f"{100 * f1:.1f} at {psi}" for psi, f1 in scores.items())
        log.info("psi is %s, from dev F1 of %s.", chosen, trials)
        return chosen


def weighted_choice(scores: dict[float, float]) -> float:
    """Return the geometric mean of the values tried, weighted towards those that scored best."""
    weights = np.exp((np.array([*scores.values()]) - max(scores.values())) / _NOISE)
    return round(float(np.exp(np.average(np.log([*scores]), weights=weights))), 2)
