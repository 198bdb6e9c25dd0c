from itertools import product

import pytest
import torch

import nerlift
from nerlift import CRF, NerliftError, Sentence, Span
from nerlift.nn import numpy_crf
from nerlift.nn.kernels import plain

LABELS = ("A", "B")


def labellings(length, start=0):
    """Every set of spans that do not overlap."""
    if start == length:
        yield []
        return
    yield from labellings(length, start + 1)
    for end, label in product(range(start + 1, length + 1), LABELS):
        yield from ([Span(start, end, label), *rest] for rest in labellings(length, end))


def score(crf, emissions, spans):
    names = ["O"] * len(emissions)
    for start, end, label in spans:
        names[start:end] = [
            f"{part}-{label}" for part in ("S" if end - start == 1 else f"B{'I' * (end - start - 2)}E")
        ]
    tags = [0, *map(crf.tags.names.index, names), 0]
    rows = ["OSBEI".index(crf.tags.names[tag][0]) for tag in tags] if crf.is_shared else tags
    return emissions[range(len(names)), tags[1:-1]].sum() + crf.transitions[rows[:-1], rows[1:]].sum()


@pytest.fixture(params=["auto", "plain", "shared"])
def crf(request, monkeypatch):
    monkeypatch.setenv("NERLIFT_KERNELS", "plain" if request.param == "plain" else "auto")
    torch.manual_seed(0)
    crf = CRF(LABELS, shared=request.param == "shared")
    torch.nn.init.normal_(crf.transitions)
    return crf


@pytest.mark.parametrize("seed", range(4))
def test_likelihood_best_path_and_span_probabilities_equal_brute_force(crf, seed):
    torch.manual_seed(seed)
    lengths = torch.tensor([5, 1, 0, 3, 2])
    emissions = (2 * torch.randn(5, 6, 9)).requires_grad_()
    golds, expected_loss = [], 0
    for padded, length, found in zip(
        emissions, lengths.tolist(), crf.decode(emissions, lengths), strict=True
    ):
        every = list(labellings(length))
        logs = torch.stack([score(crf, padded[:length], spans) for spans in every]).log_softmax(0)
        chances = logs.exp().tolist()
        assert found.spans == every[logs.argmax()]
        assert found.confidence == pytest.approx(max(chances), abs=1e-5)
        marginals = [
            sum(p for p, spans in zip(chances, every, strict=True) if span in spans) for span in found.spans
        ]
        assert found.scores == pytest.approx(marginals, abs=1e-5)
        gold = int(torch.randint(len(every), ()))
        golds.append(every[gold])
        expected_loss = expected_loss - logs[gold]
    results = [
        [loss, *torch.autograd.grad(loss, [emissions, crf.transitions])]
        for loss in (crf(emissions, lengths, golds), expected_loss)
    ]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_a_forbidden_path_is_never_chosen_however_tempting(crf):
    emissions = torch.zeros(1, 2, 9)
    emissions[0, :, crf.tags.names.index("I-A")] = 1e4
    emissions[0, :, 0] = 1
    crf.transitions.data.zero_()
    assert crf.decode(emissions, torch.tensor([2]))[0].spans == []


def test_a_long_sentence_keeps_its_precision(crf):
    emissions, lengths = 5 * torch.randn(1, 3000, 9), torch.tensor([3000])
    [found], [exact] = crf.decode(emissions, lengths), crf.decode(emissions.double(), lengths)
    assert found.spans == exact.spans and found.scores == pytest.approx(exact.scores, abs=1e-5)


def test_inputs_that_do_not_fit_are_refused(crf):
    emissions, lengths = torch.zeros(1, 2, 9), torch.tensor([2])
    with pytest.raises(NerliftError, match="'C' is not among"):
        crf(emissions, lengths, [[(0, 1, "C")]])
    with pytest.raises(ValueError, match="do not fit"):
        crf.decode(emissions, torch.tensor([3]))
    with pytest.raises(ValueError, match="expected"):
        crf.decode(emissions[..., :5], lengths)
    with pytest.raises(ValueError, match="outside"):
        crf(emissions.expand(2, 2, 9), torch.tensor([2, 2]), [[(1, 3, "A")], []])
    with pytest.raises(ValueError, match="not finite"):
        crf.decode(emissions * torch.nan, lengths)


@pytest.mark.parametrize("shared", [False, True])
def test_the_numpy_decoder_equals_torchs_dense_one(shared):
    torch.manual_seed(0)
    crf, lengths = CRF("ABC", shared), torch.tensor([0, 7, 1, 300, 2, 0])
    transitions, emissions = torch.randn_like(crf.transitions), 4 * torch.randn(310, 13)
    rows, allowed = crf.rows_of_tags(), torch.from_numpy(crf.tags.allowed)
    wanted = plain.crf_decode(emissions, transitions[rows][:, rows], allowed, lengths)
    for path, evidence in (
        numpy_crf.decode(emissions.numpy(), transitions.numpy(), lengths.numpy()),
        plain.crf_decode(emissions, transitions, crf.allowed, lengths),
    ):
        assert (path == wanted[0]).all() and evidence == pytest.approx(wanted[1], abs=1e-4)


def test_many_types_share_their_transitions_through_training_saving_and_adapting(news, posts, fit, tmp_path):
    many = [Sentence(each.tokens, [(0, 1, f"T{number % 80}")]) for number, each in enumerate(news)]
    module = nerlift.SourceModule.from_corpus(many, 8, base_settings={"units": 8})
    fit(module, many, 2)
    module.save_model(tmp_path / "model")
    assert nerlift.load(tmp_path / "model").model.network.head.crf.transitions.shape == (5, 5)
    assert nerlift.load(tmp_path / "model").tag(many) == module(many)
    fewer, same = (nerlift.AdaptedModule.from_source(tmp_path / "model", each) for each in (posts, many))
    assert len(fewer.network.head.crf.transitions) == len(fewer.network.head.crf.tags)
    assert same.network.head.crf.is_shared and same.loss(many[:4]).isfinite()
