"""Saying what learns, and seeing that a layer which is unfrozen during a fit learns too."""

import logging
from typing import Any

from pytorch_lightning import Callback, Trainer

log = logging.getLogger(__name__)


class OptimiserGroups(Callback):
    """A layer that `BaseFinetuning` or the user has put into the optimiser is left as they put it."""

    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        layers = {**module.base_layers(), **module.new_layers()}
        self._frozen = {
            weight: name for name, layer in layers.items() for weight in layer if not weight.requires_grad
        }

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        lines = [f"  {name:<18}{'frozen':>12}" for name in dict.fromkeys(self._frozen.values())]
        for number, group in enumerate(trainer.optimizers[0].param_groups):
            size, rate = (
                sum(weight.numel() for weight in group["params"]),
                group.get("initial_lr", group["lr"]),
            )
            lines.append(f"  {group.get('name', number):<18}{size:>12,} weights, learning rate {rate:.3g}")
        if trainer.is_global_zero:
            log.info("\n".join(["Parameter groups:", *lines]))

    def on_train_batch_start(self, trainer: Trainer, module: Any, *_: Any) -> None:
        if not (thawed := [weight for weight in self._frozen if weight.requires_grad]):
            return
        known = {
            weight for each in trainer.optimizers for group in each.param_groups for weight in group["params"]
        }
        layers: dict[str, list[Any]] = {}
        for weight in thawed:
            name = self._frozen.pop(weight)
            if weight not in known:
                layers.setdefault(name, []).append(weight)
        factors, defaults = module.psi_by_layer(), module.network.base.defaults
        for name, weights in layers.items():
            # A layer that psi had frozen takes the rate that it would have when adapting.
            rate = module.recipe.lr * (factors.get(name, 1.0) or defaults.lift.psi)
            trainer.optimizers[0].add_param_group({"name": name, "params": weights, "lr": rate})
            log.info("%s is unfrozen, and learns at %.3g.", name, rate)
