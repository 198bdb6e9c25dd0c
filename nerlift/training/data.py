"""Sentences in batches, for one process or several."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, DistributedSampler

from nerlift.errors import NerliftError
from nerlift.formats.reading import Data, align_types, read_records
from nerlift.nn.network import Network
from nerlift.recipe import Recipe
from nerlift.text.segmenting.pieces import rejoined, training_sentences
from nerlift.text.sentence import Sentence
from nerlift.text.splits.holdout import hold_out, take_fraction
from nerlift.training.internals import steps_already_taken

EVALUATION_BATCH = 512
# Sentences are sorted by length within this many batches: enough to even out their cost, not their content.
SORTED_BATCHES = 8


class Batch:
    """Sentences, which a module turns into tensors on its own device. Lightning leaves this class alone.

    `weight` scales their mean loss, so that a step shared unevenly among processes is still one mean.
    """

    def __init__(self, sentences: Sequence[Sentence], weight: float = 1.0) -> None:
        self.sentences, self.weight = list(sentences), weight

    def __len__(self) -> int:
        return len(self.sentences)


def sentences_of(batch: Batch) -> list[Sentence]:
    if not isinstance(batch, Batch):
        raise NerliftError("Give the DataLoader a list of Sentences, and collate_fn=module.collate.")
    return batch.sentences


class StepSampler(DistributedSampler[Any]):
    """The sentences of each step, for all processes together. Lightning adds no padding to this class.

    With a seed, their order depends only on that and the epoch. Each `pool` steps are sorted by length.
    `done` tells how many steps of the epoch to leave out, as a resumed run has taken them.
    """

    def __init__(
        self,
        lengths: Sequence[int],
        size: int,
        seed: int | None,
        done: Callable[[], int],
        pool: int = SORTED_BATCHES,
    ) -> None:
        super().__init__(lengths, 1, 0, seed is not None, seed or 0)  # type: ignore[arg-type]
        self.lengths, self.size, self.done, self.pool = np.array(lengths), size, done, pool

    def __len__(self) -> int:
        return -(-len(self.lengths) // self.size)

    def __iter__(self) -> Iterator[list[int]]:
        order: np.ndarray = np.arange(len(self.lengths))
        steps: np.ndarray = np.arange(len(self))
        if self.shuffle:
            random = np.random.default_rng([self.seed, self.epoch])
            pool, order = order // (self.size * self.pool), random.permutation(order)
            order, steps = order[np.lexsort((self.lengths[order], pool))], random.permutation(steps)
        for step in steps[self.done() if self.shuffle else 0 :]:
            yield order[step * self.size : (step + 1) * self.size].tolist()


def _share(rank: int, processes: int, is_training: bool, step: Sequence[Sentence]) -> Batch:
    """Every process needs a gradient, so one that is left no sentence takes another's, at weight 0."""
    own = list(step[rank::processes])
    return Batch(own or ([step[0]] if is_training else []), len(own) * processes / len(step))


class NerDataModule(LightningDataModule):
    """Training, dev and test sentences, from anything that `read_corpus` takes.

    Under DDP, `batch_size` counts one process's sentences, and none is repeated or left out.

    Long records are cut into sentences for training, and left whole in `dev` and `test`.

    Args:
        dev: By default, whole documents are held out of `train` by a hash of their text.
        fraction: The share of the training sentences to use.
        seed: Orders the batches.
    """

    def __init__(
        self,
        train: Data,
        dev: Data | None = None,
        test: Data | None = None,
        batch_size: int = Recipe.batch_size,
        fraction: float = 1.0,
        seed: int = 0,
    ) -> None:
        super().__init__()
        records, self.dev, self.test = align_types([_records(part) for part in (train, dev, test)])
        self.train = training_sentences(records)
        if dev is None:
            self.train, held = hold_out(self.train)
            self.dev = rejoined(held)
        if dev is None or fraction != 1:  # Where to cut is learnt from what is trained on, and nothing else.
            self.train = training_sentences(take_fraction(self.train, fraction))
        self.batch_size, self.seed = batch_size, seed

    def train_dataloader(self, module: Any = None) -> DataLoader[Sentence]:
        """Return the batches that suit `module`, which by default is the Trainer's."""
        network = getattr(module or (self.trainer and self.trainer.lightning_module), "network", None)
        pool = 1 if isinstance(network, Network) and network.base.mixes_lengths else SORTED_BATCHES
        return self._loader(self.train, self.batch_size, self.seed, pool)

    def val_dataloader(self) -> DataLoader[Sentence]:
        return self._loader(self.dev, EVALUATION_BATCH)

    def test_dataloader(self) -> DataLoader[Sentence]:
        return self._loader(self.test, EVALUATION_BATCH)

    def predict_dataloader(self) -> DataLoader[Sentence]:
        return DataLoader(self.test, EVALUATION_BATCH, collate_fn=Batch)  # type: ignore[arg-type]

    def _loader(
        self, sentences: list[Sentence], size: int, seed: int | None = None, pool: int = 1
    ) -> DataLoader[Sentence]:
        rank, processes = (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)
        return DataLoader(
            np.fromiter(sentences, object, len(sentences)),  # type: ignore[arg-type]
            batch_size=None,
            sampler=StepSampler([*map(len, sentences)], size * processes, seed, self._steps_done, pool),
            collate_fn=partial(_share, rank, processes, seed is not None),
        )

    def _steps_done(self) -> int:
        return steps_already_taken(self.trainer) if self.trainer else 0


def _records(corpus: Data | None) -> list[Sentence]:
    records = rejoined(read_records(() if corpus is None else corpus))
    return [record for record in records if record.tokens]
