"""Training again as the main fit did, on other sentences: for cross-validation, and for the final fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import LambdaCallback

from nerlift.experiments.config.settings import Settings
from nerlift.experiments.launch.processes import uses_gpu
from nerlift.experiments.run.building import build_module
from nerlift.experiments.run.gazetteers import use_gazetteer
from nerlift.experiments.run.inputs import Corpora
from nerlift.tagging.model import Model
from nerlift.text.segmenting.pieces import training_sentences
from nerlift.text.sentence import Sentence
from nerlift.training.data import Loaders
from nerlift.training.progress import Progress
from nerlift.training.short_fit import quietly, short_fit

MOST_SENTENCES = 2000
# The Trainer's arguments that change what is learnt.
_SHAPING = (
    "precision",
    "max_steps",
    "limit_train_batches",
    "accumulate_grad_batches",
    "gradient_clip_val",
    "gradient_clip_algorithm",
)


def has_final_fit(settings: Settings, corpora: Corpora) -> bool:
    """Not with a fraction of the data, which the whole held-out part would swell."""
    is_small = len(corpora.train) <= MOST_SENTENCES and settings.data.fraction == 1 and not settings.teacher
    return settings.method.final_fit and bool(corpora.folds) and is_small


@dataclass(frozen=True)
class Refit:
    """The rate falls over `epochs`, and training stops after `last_epoch`."""

    settings: Settings
    source: Model | None
    corpora: Corpora
    epochs: int
    last_epoch: int

    def __call__(self, train: Sequence[Sentence], held: Sequence[Sentence] = ()) -> Model:
        settings = self.settings
        corpora = replace(self.corpora, train=training_sentences(train), dev=[*held] or self.corpora.dev)
        torch.manual_seed(settings.seed)
        with quietly():
            gazetteer = use_gazetteer(settings, corpora)
            corpora = replace(corpora, train=corpora.train + gazetteer.sentences)
            module = build_module(settings, self.source, corpora, gazetteer.features)
        data = Loaders(corpora.train, [], None, settings.data.batch_size, seed=settings.seed)

        def stop_in_time(trainer: Trainer, _: object) -> None:
            trainer.should_stop = trainer.current_epoch >= self.last_epoch

        callbacks: list[Callback] = [LambdaCallback(on_train_epoch_end=stop_in_time)]
        if settings.trainer.get("enable_progress_bar", True):
            callbacks.append(Progress())
        shaping = {name: settings.trainer[name] for name in _SHAPING if name in settings.trainer}
        with quietly("nerlift.training"):
            short_fit(
                module,
                data,
                self.epochs,
                "cuda" if uses_gpu(settings.trainer) else "cpu",
                *callbacks,
                **shaping,
            )
        return module.model
