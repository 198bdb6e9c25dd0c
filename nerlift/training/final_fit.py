"""A last, short fit that also takes in the held-out sentences, which a small corpus cannot spare."""

import logging
from collections.abc import Sequence
from math import ceil

import numpy as np
import torch

from nerlift.corpus.checking import fingerprints
from nerlift.corpus.sentence import Sentence
from nerlift.training.data import Loaders
from nerlift.training.mentions import collect_mentions
from nerlift.training.progress import Progress
from nerlift.training.short_fit import quietly, short_fit
from nerlift.training.steps import TaggerSteps

log = logging.getLogger(__name__)

MOST_SENTENCES = 5000
_SHARE_OF_EPOCHS = 0.4


def fit_on_all(
    module: TaggerSteps, sentences: Sequence[Sentence], first: Loaders, epochs: int, on_gpu: bool
) -> None:
    """Go on from the module's weights, which `first` trained for `epochs`. The calibration stays."""
    epochs = ceil(_SHARE_OF_EPOCHS * epochs)
    log.info(
        "Training for %s more epochs, on the held-out sentences too. Dev scores are from before.", epochs
    )
    module.network.load_state_dict(module.model.network.state_dict())
    module.mentions = module.mentions and collect_mentions(sentences)
    module.history.trained_on = np.union1d(module.history.trained_on, fingerprints(sentences))
    module.history.notes["Training sentences"] = len(sentences)
    torch.manual_seed(first.seed)
    data = Loaders(sentences, [], None, first.batch_size, seed=first.seed)
    with quietly("nerlift.training"):
        short_fit(module.train(), data, epochs, "cuda" if on_gpu else "cpu", Progress())
