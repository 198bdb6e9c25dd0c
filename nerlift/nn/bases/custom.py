"""A user's own module as the base."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from nerlift.errors import NerliftError
from nerlift.nn.bases.base import Base, Front, Inputs
from nerlift.nn.layers import evaluating, is_frozen
from nerlift.nn.rows import unpad
from nerlift.nn.text import Text

type CustomChoice = nn.Module | Callable[[], nn.Module]
"""A module, or its class. It turns lists of words into states, as `[sentence, word, width]` with padding."""


class CustomBase(Base):
    """Its layers, for psi, are the module's children. `dropout` is that of the head above it."""

    kind = "custom"

    def __init__(self, module: CustomChoice, dropout: float = 0.1) -> None:
        super().__init__()
        self.module, self.dropout = module if isinstance(module, nn.Module) else module(), dropout
        with torch.no_grad(), evaluating(self):
            states = self.module([["A", "short", "trial"], ["Yes"]])
        if not isinstance(states, Tensor) or states.dim() != 3 or states.shape[:2] != (2, 3):
            found = (
                f"the shape {[*states.shape]}" if isinstance(states, Tensor) else f"a {type(states).__name__}"
            )
            raise NerliftError(
                f"For sentences of 3 words and 1, {type(self.module).__name__} gave {found}. "
                "A base must return a tensor of the shape [2, 3, width]."
            )
        self.input_width, self.width = 0, states.shape[2]

    def describe(self) -> dict[str, Any]:
        return {"class": type(self.module).__name__, "dropout": self.dropout}

    def layers(self) -> dict[str, list[nn.Parameter]]:
        layers: dict[str, list[nn.Parameter]] = {}
        for name, parameter in self.module.named_parameters():
            # A name must not be that of one of the network's own layers, such as `head`.
            layers.setdefault(f"base.{name.partition('.')[0]}", []).append(parameter)
        return layers or {"base": []}

    def train(self, mode: bool = True) -> CustomBase:
        return super().train(mode and not is_frozen(self))

    def read(self, text: Text) -> Mapping[str, Any]:
        return {"sentences": [[*words] for words in text.tokens if words]}

    def forward(self, inputs: Inputs, front: Front | None = None) -> Tensor:
        lengths = inputs["lengths"]
        return unpad(self.module(inputs["sentences"]), lengths[lengths > 0])
