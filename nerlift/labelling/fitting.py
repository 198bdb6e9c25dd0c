"""Models trained on parts of a file, for cross-validation and for the learning curve."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from nerlift.errors import NerliftError
from nerlift.tagging.model import Model
from nerlift.text.segmenting.pieces import training_sentences
from nerlift.text.sentence import Sentence
from nerlift.text.splits.holdout import folds_of
from nerlift.training.construction import Source, opened
from nerlift.training.data import NerDataModule
from nerlift.training.modules import AdaptedModule
from nerlift.training.trainers import quietly, side_fit

Fit = Callable[[Sequence[Sentence]], Model]
"""From labelled sentences to a model that is trained on them."""


@dataclass
class Adapting:
    """A `Fit` that adapts a source model with the default recipe.

    Attributes:
        trainer: Arguments of Lightning's Trainer. The epochs follow the number of sentences unless given.
    """

    source: Source
    seed: int = 0
    trainer: dict[str, Any] = field(default_factory=dict)

    def __call__(self, train: Sequence[Sentence]) -> Model:
        self.source = opened(self.source, None, {})
        train = training_sentences(train)
        arguments = {
            "accelerator": "auto" if torch.cuda.is_available() else "cpu",
            "max_epochs": self.source.network.base.defaults.default_epochs(len(train)),
            **self.trainer,
        }
        with torch.random.fork_rng(), quietly():
            torch.manual_seed(self.seed)
            module = AdaptedModule.from_source(self.source, train)
            data = NerDataModule(train, [], None, module.recipe.batch_size, seed=self.seed)
            side_fit(module, data, arguments)
        return module.model


def held_out_folds(sentences: Sequence[Sentence], count: int, seen: Sequence[bool] = ()) -> list[list[int]]:
    try:
        return folds_of(sentences, count, seen)
    except NerliftError:
        raise NerliftError(
            f"No part of these {len(sentences):,} records can be held out, as too few of them hold entities "
            "and are new to the source model. Label more first."
        ) from None
