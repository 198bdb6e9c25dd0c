"""A linear-chain CRF over IOBES tags."""

from collections.abc import Iterable, Iterator, Sequence

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from nerlift.nn import kernels
from nerlift.nn.calibration import UNCALIBRATED
from nerlift.nn.kernels.plain import crf_draw, send
from nerlift.nn.predictions import Prediction, predictions_of, spans_along
from nerlift.nn.rows import unpad
from nerlift.nn.tags import TagSet
from nerlift.text.sentence import Span

# With more, a score for each pair of tags is slow to use, and no corpus has the examples to learn them.
MOST_TYPES_WITH_OWN_TRANSITIONS = 70


class CRF(nn.Module):
    """Impossible transitions are forbidden in the loss and in decoding alike.

    `emissions` have `len(crf.tags)` scores for each token. They are a padded batch, or the rows of all the
    sentences end to end. A sentence is read as if an O stood on each side of it.

    Args:
        shared: All types have the same transitions, so time grows with their number and not with its square.
            By default, that is so for more than 70 types.
    """

    allowed: Tensor

    def __init__(self, labels: Iterable[str], shared: bool | None = None) -> None:
        super().__init__()
        self.tags = TagSet(labels)
        self.is_shared = len(self.tags.labels) > MOST_TYPES_WITH_OWN_TRANSITIONS if shared is None else shared
        allowed = torch.from_numpy((TagSet(["any"]) if self.is_shared else self.tags).allowed)
        self.transitions = nn.Parameter(torch.zeros(allowed.shape))
        self.register_buffer("allowed", allowed, persistent=False)

    def rows_of_tags(self) -> Int[Tensor, "tag"]:
        """Return each tag's row and column in `transitions`."""
        return torch.from_numpy(self.tags.places + 1) if self.is_shared else torch.arange(len(self.tags))

    def forward(
        self,
        emissions: Float[Tensor, "... tag"],
        lengths: Int[Tensor, "batch"],
        spans: Sequence[Sequence[Span]],
        temperature: float = 1.0,
    ) -> Float[Tensor, ""]:
        """Return the negative log-likelihood of each sentence's spans, summed."""
        emissions, transitions, lengths = self._inputs(emissions, lengths)
        if temperature != 1:
            emissions, transitions = emissions / temperature, transitions / temperature
        tags = send(torch.from_numpy(self.tags.encode(spans, lengths.tolist())), emissions.device)
        return kernels.crf_loss(emissions, transitions, self.allowed, tags, lengths)

    def decode(
        self,
        emissions: Float[Tensor, "... tag"],
        lengths: Int[Tensor, "batch"],
        calibration: Sequence[float] = UNCALIBRATED,
    ) -> list[Prediction]:
        """Return each sentence's most probable labelling."""
        emissions, transitions, lengths = self._inputs(emissions, lengths)
        path, evidence = kernels.crf_decode(emissions, transitions, self.allowed, lengths)
        return predictions_of(self.tags, path, evidence, lengths.cpu().numpy(), calibration)

    def draw(
        self,
        emissions: Float[Tensor, "... tag"],
        lengths: Int[Tensor, "batch"],
        count: int,
        generator: torch.Generator,
    ) -> Iterator[list[list[Span]]]:
        """Yield `count` times a labelling of each sentence, drawn by its probability."""
        emissions, transitions, lengths = self._inputs(emissions.detach(), lengths)
        for path in crf_draw(emissions, transitions.detach(), self.allowed, lengths, count, generator):
            yield spans_along(self.tags, path, lengths.cpu().numpy())

    def _inputs(self, emissions: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        lengths = torch.as_tensor(lengths, dtype=torch.int64)
        if emissions.dim() == 3:
            emissions = unpad(emissions, lengths)
        if emissions.shape != (expected := (sum(lengths.tolist()), len(self.tags))):
            raise ValueError(f"The CRF expected {expected} scores, and got {tuple(emissions.shape)}.")
        precision = torch.promote_types(emissions.dtype, torch.float32)
        return emissions.to(precision), self.transitions.to(precision), lengths
