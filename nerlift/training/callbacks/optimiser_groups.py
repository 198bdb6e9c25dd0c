"""Saying what learns, and seeing that a layer which is unfrozen during a fit learns too."""

import logging
from typing import Any

from pytorch_lightning import Callback, Trainer

log = logging.getLogger(__name__)


class OptimiserGroups(Callback):
    """A layer that `BaseFinetuning` or the user has put into the optimiser is left as they put it."""

    def __init__(self) -> None:
        # Each group that this has added, as its name, its rate and its weights' names.
        self._added: list[tuple[str, float, list[str]]] = []

    def state_dict(self) -> dict[str, Any]:
        return {"added": self._added} if self._added else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._added = state_dict["added"]

    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        # A resumed optimiser must have the groups that it was saved with.
        for name, rate, names in self._added:
            weights = [module.get_parameter(each).requires_grad_() for each in names]
            trainer.optimizers[0].add_param_group({"name": name, "params": weights, "lr": rate})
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
        names = {weight: name for name, weight in module.named_parameters()}
        for name, weights in layers.items():
            # A layer that psi had frozen takes the rate that it would have when adapting.
            rate = module.recipe.lr * (factors.get(name, 1.0) or defaults.lift.psi)
            trainer.optimizers[0].add_param_group({"name": name, "params": weights, "lr": rate})
            self._added.append((name, rate, [names[weight] for weight in weights]))
            log.info("%s is unfrozen, and learns at %.3g.", name, rate)
