from random import Random

import pytest

from nerlift import NerliftError, Sentence
from nerlift.text.splits.holdout import folds_of, hold_out, take_fraction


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


def prose(rng, name):
    return [name, *(f"w{rng.randrange(5000)}" for _ in range(11))]


@pytest.mark.parametrize("seed", range(10))
def test_about_the_stated_share_is_held_out_whatever_the_documents_sizes(seed):
    rng = Random(seed)
    sizes = [rng.choice([2, 5, 10, 60]) for _ in range(15)]
    sentences = [
        Sentence(prose(rng, "A"), [(0, 1, "A")], document=str(n)) for n in range(15) for _ in range(sizes[n])
    ]
    train, dev = hold_out(sentences)
    assert 0.075 <= len(dev) / len(sentences) <= 0.255
    assert not {s.document for s in train} & {s.document for s in dev}


def test_near_copies_stay_in_one_fold_and_every_sentence_is_in_one():
    rng, sentences = Random(0), []
    for number in range(60):
        words = prose(rng, f"N{number}")
        copies = words, ["RT", *words, "!"], [*words[:5], "other", *words[6:]], [*map(str.upper, words[:9])]
        sentences += [Sentence(copy, [(0, 1, "A")], fields={"of": number}) for copy in copies]
    rng.shuffle(sentences)
    folds = folds_of(sentences, 5)
    assert sorted(number for fold in folds for number in fold) == [*range(240)]
    assert sum(len({sentences[number].fields["of"] for number in fold}) for fold in folds) == 60


def test_records_that_follow_one_text_after_another_are_held_out_together():
    rng = Random(0)
    sentences = [Sentence(prose(rng, f"N{n // 20}"), [(0, 1, "A")]) for n in range(400)]
    train, dev = hold_out(sentences)
    assert not {s.tokens[0] for s in train} & {s.tokens[0] for s in dev}
    by_topic = [Sentence(s.tokens, [(0, 1, f"T{n // 50}")]) for n, s in enumerate(sentences)]
    assert len({s.spans[0].label for s in hold_out(by_topic)[1]}) > 5


def test_what_a_source_has_seen_is_in_no_fold_and_most_of_the_rest_is_trained_on():
    rng = Random(0)
    sentences = [Sentence(prose(rng, f"N{n}"), [(0, 1, "A")]) for n in range(260)]
    sentences.append(Sentence([*sentences[0].tokens, "again"], [(0, 1, "A")]))
    folds = folds_of(sentences, 5, [n < 200 for n in range(261)])
    assert sorted(number for fold in folds for number in fold) == [*range(200, 260)] and len(folds[0]) < 26
