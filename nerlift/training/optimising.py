"""How a module's weights move: psi's groups, the optimiser, its schedule, clipping and averaging."""

import logging
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from nerlift.nn.network import OPTIONAL_LAYERS, Network
from nerlift.training.hooks import ModuleHooks
from nerlift.training.psi import describe_groups, psi_groups, psi_of_base

log = logging.getLogger(__name__)

OPTIMISERS = ("adam", "rmsprop")


class Optimising(ModuleHooks):
    network: Network
    average: Network | None

    def new_layers(self) -> dict[str, nn.Module]:
        """Return the layers that learn at the full rate."""
        layers = {name: getattr(self.network, name) for name in (*OPTIONAL_LAYERS, "head")}
        return {
            n: layer
            for n, layer in layers.items()
            if layer is not None and n not in self.hparams["inherited"]
        }

    def base_layers(self) -> dict[str, list[nn.Parameter]]:
        """Return the layers whose rate psi scales."""
        inherited = {slot: [*getattr(self.network, slot).parameters()] for slot in self.hparams["inherited"]}
        return {**self.network.base.layers(), **inherited}

    def _psi(self) -> dict[str, float]:
        depth = self.hparams["tuned_layers"], self.hparams["depth_decay"]
        factors = psi_of_base(self.hparams["psi"], self.network.base, *depth)
        return {**factors, **dict.fromkeys(self.hparams["inherited"], [*factors.values()][-1])}

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Return one named group for each layer that learns, for any optimiser."""
        return psi_groups(self.base_layers(), self.new_layers(), self.hparams["lr"], self._psi())

    def make_optimiser(self, groups: list[dict[str, Any]]) -> Optimizer:
        if self.hparams["optimiser"] == "rmsprop":
            return torch.optim.RMSprop(groups, alpha=0.9)
        # Lightning leaves a fused optimiser's gradients scaled under float16, which would spoil clipping.
        scaled = getattr(self.trainer.precision_plugin, "scaler", None) is not None
        return torch.optim.Adam(groups, fused=self.device.type in ("cpu", "cuda") and not scaled)

    def configure_optimizers(self) -> Any:
        optimiser = self.make_optimiser(self.parameter_groups())
        decay, warmup = self.hparams["decay"], self.hparams["warmup"]
        steps = self.trainer.estimated_stepping_batches if decay or warmup else 0
        if not 0 < steps < float("inf"):
            return optimiser
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / max(warmup * steps, 1), max(0, 1 - decay * step / steps))
        )
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_train_start(self) -> None:
        frozen = [name for name, layer in self.base_layers().items() if layer and not self._psi()[name]]
        if self.global_rank == 0:
            log.info(describe_groups(self.trainer.optimizers[0].param_groups, frozen))
        self._trained: list[Tensor] = [
            parameter for parameter in self.network.parameters() if parameter.requires_grad
        ]
        pairs = zip(self.network.parameters(), (self.average or self.network).parameters(), strict=True)
        self._averaged: list[Tensor] = [average for parameter, average in pairs if parameter.requires_grad]

    def configure_gradient_clipping(
        self,
        optimizer: Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: Any = None,
    ) -> None:
        limit = self.hparams["clip"] if gradient_clip_val is None else gradient_clip_val
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        # Not Lightning's own clipping, which refuses a fused optimiser under mixed precision.
        if limit and gradient_clip_algorithm == "value":
            nn.utils.clip_grad_value_(parameters, limit)
        elif limit:
            nn.utils.clip_grad_norm_(parameters, limit)

    def optimizer_step(self, *arguments: Any, **options: Any) -> None:
        super().optimizer_step(*arguments, **options)
        if self.average is not None:
            steps = self.trainer.global_step
            with torch.no_grad():
                # At first the average is short, so that it soon forgets the untrained weights.
                weight = max(1 - self.hparams["averaging"], 9 / (9 + steps))
                torch._foreach_lerp_(self._averaged, self._trained, weight)
