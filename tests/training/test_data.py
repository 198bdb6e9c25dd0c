from collections import Counter
from types import SimpleNamespace

import pytest

from nerlift import NerDataModule, Sentence


def numbered(count):
    return [Sentence([str(number)] * (1 + number % 17)) for number in range(count)]


def shares(count, processes, loader, epoch=0):
    """Return each step's batches, one for each process."""
    loaders = []
    for rank in range(processes):
        data = NerDataModule(numbered(count), numbered(count), batch_size=4)
        data.trainer = SimpleNamespace(
            global_rank=rank,
            world_size=processes,
            lightning_module=None,
            fit_loop=SimpleNamespace(restarting=False),
        )
        loaders.append(getattr(data, loader)())
        loaders[-1].sampler.set_epoch(epoch)
    return list(zip(*loaders, strict=True))


def counted(batches):
    return Counter(sentence for batch in batches for sentence in batch.sentences)


@pytest.mark.parametrize("processes", [1, 2, 3])
@pytest.mark.parametrize("count", [1, 2, 25, 1030])
def test_each_sentence_counts_once_and_as_much_as_the_others_of_its_step(count, processes):
    once = Counter(numbered(count))
    assert counted(batch for step in shares(count, processes, "val_dataloader") for batch in step) == once
    steps = shares(count, processes, "train_dataloader")
    assert counted(batch for step in steps for batch in step if batch.weight) == once
    for step in steps:
        assert all(0 < len(batch) <= 4 for batch in step)
        real = [batch for batch in step if batch.weight]
        for batch in real:
            assert batch.weight / len(batch) / processes == pytest.approx(1 / sum(map(len, real)))


def test_batches_are_of_similar_length_and_differ_by_epoch():
    first, again, second = ([counted(s) for s in shares(640, 2, "train_dataloader", e)] for e in (0, 0, 1))
    assert first == again
    assert not any(step in first for step in second)
    spreads = [max(map(len, step)) - min(map(len, step)) for step in first]
    assert sum(spreads) / len(spreads) < 3  # Eight sentences at random would span 13.
