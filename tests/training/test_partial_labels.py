from dataclasses import replace
from itertools import pairwise, product
from random import Random

import pytest
import torch

import nerlift
from nerlift import NerliftError, Sentence
from nerlift.nn.text import Text
from nerlift.training.sentences.marked_share import marked_share


def thinned(sentences, share):
    random = Random(1)
    return [replace(each, spans=[s for s in each.spans if random.random() < share]) for each in sentences]


def by_brute_force(module, sentence):
    network, crf = module.network, module.network.head.crf
    emissions = network.head(*network(Text.of([sentence])))
    marked, every, agreeing = crf.tags.encode([sentence.spans], [len(sentence)]), [], []
    for path in product(range(len(crf.tags)), repeat=len(sentence)):
        moves = [*pairwise([0, *path, 0])]
        if all(crf.tags.allowed[move] for move in moves):
            score = sum(emissions[pair] for pair in enumerate(path)) + sum(crf.transitions[m] for m in moves)
            every.append(score)
            if all(known in (0, tag) for known, tag in zip(marked, path, strict=True)):
                added = [
                    crf.tags.types[tag]
                    for known, tag in zip(marked, path, strict=True)
                    if not known and crf.tags.names[tag][0] in "SB"
                ]
                agreeing.append(score + sum(module.partial_loss.bonus[each] for each in added))
    return torch.stack(every).logsumexp(0) - torch.stack(agreeing).logsumexp(0)


@pytest.mark.parametrize("kernels", ["auto", "plain"])
def test_the_loss_and_its_gradient_are_those_of_all_the_agreeing_paths(kernels, small_vectors, monkeypatch):
    monkeypatch.setenv("NERLIFT_KERNELS", kernels)
    torch.manual_seed(0)
    sentences = [
        Sentence(["Emma", "saw", "New", "York"], [(2, 4, "place")]),
        Sentence(["in", "Emma", "now"], [(1, 2, "person")]),
        Sentence(["Oslo", "again"]),
    ]
    module = nerlift.SourceModule.from_corpus(sentences, small_vectors, partial=0.5).eval()
    module.partial_loss.bonus.copy_(torch.tensor([-1.0, 0.5]))
    torch.nn.init.normal_(module.network.head.crf.transitions)
    ours, expected = module.loss(sentences), sum(by_brute_force(module, each) for each in sentences) / 3
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=0)
    torch.testing.assert_close(module.outputs(sentences).loss, ours)
    weights = [*module.network.head.parameters()]
    torch.testing.assert_close(
        torch.autograd.grad(ours, weights), torch.autograd.grad(expected, weights), atol=1e-4, rtol=0
    )


@pytest.mark.parametrize("share", [0.3, 0.6, 1.0])
def test_the_marked_share_is_judged_from_names_that_recur(share):
    random = Random(0)
    names = [(f"A{number}", "B")[: 1 + number % 2] for number in range(400)]
    sentences = [
        Sentence(["the", *name, "came"], [(1, 1 + len(name), "X")]) for name in random.choices(names, k=2000)
    ]
    slip = Sentence(["the", "end"], [(0, 1, "X")])
    assert marked_share([*thinned(sentences, share), slip]) == pytest.approx(share, abs=0.04)


def test_with_no_recurring_names_the_share_must_be_given():
    with pytest.raises(NerliftError, match=r"data\.partial=0\.5"):
        marked_share([Sentence([f"A{number}"], [(0, 1, "X")]) for number in range(50)])


def test_unmarked_mentions_are_found_again(news, small_vectors, fit):
    train, sizes = thinned(news, 0.5), {"units": 24, "dropout": 0.1}

    def recall(**options):
        torch.manual_seed(0)
        module = nerlift.SourceModule.from_corpus(train, small_vectors, base_settings=sizes, **options)
        fit(module, train, 25)
        found = [{(e.start, e.end, e.label) for e in each} for each in module(news)]
        right = sum(len(each & {*gold.gold_spans}) for each, gold in zip(found, news, strict=True))
        return right / sum(len(each.spans) for each in news), right / max(sum(map(len, found)), 1)

    (usual, _), (partial, precision) = recall(lr=0.02), recall(lr=0.02, partial=True)
    assert usual < 0.6 and partial > usual + 0.15 and precision > 0.65
