"""A batch in tensors of a fixed size, and a loss that the filling does not change.

Spare tokens form short sentences of their own, and spare letters form words that no real token uses.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn

from nerlift.nn import kernels
from nerlift.nn.bases.base import Inputs
from nerlift.nn.network import Network
from nerlift.nn.text import Text
from nerlift.text.sentence import Sentence

SIZES = (512, 1024, 2048, 4096, 8192, 16384)
"""The tokens in each bucket. Launches cost more than arithmetic at these sizes, so a few buckets serve."""

# A filler is no longer than this, since a recurrence takes as long as its longest sequence.
_LONGEST_FILLER = 8
_LETTERS_A_TOKEN = 4
_SPARE_TAG = -1
_RULED_OUT = -1e4


def labelled_arrays(network: Network, sentences: Sequence[Sentence]) -> dict[str, np.ndarray]:
    arrays = network.arrays(Text.of(sentences))
    tags = network.head.crf.tags.encode(
        [sentence.spans for sentence in sentences], arrays["lengths"].tolist()
    )
    return {**arrays, "tags": tags}


def bucket_size(arrays: Mapping[str, np.ndarray]) -> int | None:
    """Return the smallest bucket that holds the batch, if any does."""
    needed = max(
        len(arrays["tags"]),
        len(arrays["lengths"]) * _LONGEST_FILLER,
        len(arrays["letters"]) / _LETTERS_A_TOKEN,
    )
    return next((size for size in SIZES if size >= needed), None)


def _with_fillers(lengths: np.ndarray, count: int, total: int) -> np.ndarray:
    """Return `count` lengths that add up to `total`."""
    spare = total - lengths.sum() - _LONGEST_FILLER * np.arange(count - len(lengths))
    return np.concatenate([lengths, spare.clip(0, _LONGEST_FILLER)])


class Bucket:
    """Its `inputs` keep their shapes and addresses from batch to batch."""

    def __init__(self, size: int, example: Mapping[str, np.ndarray], device: torch.device) -> None:
        letters = size * _LETTERS_A_TOKEN
        words, sentences = size + letters // _LONGEST_FILLER, 2 * size // _LONGEST_FILLER
        rows = {"letters": letters, "words": words, "word_lengths": words, "lengths": sentences}
        self.inputs: Inputs = {
            name: torch.from_numpy(array).new_zeros(rows.get(name, size), *array.shape[1:], device=device)
            for name, array in example.items()
        }

    def fill(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Rows past the batch's own keep an earlier batch's values, which only fillers read."""
        rows = {name: len(tensor) for name, tensor in self.inputs.items()}
        whole = {
            "lengths": _with_fillers(arrays["lengths"], rows["lengths"], rows["tags"]),
            "word_lengths": _with_fillers(arrays["word_lengths"], rows["word_lengths"], rows["letters"]),
            "tags": np.concatenate([arrays["tags"], np.full(rows["tags"] - len(arrays["tags"]), _SPARE_TAG)]),
        }
        for name, array in {**arrays, **whole}.items():
            source, target = torch.from_numpy(array), self.inputs[name][: len(array)]
            target.copy_(source.pin_memory() if target.is_cuda else source, non_blocking=target.is_cuda)


class BucketLoss(nn.Module):
    """`Network.loss` of the batch in a bucket. Fillers can only be O, so their loss is zero."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Inputs) -> Float[Tensor, ""]:
        network, lengths, tags = self.network, inputs["lengths"], inputs["tags"]
        states, crf = network.adapt_output(network.encode(inputs), lengths), network.head.crf
        emissions = network.head(states, lengths)
        only_o = _RULED_OUT * torch.arange(len(crf.tags), device=tags.device).clamp(max=1)
        emissions = torch.where(tags[:, None] == _SPARE_TAG, only_o, emissions)
        return kernels.crf_loss(emissions, crf.transitions, crf.allowed, tags.clamp(min=0), lengths)
