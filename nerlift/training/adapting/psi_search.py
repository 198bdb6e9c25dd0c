"""`psi=auto`: psi from three short trial runs, scored on dev."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import numpy as np
import torch

from nerlift.formats.reading import Data
from nerlift.recipe import BaseDefaults, Recipe
from nerlift.text.sentence import Sentence
from nerlift.training.data import NerDataModule
from nerlift.training.trainers import quietly, side_fit

log = logging.getLogger(__name__)

TRIAL_SHARE = 0.3
# F1 differs by about this much between seeds, so trials closer than that share the say.
_NOISE = 0.005


@dataclass(frozen=True)
class AutoPsi:
    """The run that psi is chosen for. By default, dev is held out of its sentences.

    `trainer` holds any other arguments of that run's Trainer.
    """

    dev: Data | None = field(default=None, repr=False)
    batch_size: int = Recipe.batch_size
    epochs: int | None = None
    accelerator: str = "cpu"
    trainer: Mapping[str, Any] = field(default_factory=dict)

    def choose(
        self,
        make_module: Callable[[Sequence[Sentence], float], Any],
        train: Sequence[Sentence],
        defaults: BaseDefaults,
    ) -> float:
        data, scores = NerDataModule(train, self.dev, batch_size=self.batch_size), {}
        arguments = {"accelerator": self.accelerator, **self.trainer}
        epochs = self.epochs or arguments.get("max_epochs") or defaults.default_epochs(len(train))
        if (steps := arguments.get("max_steps", -1)) > 0:
            arguments["max_steps"] = ceil(TRIAL_SHARE * steps)
        elif epochs < 0:
            epochs = defaults.default_epochs(len(train))
        arguments["max_epochs"] = ceil(TRIAL_SHARE * epochs) if epochs > 0 else epochs
        for psi in defaults.psi_trials:
            log.info("Trying psi=%s in a short run.", psi)
            # Every trial starts from the same random state, and leaves it as it was.
            with torch.random.fork_rng(), quietly():
                scores[psi] = side_fit(make_module(data.train, psi), data, arguments) or 0.0
        chosen = weighted_choice(scores)
        trials = ", ".join(f"{100 * f1:.1f} at {psi}" for psi, f1 in scores.items())
        log.info("psi is %s, from dev F1 of %s.", chosen, trials)
        return chosen


def weighted_choice(scores: dict[float, float]) -> float:
    """Return the geometric mean of the values tried, weighted towards those that scored best."""
    weights = np.exp((np.array([*scores.values()]) - max(scores.values())) / _NOISE)
    return round(float(np.exp(np.average(np.log([*scores]), weights=weights))), 2)
