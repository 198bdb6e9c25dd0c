import pytest

from nerlift import NerliftError, Sentence
from nerlift.text.splits.holdout import hold_out, take_fraction


def corpus(size, document=lambda number: None):
    return [Sentence([f"w{n}", "x"], [(0, 1, "A")], document=document(n)) for n in range(size)]


def test_the_split_holds_as_the_file_grows_or_is_reordered():
    train, dev = hold_out(corpus(1000))
    assert len(train) + len(dev) == 1000 and 110 < len(dev) < 190
    assert set(hold_out(corpus(2000)[::-1])[1]) & set(corpus(1000)) == set(dev)


def test_documents_stay_whole():
    train, dev = hold_out(corpus(500, lambda number: str(number // 10)))
    assert dev and not {s.document for s in train} & {s.document for s in dev}


def test_one_long_document_is_divided_by_sentence_and_repeats_stay_together():
    train, dev = hold_out(corpus(300, lambda number: "all") * 2)
    assert 50 < len(dev) < 130 and not set(train) & set(dev)


@pytest.mark.parametrize("size", [2, 3, 5, 30])
def test_training_keeps_every_type_and_dev_has_an_entity(size):
    rare = [Sentence([f"r{number}"], [(0, 1, f"R{number}")]) for number in range(20)]
    train, dev = hold_out(corpus(size) + rare)
    assert set(rare) < set(train) and dev[0].spans


def test_too_little_is_explained():
    with pytest.raises(NerliftError, match="give a dev file"):
        hold_out(corpus(1))


def test_fractions_are_nested():
    small, large = take_fraction(corpus(200), 0.1), take_fraction(corpus(200), 0.5)
    assert (len(small), len(large)) == (20, 100) and set(small) < set(large)
