"""The loss for sentences in which only some of the mentions are marked."""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor, nn

from nerlift.nn.network import Network
from nerlift.nn.tags import BEGIN, SINGLE, TagSet
from nerlift.nn.text import Text
from nerlift.text.sentence import Sentence

import os
# Taken from a tag's score to rule it out. Much more would be out of the fast kernels' range.
_RULED_OUT = 30.0
_PACE, _LOWEST_BONUS, _HIGHEST_BONUS = float(os.environ.get("PACE", 0.2)), -15.0, float(os.environ.get("HI", 3.0))
POOL=os.environ.get("POOL")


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
        places, types = torch.from_numpy(tags.places), torch.from_numpy(tags.types)
        opens = (torch.arange(len(tags.labels))[:, None] == types) & ((places == SINGLE) | (places == BEGIN))
        self.register_buffer("opens", opens.float(), persistent=False)
        self.register_buffer("bonus", torch.full((len(tags.labels),), float(os.environ.get("B0", -2))))

    def forward(self, network: Network, sentences: Sequence[Sentence]) -> Float[Tensor, ""]:
        crf, spans = network.head.crf, [sentence.spans for sentence in sentences]
        states, lengths = network(Text.of(sentences))
        emissions = network.head(states, lengths)
        tags = torch.from_numpy(crf.tags.encode(spans, lengths.tolist())).to(emissions.device)[:, None]
        bonus = self.bonus.clone().requires_grad_()
        is_other = torch.arange(len(crf.tags), device=tags.device) != tags
        offsets = torch.where(tags > 0, -_RULED_OUT * is_other, (bonus[:, None] * self.opens).sum(0))
        # The marked path has the same score in both terms, so what is left is a ratio of two sums of paths.
        agreeing = crf(emissions + offsets, lengths, spans)
        if self.training and agreeing.requires_grad:
            (unmarked,) = torch.autograd.grad(agreeing, bonus, retain_graph=True)
            self._steer(self.opens[:, tags[:, 0]].sum(1), unmarked)
        return crf(emissions, lengths, spans) - agreeing

    def _steer(self, marked: Float[Tensor, "type"], unmarked: Float[Tensor, "type"]) -> None:
        wanted = marked * (1 / self.share - 1)
        if POOL:
            wanted, unmarked = wanted.sum(), unmarked.sum()
        self.bonus += _PACE * (wanted - unmarked) / (wanted + unmarked + 1).sqrt()
        self.bonus.clamp_(_LOWEST_BONUS, _HIGHEST_BONUS)
