"""`nerlift:accurate`: a low-rank update to RoBERTa, trained for one pass over the corpora."""

from collections.abc import Sequence

import torch
from torch import Tensor

from nerlift.experiments.sources.corpora import CORPORA
from nerlift.experiments.sources.module import Example, ManyCorporaModule, fit
from nerlift.nn.bases.base import Base
from nerlift.nn.bases.transformer.low_rank import add_low_rank
from nerlift.nn.layers import scaled_dropout
from nerlift.nn.network import Network
from nerlift.text.sentence import Sentence
from nerlift.training.adapting.transfer import labels_of

RANK, LEARNING_RATE, BATCH_SIZE = 32, 0.0008, 28


def train_update(base: Base, corpora: Sequence[Sequence[Sentence]]) -> dict[str, Tensor]:
    """Return the weights that learnt, of a network with that base and the first corpus's types."""
    network = Network(base, labels_of(corpora[0]), tied=True)
    base.get_submodule("words").requires_grad_(False)
    add_low_rank(base, RANK)
    examples = [
        Example(number, sentence)
        for number, (sentences, corpus) in enumerate(zip(corpora, CORPORA, strict=True))
        for sentence in sentences[: corpus.sentences]
    ]
    # No sentence comes twice, so there is nothing for dropout to prevent.
    with scaled_dropout(network, 0):
        fit(ManyCorporaModule(network, corpora, LEARNING_RATE), examples, BATCH_SIZE, epochs=1, is_mixed=True)
    return {
        name: weight.detach().to("cpu", torch.float16)
        for name, weight in network.named_parameters()
        if weight.requires_grad
    }
