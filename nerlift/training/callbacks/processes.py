"""What DDP's processes must agree on, and where they must differ."""

from dataclasses import replace
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer

from nerlift.training.sentences.augmentation import step_random


class Processes(Callback):
    def setup(self, trainer: Trainer, module: Any, stage: str) -> None:
        # On a GPU, each process's search for psi may end a little differently.
        module.hparams["psi"] = trainer.strategy.broadcast(module.hparams["psi"])
        module.recipe = replace(module.recipe, psi=module.hparams["psi"])

    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        if trainer.global_rank:  # Processes that were seeded alike would all draw the same.
            torch.manual_seed(step_random().getrandbits(31) + trainer.global_rank)
