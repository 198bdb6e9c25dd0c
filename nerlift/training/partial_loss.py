"""The loss for sentences in which only some of the mentions are marked."""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor, nn

from nerlift.nn.network import Network, Outputs
from nerlift.nn.tags import TagSet
from nerlift.text.sentence import Sentence

# Taken from a tag's score to rule it out. Much more would be out of the fast kernels' range.
_RULED_OUT = 30.0
_FIRST_BONUS, _LOWEST_BONUS, _HIGHEST_BONUS = -2.0, -15.0, 3.0
_PACE = 0.2


class PartialLoss(nn.Module):
    """The negative log of the summed probability of all the paths that have the marked spans.

    Alone, that is least if everything else is an entity. So each unmarked entity adds its type's `bonus` to
    a path's score, and every step moves the bonus until the paths hold as many of them as `share` implies.

    Attributes:
        share: The share of all mentions that are marked.
    """

    bonus: Tensor
    opens: Tensor

    def __init__(self, tags: TagSet, share: float) -> None:
        super().__init__()
        self.share = share
        of_type = torch.arange(len(tags.labels))[:, None] == torch.from_numpy(tags.types)
        opens = of_type & torch.from_numpy(tags.opens)
        self.register_buffer("opens", opens.float(), persistent=False)
        self.register_buffer("bonus", torch.full((len(tags.labels),), _FIRST_BONUS))

    def forward(self, network: Network, sentences: Sequence[Sentence]) -> Outputs:
        """Return the network's outputs, with this loss in place of the usual one."""
        crf, outputs = network.head.crf, network.outputs(sentences)
        emissions, tags = outputs.emissions[outputs.mask], outputs.tags[outputs.mask][:, None]
        bonus = self.bonus.clone().requires_grad_()
        is_other = torch.arange(len(crf.tags), device=tags.device) != tags
        offsets = torch.where(tags > 0, -_RULED_OUT * is_other, (bonus[:, None] * self.opens).sum(0))
        # The marked path has the same score in both terms, so what is left is a ratio of two sums of paths.
        agreeing = crf(emissions + offsets, outputs.mask.sum(1).cpu(), [each.spans for each in sentences])
        if self.training and agreeing.requires_grad:
            (unmarked,) = torch.autograd.grad(agreeing, bonus, retain_graph=True)
            self._steer(self.opens[:, tags[:, 0]].sum(1), unmarked)
        return outputs._replace(loss=outputs.loss - agreeing / len(sentences))

    def _steer(self, marked: Float[Tensor, "type"], unmarked: Float[Tensor, "type"]) -> None:
        wanted = marked * (1 / self.share - 1)
        self.bonus += _PACE * (wanted - unmarked) / (wanted + unmarked + 1).sqrt()
        self.bonus.clamp_(_LOWEST_BONUS, _HIGHEST_BONUS)
