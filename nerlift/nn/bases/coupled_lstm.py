"""Hampton et al.'s LSTM (their equations 2 to 5): coupled gates, peepholes and hard sigmoids."""

import torch
from torch import Tensor, nn

from nerlift.nn.kernels.plain import Steps
from nerlift.nn.layers import Linear
from nerlift.nn.rows import RowModule, gather


def hard_sigmoid(x: Tensor) -> Tensor:
    """The paper does not define it. This is the usual one of its time; torch's has another slope."""
    return (0.2 * x + 0.5).clamp(0, 1)


class CoupledBiLSTM(RowModule):
    """Gates are in the order input, candidate, output. The peepholes are full matrices, as in the paper."""

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.input = Linear(width, 6 * units)
        bound = units**-0.5
        self.hidden = nn.Parameter(torch.empty(2, units, 3 * units).uniform_(-bound, bound))
        self.peepholes = nn.Parameter(torch.empty(2, 2, units, units).uniform_(-bound, bound))

    def over_rows(self, rows: Tensor, lengths: Tensor, index: Tensor | None = None) -> Tensor:
        steps, units = Steps(lengths, rows.device), self.hidden.shape[1]
        # Each token has a row for each direction; these are their numbers, in the order of the steps.
        places = torch.stack([2 * steps.forwards, 2 * steps.backwards + 1])
        inputs = gather(self.input(rows), index).reshape(-1, 3 * units).index_select(0, places.flatten())
        to_input, to_output = self.peepholes
        hidden = cell = inputs.new_zeros(2, len(steps.order), units)
        states = []
        for step in inputs.view(2, -1, 3 * units).split(steps.sizes.tolist(), 1):
            hidden, cell = hidden[:, : step.shape[1]], cell[:, : step.shape[1]]
            write, new, show = torch.baddbmm(step, hidden, self.hidden).chunk(3, 2)
            cell = torch.lerp(cell, new.tanh(), hard_sigmoid(torch.baddbmm(write, cell, to_input)))
            hidden = hard_sigmoid(torch.baddbmm(show, cell, to_output)) * cell.tanh()
            states.append(hidden)
        ordered = torch.cat(states, 1).view(-1, units).index_select(0, places.flatten().argsort())
        return ordered.view(-1, 2 * units)
