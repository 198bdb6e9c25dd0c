"""The head that ends the network: a score for each token and tag, and their CRF."""

from collections.abc import Iterable

import torch
from jaxtyping import Float
from torch import Tensor, nn

from nerlift.nn import kernels
from nerlift.nn.calibration import UNCALIBRATED
from nerlift.nn.crf import CRF
from nerlift.nn.layers import Linear

# In a tied head, a tag's own weights move this fast beside those that it shares.
_OWN_PACE = 0.15


class Head(nn.Module):
    """Dropout, a linear layer and a CRF.

    Attributes:
        softmax: The CRF is fed probabilities, not their logs.
        lenient: The scores are those of a tagger that judges each token alone, so an I tag that goes on
            with no entity starts one, as it does for conlleval.
        tied: A tag's weights are mostly those of its type plus those of its place in an entity. So every
            token of a type teaches all its tags, and every entity teaches where entities start and end.
    """

    calibration: Tensor
    paces: Tensor

    def __init__(
        self,
        width: int,
        labels: Iterable[str],
        dropout: float,
        softmax: bool = False,
        lenient: bool = False,
        tied: bool = False,
        shared_transitions: bool | None = None,
    ) -> None:
        super().__init__()
        self.dropout, self.softmax, self.lenient, self.tied = dropout, softmax, lenient, tied
        self.crf = CRF(labels, shared_transitions)
        self.scores = Linear(width, len(self.crf.tags))
        self.register_buffer("calibration", torch.tensor(UNCALIBRATED))
        if tied:
            paces = torch.tensor([1.0] + [_OWN_PACE] * (len(self.crf.tags) - 1))
            self.register_buffer("paces", paces, persistent=False)
            self.shared = nn.Parameter(torch.zeros(width, 4 + len(self.crf.tags.labels)))
            self.start_from(self.scores.weight)

    def weight(self) -> Float[Tensor, "width tag"]:
        if not self.tied:
            return self.scores.weight
        shared = (self.shared[:, :4, None] + self.shared[:, None, 4:]).flatten(1)
        return self.scores.weight * self.paces + nn.functional.pad(shared, (1, 0))

    def calibrate(self, slope_and_offset: tuple[float, float]) -> None:
        self.calibration.copy_(torch.tensor(slope_and_offset))

    @torch.no_grad()
    def start_from(self, weight: Float[Tensor, "width tag"]) -> None:
        self.scores.weight.copy_(weight / self.paces if self.tied else weight)

    @torch.no_grad()
    def copy_from(self, other: Head) -> None:
        self.start_from(other.weight())
        self.scores.bias.copy_(other.scores.bias)
        if self.crf.is_shared == other.crf.is_shared:
            self.crf.transitions.copy_(other.crf.transitions)
        self.calibration.copy_(other.calibration)

    def forward(self, states: Float[Tensor, "token width"], lengths: Tensor) -> Float[Tensor, "token tag"]:
        states = kernels.dropout(states, self.dropout * self.training)
        scores = kernels.linear([states], self.weight(), self.scores.bias)
        if self.lenient:
            return _opening_anywhere(scores, lengths, torch.from_numpy(self.crf.tags.types))
        return scores.softmax(1) if self.softmax else scores


def _opening_anywhere(scores: Tensor, lengths: Tensor, types: Tensor) -> Tensor:
    types, firsts = types.to(scores.device), (lengths.cumsum(0) - lengths).to(scores.device)
    before = nn.functional.pad(types[scores.argmax(1)], (1, 0)).scatter(0, firsts, -1)[:-1]
    half = len(types) // 2
    outside, opening, inside = scores.split([1, half, half], 1)
    opening = opening.where(before[:, None] == types[1 : 1 + half], opening.maximum(inside))
    return torch.cat([outside, opening, inside], 1)
