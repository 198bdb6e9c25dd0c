"""`nerlift:fast`: a BiLSTM that learns from the corpora's labels, and from the states of `nerlift:accurate`.

Its word vectors are learnt too, as one linear map of what the transformer knows of each piece. So pieces
that the corpora lack gain as much as the others.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nerlift.experiments.sources.module import Example, ManyCorporaModule, fit
from nerlift.lexicon.vectors import piece_vectors
from nerlift.lexicon.vectors.pieces import PieceCutter
from nerlift.lexicon.vectors.reduction import STANDARD_DEVIATION
from nerlift.nn import kernels
from nerlift.nn.bases.bilstm import BiLSTMBase
from nerlift.nn.bases.transformer.bert import BertBase
from nerlift.nn.bases.transformer.bert_layers import through_layers
from nerlift.nn.bases.words import PretrainedWords
from nerlift.nn.network import Network
from nerlift.nn.precision import bfloat16_products
from nerlift.nn.text import Text
from nerlift.text.sentence import Sentence
from nerlift.training.adapting.transfer import labels_of

DIM, UNITS, DROPOUT = 256, 128, 0.15
EPOCHS, BATCH_SIZE, LEARNING_RATE, IMITATION = 4, 64, 0.004, 2.0
# The transformer reads this many sentences of each corpus, and the student imitates so many of its axes.
IMITATED_SENTENCES, IMITATED_AXES = 4000, 192
_MAP_PACE, _AT_ONCE = 0.1, 512


class _LearntVectors(nn.Module):
    """Stands in for a base's pretrained vectors while it trains. It starts as the features' main axes."""

    def __init__(self, features: Tensor, cutter: PieceCutter) -> None:
        super().__init__()
        self.cutter, self.width = cutter, DIM
        self.features: Tensor
        self.register_buffer("features", features, persistent=False)
        axes = _main_axes(features, DIM)
        self.map = nn.Parameter(axes / (2 * (features @ axes).std() * _MAP_PACE))

    def read(self, words: Sequence[str]) -> np.ndarray:
        """Return the number of words, where each one's pieces start, and the pieces."""
        pieces, sizes = self.cutter.cut(words)
        return np.r_[len(words), sizes.cumsum() - sizes, pieces]

    def forward(self, read: Tensor) -> Tensor:
        starts, pieces = read[1:].tensor_split([int(read[0])])
        distinct, index = pieces.unique(return_inverse=True)
        return nn.functional.embedding_bag(index, self.table(distinct), starts, mode="mean")

    def table(self, pieces: Any = slice(None)) -> Tensor:
        return kernels.linear([self.features[pieces]], _MAP_PACE * self.map, self.map.new_zeros(DIM))


def train_student(features: Tensor, tokenizer: str, examples: Sequence[Example]) -> Network:
    """Return a network with the first corpus's types. `features` describe each piece of the tokenizer."""
    corpora: list[list[Sentence]] = [[] for _ in range(1 + max(each.corpus for each in examples))]
    for each in examples:
        corpora[each.corpus].append(each.sentence)
    base = BiLSTMBase.for_corpus([each.sentence for each in examples], DIM, units=UNITS)
    usual_dropout, base.dropout = base.dropout, DROPOUT
    base.words = words = _LearntVectors(features, PieceCutter(tokenizer))  # type: ignore[assignment]
    network = Network(base, labels_of(corpora[0]), tied=True)
    module = ManyCorporaModule(network, corpora, LEARNING_RATE, IMITATION, IMITATED_AXES)
    fit(module, examples, BATCH_SIZE, EPOCHS)
    return _with_fixed_vectors(network.cpu(), words.table().detach(), tokenizer, usual_dropout)


@torch.no_grad()
def _with_fixed_vectors(network: Network, table: Tensor, tokenizer: str, dropout: float) -> Network:
    base: Any = network.base
    vectors = piece_vectors("nerlift:fast", table.numpy(), tokenizer, DIM)
    # A stored table has a standard scale.
    base.encoder.input[:DIM] *= table.std() / STANDARD_DEVIATION
    base.words, base.dropout, network.head.dropout = PretrainedWords(vectors), dropout, dropout
    return network.eval()


@torch.no_grad()
def piece_features(teacher: BertBase) -> Tensor:
    """Return each piece's input vector, beside its state when the teacher reads it alone."""
    opening, closing, *_ = teacher.windows.marks
    states, layers = [], [*teacher.encoder]
    for pieces in torch.arange(len(teacher.table), device=teacher.table.device).split(_AT_ONCE):
        windows = torch.stack([torch.full_like(pieces, opening), pieces, torch.full_like(pieces, closing)], 1)
        rows = teacher.words(windows.flatten(), torch.arange(3).repeat(len(pieces)).to(pieces))
        with bfloat16_products(teacher):
            rows = through_layers(layers, rows, torch.full((len(pieces),), 3), teacher.heads, 0.0)
        states.append(rows[1::3].float())
    return torch.cat([_standard(teacher.table), _standard(torch.cat(states)) / 2], 1).cpu()


@torch.no_grad()
def with_states(teacher: Network, corpora: Sequence[Sequence[Sentence]]) -> list[Example]:
    """Return all the sentences, of which some have the main axes of the teacher's states."""
    examples = [Example(number, each) for number, sentences in enumerate(corpora) for each in sentences]
    firsts = np.cumsum([0, *map(len, corpora)])
    read = [n for first, end in pairwise(firsts) for n in range(max(first, end - IMITATED_SENTENCES), end)]
    read.sort(key=lambda number: len(examples[number].sentence))
    states = []
    for start in range(0, len(read), _AT_ONCE):
        with bfloat16_products(teacher):
            rows, _ = teacher(Text.of([examples[n].sentence for n in read[start : start + _AT_ONCE]]))
        states.append(rows.to("cpu", torch.float16))
    sample = torch.cat([rows[::10] for rows in states]).float()
    centre, axes = sample.mean(0), _main_axes(sample - sample.mean(0), IMITATED_AXES)
    # Halfway to whitening, or the few axes that tell the corpora's own types apart would be all that counts.
    axes /= ((sample - centre) @ axes).std(0).sqrt()
    axes /= ((sample - centre) @ axes).std()
    reduced = torch.cat([((rows - centre) @ axes).half() for rows in states])
    for number, rows in zip(read, reduced.split([len(examples[n].sentence) for n in read]), strict=True):
        examples[number] = examples[number]._replace(states=rows)
    return examples


def _standard(rows: Tensor) -> Tensor:
    centred = rows - rows.mean(0)
    return centred / centred.std()


def _main_axes(centred: Tensor, count: int) -> Tensor:
    return torch.linalg.eigh(centred.T @ centred)[1][:, -count:].flip(1).contiguous()
