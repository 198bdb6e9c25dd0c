"""A CRF's transitions as `plain` uses them: a score for each pair of tags, or one that all types share."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from jaxtyping import Float, Int
from torch import Tensor

from nerlift.nn.numpy_crf import BOUND, FREE

# Finite, so that a tag that cannot be reached gets a gradient of zero and not NaN.
FORBIDDEN = -1e9
Combine = Callable[[Tensor, int], Tensor]


@dataclass(frozen=True)
class DenseMoves:
    table: Float[Tensor, "tag tag"]

    def reversed(self) -> DenseMoves:
        return DenseMoves(self.table.T)

    def onward(
        self, scores: Float[Tensor, "sentence tag"], combine: Combine
    ) -> Float[Tensor, "sentence tag"]:
        """Return, for each tag, the combined scores of the moves that lead to it."""
        return combine(scores[:, :, None] + self.table, 1)

    def between(self, earlier: Int[Tensor, "..."], later: Int[Tensor, "..."]) -> Tensor:
        return self.table[earlier, later]

    def after(self, earlier: Int[Tensor, "sentence"]) -> Float[Tensor, "sentence tag"]:
        return self.table[earlier]


@dataclass(frozen=True)
class SharedMoves:
    """A move's score depends only on the two tags' places, so a step costs as much as there are types."""

    table: Float[Tensor, "5 5"]
    types: int
    direction: int = 1

    def reversed(self) -> SharedMoves:
        return SharedMoves(self.table.T, self.types, -self.direction)

    def onward(self, scores: Tensor, combine: Combine) -> Tensor:
        by_place = scores.split([1, *[self.types] * 4], 1)
        sources, targets = FREE[:: self.direction]
        totals = torch.stack([combine(by_place[place], 1) for place in sources], 1)
        free = combine(totals[:, :, None] + self.table[sources], 1)
        reached = {place: free[:, place, None].expand_as(by_place[place]) for place in targets}
        (first, second), targets = BOUND[:: self.direction]
        pair = torch.maximum if combine is torch.amax else torch.logaddexp
        for place in targets:
            reached[place] = pair(*(by_place[each] + self.table[each, place] for each in (first, second)))
        return torch.cat([reached[place] for place in range(5)], 1)

    def between(self, earlier: Tensor, later: Tensor) -> Tensor:
        """The moves must be allowed ones."""
        return self.table[self._place(earlier), self._place(later)]

    def after(self, earlier: Tensor) -> Tensor:
        place = self._place(earlier)
        outside, inside = self.table[place].split([1, 4], 1)
        is_bound = (place == BOUND[self.direction < 0][0]) | (place == BOUND[self.direction < 0][1])
        is_other = torch.arange(self.types, device=place.device) != (earlier[:, None] - 1) % self.types
        inside = inside[:, :, None].where(~(is_other & is_bound[:, None])[:, None], FORBIDDEN)
        return torch.cat([outside, inside.flatten(1)], 1)

    def _place(self, tags: Tensor) -> Tensor:
        return (tags + self.types - 1) // self.types


Moves = DenseMoves | SharedMoves


def moves_of(transitions: Tensor, allowed: Tensor, tags: int) -> Moves:
    table = transitions.masked_fill(~allowed, FORBIDDEN)
    return DenseMoves(table) if len(table) == tags else SharedMoves(table, tags // 4)
