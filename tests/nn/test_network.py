import pytest
import torch

from nerlift import Gazetteer, NerliftError, Sentence
from nerlift.nn.adapters import KINDS, make_adapter
from nerlift.nn.bases.bilstm import BiLSTMBase
from nerlift.nn.network import Network
from nerlift.nn.text import Text


class PaddedAdapter(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layer = torch.nn.GRU(width, width, batch_first=True)

    def forward(self, x, lengths):
        return self.layer(x)[0]


def random_network(news, vectors, adapter=None, gazetteer=None):
    torch.manual_seed(0)
    base = BiLSTMBase.for_corpus(news, vectors, units=9, char_dim=4, char_units=5)
    network = Network(base, ["LOC", "MISC", "ORG", "PER"], adapter, adapter, gazetteer)
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    return network.eval()


@pytest.mark.parametrize("adapter", [None, *KINDS, PaddedAdapter])
def test_a_sentences_result_does_not_depend_on_its_batch(news, small_vectors, adapter):
    network = random_network(news, small_vectors, adapter, Gazetteer({"place": ["London", "New York"]}))
    tokens = [sentence.tokens for sentence in news[:50]] + [(), ("",), ("x" * 300, "\ud800")]
    together = network.predict(Text(tokens))
    assert sum(len(found.spans) for found in together) > 20
    for words, found in zip(tokens, together, strict=True):
        [alone] = network.predict(Text([words]))
        assert alone.spans == found.spans
        assert alone.scores == pytest.approx(found.scores, abs=1e-5 if adapter is PaddedAdapter else 0)


@pytest.mark.parametrize("adapter", [None, *KINDS])
@pytest.mark.parametrize("learned", [False, True])
def test_the_fast_path_gives_the_plain_ones_loss_and_gradients(
    news, small_vectors, adapter, learned, monkeypatch
):
    network, results = random_network(news, 12 if learned else small_vectors, adapter), []
    for kernels in ("auto", "plain"):
        monkeypatch.setenv("NERLIFT_KERNELS", kernels)
        loss = network.loss(news[:20]) / 20
        results.append([loss, *torch.autograd.grad(loss, [*network.parameters()])])
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)


def test_training_and_tagging_take_the_same_route_without_noise(news, small_vectors):
    network = random_network(news, small_vectors)
    expected = network.loss(news[:20])
    network.base.dropout = network.base.word_dropout = network.head.dropout = 0
    torch.testing.assert_close(network.train().loss(news[:20]), expected)


@pytest.mark.parametrize("kind", ["residual_bilstm", "residual_conv"])
def test_a_residual_adapter_starts_as_the_identity_and_ignores_padding(kind):
    torch.manual_seed(0)
    adapter, x, lengths = make_adapter(kind, 6), torch.randn(2, 5, 6), torch.tensor([5, 2])
    assert torch.equal(adapter(x, lengths)[0], x[0])
    torch.nn.init.normal_(adapter.eval().out.weight)
    padded = adapter(x, lengths)
    torch.testing.assert_close(padded[1, :2], adapter(x[1:, :2], lengths[1:])[0])
    assert not padded[1, 2:].any() and not torch.equal(padded[0], x[0])


def test_the_convolution_equals_torchs():
    torch.manual_seed(0)
    adapter, x = make_adapter({"kind": "residual_conv", "units": 4, "reach": 2}, 6), torch.randn(7, 6)
    filters = adapter.filters.weight.view(5, 6, 4).permute(2, 1, 0)
    expected = torch.nn.functional.conv1d(x.T, filters, adapter.filters.bias, padding=2).T.relu()
    torch.testing.assert_close(adapter.context(x, torch.tensor([7]), None), expected)


def test_composed_and_decomposed_accents_are_one_word(news, small_vectors):
    network = random_network([*news, *[Sentence(["Björk"])] * 2], small_vectors)
    assert torch.equal(network(Text([["Bj\u00f6rk"]]))[0], network(Text([["Bjo\u0308rk"]]))[0])


def test_new_symbols_change_no_result_until_they_are_trained(news):
    network, new = random_network(news, 12), [Sentence(["Москва", "Москва"])]
    before, size = network(Text.of(new))[0], sum(p.numel() for p in network.parameters())
    for layer in ("chars", "words"):
        network.base.extend(layer, new)
    assert sum(p.numel() for p in network.parameters()) == size + 6 * 4 + 12
    assert torch.equal(network(Text.of(new))[0], before)


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("lstm", "no adapter of the kind"),
        ({"kind": "bilstm", "unit": 3}, "cannot take"),
        ({"kind": "bilstm", "scale": 0.5}, "must keep the width"),
    ],
)
def test_a_bad_adapter_is_explained(news, small_vectors, choice, message):
    with pytest.raises(NerliftError, match=message):
        random_network(news, small_vectors, choice)


def test_every_capital_starts_the_same_step_away_from_its_small_letter(news):
    letters = BiLSTMBase.for_corpus(news, 4).chars.letters
    steps = letters(torch.from_numpy(letters.read("ABC"))) - letters(torch.from_numpy(letters.read("abc")))
    torch.testing.assert_close(steps, steps[:1].expand(3, -1))
    assert steps.abs().mean() > 0.5
