"""Lin & Lu's psi: each base layer learns at its own fraction of the full rate."""

from collections.abc import Iterable, Mapping
from math import isfinite
from typing import Any

from torch import nn

from nerlift.errors import NerliftError
from nerlift.nn.bases.base import Base
from nerlift.recipe import Recipe

type Psi = float | Mapping[str, float]
type Layers = Mapping[str, nn.Module | Iterable[nn.Parameter]]


def psi_by_layer(psi: Psi, layers: Iterable[str], unnamed: float = 1.0) -> dict[str, float]:
    """Return each layer's factor. `encoder` also covers `encoder.3`."""
    layers = list(layers)
    factors = dict(psi) if isinstance(psi, Mapping) else dict.fromkeys(layers, psi)
    known = dict.fromkeys(name for layer in layers for name in (layer.partition(".")[0], layer))
    for name, factor in factors.items():
        if name not in known:
            raise NerliftError(f"psi names the layer {name!r}. This base has {', '.join(known)}.")
        if (
            isinstance(factor, bool)
            or not isinstance(factor, int | float)
            or factor < 0
            or not isfinite(factor)
        ):
            raise NerliftError(f"psi is {factor!r}. Give a number from 0 (frozen) to 1 (the full rate).")
    return {n: float(factors.get(n, factors.get(n.partition(".")[0], unnamed))) for n in layers}


def psi_of_base(recipe: Recipe, base: Base) -> dict[str, float]:
    """In a transformer, one number is the top layer's factor, and a layer that a mapping omits is frozen.

    That number shrinks by `depth_decay` with each layer down, and is 0 below the `tuned_layers`.
    The input vectors learn only with `all`.
    """
    psi, tuned_layers, depth_decay = recipe.psi, recipe.tuned_layers, recipe.depth_decay
    if not base.defaults.is_stacked:
        return psi_by_layer(psi, base.layers())
    factors = psi_by_layer(psi, base.layers(), unnamed=0)
    if isinstance(psi, Mapping):
        return factors
    tuned = len(factors) if tuned_layers == "all" else min(int(tuned_layers), len(factors) - 1)
    depths = {layer: len(factors) - number for number, layer in enumerate(factors, 1)}
    return {layer: psi * depth_decay**depth * (depth < tuned) for layer, depth in depths.items()}


def psi_groups(base: Layers, new: Layers, lr: float, psi: Psi) -> list[dict[str, Any]]:
    """Return an optimiser's parameter groups, one for each layer: `lr * psi` in `base`, and `lr` in `new`.

    A layer whose psi is 0 is frozen, and gets no group.
    """
    layers = {name: _parameters(layer) for name, layer in (*base.items(), *new.items())}
    factors = {**psi_by_layer(psi, base), **dict.fromkeys(new, 1.0)}
    freeze_where_zero(layers, factors)
    return [
        {"name": name, "params": trained, "lr": lr * factors[name]}
        for name, layer in layers.items()
        if (trained := [parameter for parameter in layer if parameter.requires_grad])
    ]


def freeze_where_zero(layers: Mapping[str, Iterable[nn.Parameter]], factors: Mapping[str, float]) -> None:
    for parameter in (
        parameter for name, layer in layers.items() if not factors[name] for parameter in layer
    ):
        parameter.requires_grad_(False)


def _parameters(layer: nn.Module | Iterable[nn.Parameter]) -> list[nn.Parameter]:
    return list(layer.parameters() if isinstance(layer, nn.Module) else layer)
