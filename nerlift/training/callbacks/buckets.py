"""A batch in tensors of a fixed size, and a loss that the filling does not change.

Spare tokens form short sentences of their own, and spare letters form words that no real token uses.
"""

from collections.abc import Mapping, Sequence
from typing import Any, cast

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
    """Its `inputs` keep their shapes and addresses from batch to batch, and are filled by one copy."""

    def __init__(self, size: int, example: Mapping[str, np.ndarray], device: torch.device) -> None:
        letters = size * _LETTERS_A_TOKEN
        words, sentences = size + letters // _LONGEST_FILLER, 2 * size // _LONGEST_FILLER
        rows = {"letters": letters, "words": words, "word_lengths": words, "lengths": sentences}
        # The words' vectors are most of the bytes, and come last so that their spare rows need no copying.
        fields = [
            (name, example[name].dtype, (rows.get(name, size), *example[name].shape[1:]))
            for name in sorted(example, key="words".__eq__)
        ]
        self._layout, self._rows = np.dtype(fields, align=True), {name: shape[0] for name, _, shape in fields}
        self._memory = torch.zeros(self._layout.itemsize, dtype=torch.uint8, device=device)
        self.inputs: Inputs = {
            name: self._memory.narrow(0, self._start(name), self._layout[name].itemsize)
            .view(torch.from_numpy(example[name]).dtype)
            .view(shape)
            for name, _, shape in fields
        }

    def _start(self, name: str) -> int:
        return cast(Any, self._layout.fields)[name][1]

    def fill(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Rows past the batch's own are zeros, or an earlier batch's words. Only fillers read them."""
        rows, is_cuda = self._rows, self._memory.is_cuda
        staged = torch.empty(len(self._memory), dtype=torch.uint8, pin_memory=is_cuda)
        content = staged.numpy()
        content[: self._start("words")] = 0
        [record] = content.view(self._layout)
        record["tags"][:] = _SPARE_TAG
        fillers = {
            "lengths": _with_fillers(arrays["lengths"], rows["lengths"], rows["tags"]),
            "word_lengths": _with_fillers(arrays["word_lengths"], rows["word_lengths"], rows["letters"]),
        }
        for name, array in {**arrays, **fillers}.items():
            record[name][: len(array)] = array
        end = self._start("words") + arrays["words"].nbytes
        self._memory[:end].copy_(staged[:end], non_blocking=is_cuda)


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
