"""Training again as the main fit did, on other sentences: for cross-validation, and for the final fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import LambdaCallback

from nerlift.experiments.config.settings import Settings
from nerlift.experiments.run.building import build_module
from nerlift.experiments.run.devices import whole_batch
from nerlift.experiments.run.gazetteers import use_gazetteer
from nerlift.experiments.run.inputs import Corpora
from nerlift.progress import showing_progress
from nerlift.tagging.model import Model
from nerlift.text.segmenting.pieces import training_sentences
from nerlift.text.sentence import Sentence
from nerlift.training.callbacks.progress import Progress
from nerlift.training.data import NerDataModule
from nerlift.training.trainers import quietly, side_fit

MOST_SENTENCES = 2000


def has_final_fit(settings: Settings, corpora: Corpora) -> bool:
    """Not with a fraction of the data, which the whole held-out part would swell."""
    wanted = settings.method.final_fit
    is_possible = bool(corpora.folds) and settings.data.fraction == 1 and not settings.adds_sentences
    return is_possible and (len(corpora.train) <= MOST_SENTENCES if wanted == "auto" else wanted)


@dataclass(frozen=True)
class Refit:
    """It stops at the same `share` of its steps as that at which the main fit was best."""

    settings: Settings
    source: Callable[[], Model | None]
    corpora: Corpora
    trainer_arguments: Mapping[str, Any]
    share: float

    @classmethod
    def after(
        cls,
        trainer: Trainer,
        best_step: int,
        settings: Settings,
        source: Callable[[], Model | None],
        corpora: Corpora,
        arguments: Mapping[str, Any],
    ) -> "Refit":
        if trainer.max_steps > 0 or (trainer.max_epochs or 0) > 0:
            return cls(settings, source, corpora, arguments, best_step / trainer.estimated_stepping_batches)
        # A fit with no planned end had a constant rate.
        constant = settings.with_recipe(decay=False, warmup=0.0)
        planned = {**arguments, "max_epochs": max(trainer.current_epoch, 1)}
        return cls(constant, source, corpora, planned, best_step / trainer.global_step)

    def __call__(self, train: Sequence[Sentence], held: Sequence[Sentence] = ()) -> Model:
        settings = self.settings
        corpora = replace(self.corpora, train=training_sentences(train), dev=[*held] or self.corpora.dev)
        torch.manual_seed(settings.seed)
        with showing_progress("Preparing the network"), quietly():
            gazetteer = use_gazetteer(settings, corpora)
            corpora = replace(corpora, train=corpora.train + gazetteer.sentences)
            module = build_module(settings, self.source(), corpora, gazetteer.features)

        def stop_in_time(trainer: Trainer, *_: Any) -> None:
            trainer.should_stop |= trainer.global_step >= round(
                self.share * trainer.estimated_stepping_batches
            )

        callbacks: list[Callback] = [LambdaCallback(on_train_batch_end=stop_in_time)]
        if settings.trainer.get("enable_progress_bar", True):
            callbacks.append(Progress())
        data = NerDataModule(corpora.train, [], None, whole_batch(settings), seed=settings.seed)
        with quietly("nerlift.training"):
            side_fit(module, data, self.trainer_arguments, *callbacks)
        return module.model
