"""Training again with the held-out sentences too, which a small corpus cannot spare."""

import logging
from dataclasses import replace

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import LambdaCallback

from nerlift.experiments.building import build_module
from nerlift.experiments.inputs import Corpora
from nerlift.experiments.processes import uses_gpu
from nerlift.experiments.settings import Settings
from nerlift.lexicon.gazetteer import Gazetteer
from nerlift.tagging.model import Model
from nerlift.training.data import Loaders
from nerlift.training.progress import Progress
from nerlift.training.short_fit import quietly, short_fit
from nerlift.training.steps import TaggerSteps

log = logging.getLogger(__name__)

MOST_SENTENCES = 2000


def has_final_fit(settings: Settings, corpora: Corpora) -> bool:
    """Not with a fraction of the data, which the whole held-out part would swell."""
    is_small = len(corpora.train) <= MOST_SENTENCES and settings.data.fraction == 1 and not settings.teacher
    return settings.method.final_fit and corpora.is_dev_held_out and is_small


def fit_on_all(
    settings: Settings,
    source: Model | None,
    corpora: Corpora,
    gazetteer: Gazetteer | None,
    first: TaggerSteps,
    epochs: int,
    best_epoch: int,
) -> Model:
    """Return a second run's weights at the first one's best epoch, with its psi and its calibration."""
    log.info("Training again, on the held-out sentences too. Dev scores are those of the first run.")
    settings = replace(settings, method=replace(settings.method, psi=first.hparams["psi"]))
    train = corpora.train + corpora.dev
    torch.manual_seed(settings.seed)
    with quietly():
        module = build_module(settings, source, replace(corpora, train=train), gazetteer)
    data = Loaders(train, [], None, settings.data.batch_size, seed=settings.seed)

    def stop_at_the_best(trainer: Trainer, _: object) -> None:
        trainer.should_stop = trainer.current_epoch >= best_epoch

    callbacks: list[Callback] = [LambdaCallback(on_train_epoch_end=stop_at_the_best)]
    if settings.trainer.get("enable_progress_bar", True):
        callbacks.append(Progress())
    with quietly("nerlift.training"):
        short_fit(module, data, epochs, "cuda" if uses_gpu(settings.trainer) else "cpu", *callbacks)
    module.model.network.head.calibration.copy_(first.model.network.head.calibration)
    return module.model
