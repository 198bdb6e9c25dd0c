"""The loss for sentences whose labels leave something open."""

from collections.abc import Sequence
from math import log

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from nerlift.nn.crf import CRF
from nerlift.nn.network import Network, Outputs
from nerlift.nn.tags import TagSet
from nerlift.text.alignment import covering_tokens
from nerlift.text.sentence import Partial, Sentence

# Taken from a tag's score to rule it out. Much more would be out of the fast kernels' range.
_RULED_OUT = 30.0
_FIRST_BONUS, _LOWEST_BONUS, _HIGHEST_BONUS = -2.0, -15.0, 8.0
_PACE = 0.2
# The bonuses that are never steered: for a type that nobody looked for, which only settles a tie with O,
# and for one whose mentions were judged one by one, of which half are taken to be marked.
_UNSOUGHT, _SKIPPED = -0.1, log(0.5)
# A list marks the same few names everywhere. At a temperature of 1, a model learns those by heart, and
# spreads the other mentions thinly over all the words.
_TEMPERATURE_FOR_LISTS = 0.7


class PartialLoss(nn.Module):
    """The negative log of the summed probability of all the paths that agree with what is known.

    Alone, that is least if everything else is an entity. So each unmarked entity adds its type's `bonus` to
    a path's score, and every step moves the bonus until the paths hold as many of them as are expected.

    Attributes:
        share: The share of all mentions that are marked, if every sentence may have unmarked ones.
    """

    bonus: Tensor
    types: Tensor
    opens: Tensor

    def __init__(self, tags: TagSet, share: float = 0.0) -> None:
        super().__init__()
        self.share = share
        self.register_buffer("types", torch.from_numpy(tags.types[1:]), persistent=False)
        self.register_buffer("opens", torch.from_numpy(tags.opens[1:]), persistent=False)
        self.register_buffer("bonus", torch.full((len(tags.labels),), _FIRST_BONUS), persistent=False)

    def is_needed(self, sentences: Sequence[Sentence]) -> bool:
        return bool(self.share) or any(sentence.partial for sentence in sentences)

    def forward(self, network: Network, sentences: Sequence[Sentence]) -> Outputs:
        """Return the network's outputs, with this loss in place of the usual one."""
        crf, outputs = network.head.crf, network.outputs(sentences)
        emissions, tags = outputs.emissions[outputs.mask], outputs.tags[outputs.mask][:, None]
        lengths, bonus = outputs.mask.sum(1), self.bonus.clone().requires_grad_()
        fixed, is_steered, expected = (
            torch.tensor(rows, device=tags.device)
            for rows in zip(*(self._open_types(each, crf.tags.labels) for each in sentences), strict=True)
        )
        unmarked = self._by_tag(fixed + is_steered * bonus, fixed == -_RULED_OUT).repeat_interleave(
            lengths, 0
        )
        is_other = torch.arange(len(crf.tags), device=tags.device) != tags
        offsets = torch.where(tags > 0, -_RULED_OUT * is_other, unmarked)
        is_from_list = any(each.partial and each.partial.rates for each in sentences)
        temperature = _TEMPERATURE_FOR_LISTS if is_from_list else 1.0
        # The marked path has the same score in both terms, so what is left is a ratio of two sums of paths.
        spans = [each.spans for each in sentences]
        agreeing = crf(emissions + temperature * offsets, lengths.cpu(), spans, temperature)
        if self.training and agreeing.requires_grad:
            self._steer(expected.sum(0), *torch.autograd.grad(agreeing, bonus, retain_graph=True))
        rejected = sum(
            _rejection_loss(crf, rows[: len(each)], each)
            for rows, each in zip(outputs.emissions, sentences, strict=True)
            if each.partial and each.partial.rejected
        )
        return outputs._replace(loss=outputs.loss + (rejected - temperature * agreeing) / len(sentences))

    def _open_types(
        self, sentence: Sentence, labels: Sequence[str]
    ) -> tuple[list[float], list[bool], list[float]]:
        """For each type, return its fixed bonus, whether it has a steered one, and its expected mentions."""
        partial, rows = sentence.partial or Partial(), []
        for label in labels:
            if partial.types is not None and label not in partial.types:
                rows.append((_UNSOUGHT, False, 0.0))
            elif partial.rates:
                rows.append((0.0, True, partial.rates.get(label, 0.0) * len(sentence)))
            elif self.share:
                marked = sum(span.label == label for span in sentence.spans)
                rows.append((0.0, True, marked * (1 / self.share - 1)))
            else:
                rows.append((_SKIPPED if partial.skips else -_RULED_OUT, False, 0.0))
        return tuple(map(list, zip(*rows, strict=True)))  # type: ignore[return-value]

    def _by_tag(
        self, bonuses: Float[Tensor, "sentence type"], is_complete: Bool[Tensor, "sentence type"]
    ) -> Float[Tensor, "sentence tag"]:
        by_tag = torch.where(is_complete[:, self.types], -_RULED_OUT, bonuses[:, self.types] * self.opens)
        return nn.functional.pad(by_tag, (1, 0))

    def _steer(self, expected: Float[Tensor, "type"], unmarked: Float[Tensor, "type"]) -> None:
        self.bonus += _PACE * (expected - unmarked) / (expected + unmarked + 1).sqrt()
        self.bonus.clamp_(_LOWEST_BONUS, _HIGHEST_BONUS)


def _rejection_loss(crf: CRF, emissions: Float[Tensor, "word tag"], sentence: Sentence) -> Tensor:
    """Return the negative log-probability of not having each rejected span."""
    assert sentence.partial
    total, lengths = emissions.new_zeros(()), torch.tensor([len(sentence)])
    for rejected in sentence.partial.rejected:
        spans = covering_tokens(sentence.offsets, [rejected])
        if spans and rejected.label in crf.tags.labels and spans[0] not in sentence.spans:
            tags = torch.from_numpy(crf.tags.encode([spans], [len(sentence)])).to(emissions.device)[:, None]
            is_other = (tags > 0) & (torch.arange(len(crf.tags), device=tags.device) != tags)
            log_chance = crf(emissions - _RULED_OUT * is_other, lengths, [spans]) - crf(
                emissions, lengths, [spans]
            )
            total = total - (1e-6 - log_chance.clamp_max(0).expm1()).log()
    return total
