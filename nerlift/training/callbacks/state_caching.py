"""Keeping the states of frozen layers for as long as those layers stay frozen."""

from typing import Any

from pytorch_lightning import Callback, Trainer


class StateCaching(Callback):
    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        self._weights = [*module.network.parameters()]
        self._learning: list[bool] = []

    def on_train_batch_start(self, trainer: Trainer, module: Any, *_: Any) -> None:
        learning = [weight.requires_grad for weight in self._weights]
        if learning != self._learning:
            network = module.network
            if self._learning or not all(learning):  # A frozen layer has no dropout.
                network.train(network.training)
            self._learning = learning
            cache = network.new_cache(trainer.precision) if module.recipe.state_cache else None
            # The average of a layer that has learnt is another layer, even once that is frozen.
            shared = {*module.model.network.parameters()}
            is_alike = all(weight.requires_grad or weight in shared for weight in self._weights)
            module.model.network.cache = cache if is_alike else None
            network.cache = cache

    def on_fit_end(self, trainer: Trainer, module: Any) -> None:
        module.network.cache = module.model.network.cache = None

    def on_exception(self, trainer: Trainer, module: Any, exception: BaseException) -> None:
        self.on_fit_end(trainer, module)
