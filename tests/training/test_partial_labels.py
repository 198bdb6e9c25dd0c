import os
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise, product
from math import log
from random import Random

import pytest
import torch

import nerlift
from nerlift import NerliftError, Sentence, Span
from nerlift.nn.text import Text
from nerlift.text.alignment import covering_tokens
from nerlift.text.schemes import tagged_ranges
from nerlift.text.sentence import Partial
from nerlift.training.sentences.marked_share import marked_share


def thinned(sentences, share):
    random = Random(1)
    return [replace(each, spans=[s for s in each.spans if random.random() < share]) for each in sentences]


def paths_of(module, sentence):
    """Yield the spans and the score of every labelling."""
    network, crf = module.network, module.network.head.crf
    emissions = network.head(*network(Text.of([sentence])))
    for path in product(range(len(crf.tags)), repeat=len(sentence)):
        moves = [*pairwise([0, *path, 0])]
        if all(crf.tags.allowed[move] for move in moves):
            spans = {Span(*span) for span in tagged_ranges([crf.tags.names[tag] for tag in path])}
            yield spans, sum(emissions[p] for p in enumerate(path)) + sum(crf.transitions[m] for m in moves)


def by_brute_force(module, sentence, bonuses, temperature=1.0):
    """`bonuses` has the types that may be unmarked."""
    paths, marked = [*paths_of(module, sentence)], {*sentence.spans}
    log_z = torch.stack([score for _, score in paths]).logsumexp(0)
    agreeing = [
        score / temperature + sum(bonuses[span.label] for span in spans - marked)
        for spans, score in paths
        if marked <= spans and all(span.label in bonuses for span in spans - marked)
    ]
    loss = log_z - temperature * torch.stack(agreeing).logsumexp(0)
    for rejected in covering_tokens(sentence.offsets, sentence.rejected):
        loss = loss + log_z - torch.stack([s for spans, s in paths if rejected not in spans]).logsumexp(0)
    return loss


STEERED = {"person": -1.0, "place": 0.5}
CASES = {
    "a share": (0.5, None, STEERED, 1),
    "some types": (False, Partial(frozenset({"place"})), {"person": -0.1}, 1),
    "both": (0.5, Partial(frozenset({"place"})), {"person": -0.1, "place": 0.5}, 1),
    "a list": (False, Partial(skips=True, rates={"place": 0.1}), STEERED, 0.7),
    "yes or no": (
        False,
        Partial(skips=True, rejected=[Span(0, 8, "place")]),
        dict.fromkeys(STEERED, log(0.5)),
        1,
    ),
}


@pytest.mark.parametrize("kernels", ["auto", "plain"])
@pytest.mark.parametrize("case", CASES)
def test_the_loss_and_its_gradient_are_those_of_all_the_agreeing_paths(
    case, kernels, small_vectors, monkeypatch
):
    monkeypatch.setenv("NERLIFT_KERNELS", kernels)
    check_against_brute_force(case, small_vectors)


def check_against_brute_force(case, vectors):
    share, partial, bonuses, temperature = CASES[case]
    torch.manual_seed(0)
    sentences = [
        Sentence(["Emma", "saw", "New", "York"], [(2, 4, "place")], partial=partial),
        Sentence(["Oslo", "was"], partial=partial),
        Sentence(["in", "Emma", "now"], [(1, 2, "person")]),
    ]
    module = nerlift.SourceModule.from_corpus(sentences, vectors, partial=share).eval()
    module.partial_loss.bonus.copy_(torch.tensor([*STEERED.values()]))
    torch.nn.init.normal_(module.network.head.crf.transitions)
    ours = module.loss(sentences)
    expected = sum(by_brute_force(module, each, bonuses, temperature) for each in sentences[:2])
    expected = (expected + by_brute_force(module, sentences[2], STEERED if share else {})) / 3
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=0)
    torch.testing.assert_close(module.outputs(sentences).loss, ours)
    weights = [*module.network.head.parameters()]
    torch.testing.assert_close(
        torch.autograd.grad(ours, weights), torch.autograd.grad(expected, weights), atol=1e-4, rtol=0
    )


def test_the_triton_kernels_give_the_same_loss():
    pytest.importorskip("triton")
    script = f"""
import runpy
from nerlift.nn import kernels
from nerlift.nn.kernels import gpu
kernels.crf_loss = gpu.crf_loss
tests = runpy.run_path({__file__!r})
for case in tests["CASES"]:
    tests["check_against_brute_force"](case, 8)
"""
    subprocess.run([sys.executable, "-c", script], check=True, env={**os.environ, "TRITON_INTERPRET": "1"})


def test_a_checkpoint_keeps_the_steered_bonus(news, small_vectors, fit, tmp_path):
    module = nerlift.SourceModule.from_corpus(news, small_vectors, base_settings={"units": 8}, partial=0.5)
    first = module.partial_loss.bonus.clone()
    fit(module, news).save_checkpoint(path := tmp_path / "last.ckpt")
    restored = nerlift.SourceModule.load_from_checkpoint(path).partial_loss.bonus
    assert restored.equal(module.partial_loss.bonus) and not restored.equal(first)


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
