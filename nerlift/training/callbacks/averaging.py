"""A running average of the weights, which is what is scored and saved."""

from copy import deepcopy
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer

from nerlift.nn.network import Network
from nerlift.training.internals import lerp_all


def averaged_copy(network: Network) -> Network:
    """The copy shares the weights that are frozen. One that is unfrozen later learns, but is not averaged."""
    frozen = {id(weight): weight for weight in network.parameters() if not weight.requires_grad}
    return deepcopy(network, frozen).requires_grad_(False)


def _shapes(network: Network) -> list[tuple[str, torch.Size]]:
    return [(name, weight.shape) for name, weight in network.named_parameters()]


class Averaging(Callback):
    def setup(self, trainer: Trainer, module: Any, stage: str) -> None:
        # A subclass may have changed the network since the average was made.
        if module.average and _shapes(module.average) != _shapes(module.network):
            module.average = averaged_copy(module.network)

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self._step, average = trainer.global_step, module.average or module.network
        pairs = [*zip(average.parameters(), module.network.parameters(), strict=True)]
        self._averages = [averaged for averaged, weight in pairs if averaged is not weight]
        self._weights = [weight for averaged, weight in pairs if averaged is not weight]

    @torch.no_grad()
    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        if self._averages and trainer.global_step > self._step:
            # At first the average is short, so that it soon forgets the untrained weights.
            lerp_all(self._averages, self._weights, max(1 - module.recipe.averaging, 9 / (9 + self._step)))
            for averaged, current in zip(
                module.average.running_statistics(), module.network.running_statistics(), strict=True
            ):
                averaged.copy_(current)
        self._step = trainer.global_step
