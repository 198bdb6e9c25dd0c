import pytest
import torch

import nerlift
from nerlift import NerliftError, Sentence
from nerlift.nn.bases.coupled_lstm import CoupledBiLSTM
from nerlift.nn.bases.hampton import HamptonBase
from nerlift.nn.text import Text
from nerlift.text import parts_of_speech


def by_the_papers_equations(lstm, direction, xs):
    def sigma(x):
        return torch.clip(0.2 * x + 0.5, 0, 1)

    w_xi, w_xc, w_xo = lstm.input.weight.chunk(2, 1)[direction].chunk(3, 1)
    b_i, b_c, b_o = lstm.input.bias.chunk(2)[direction].chunk(3)
    w_hi, w_hc, w_ho = lstm.hidden[direction].chunk(3, 1)
    w_ci, w_co = lstm.peepholes[:, direction]
    h = c = torch.zeros(len(b_i))
    states = []
    for x in xs:
        i = sigma(x @ w_xi + h @ w_hi + c @ w_ci + b_i)
        c = (1 - i) * c + i * torch.tanh(x @ w_xc + h @ w_hc + b_c)
        o = sigma(x @ w_xo + h @ w_ho + c @ w_co + b_o)
        h = o * torch.tanh(c)
        states.append(h)
    return torch.stack(states)


def test_the_cell_equals_the_papers_equations():
    torch.manual_seed(0)
    lstm, lengths, rows = CoupledBiLSTM(4, 3), [2, 5, 1, 5], 3 * torch.randn(13, 4)
    torch.nn.init.normal_(lstm.input.bias)
    expected = [
        torch.cat(
            [by_the_papers_equations(lstm, 0, xs), by_the_papers_equations(lstm, 1, xs.flip(0)).flip(0)], 1
        )
        for xs in rows.split(lengths)
    ]
    torch.testing.assert_close(lstm.over_rows(rows, torch.tensor(lengths)), torch.cat(expected))


def tagged(*tokens):
    columns = {"pos": ["NNP", "NNP", "CD"], "chunk": ["I-NP", "I-NP", "B-NP"]}
    return Sentence(tokens, [(0, 2, "LOC")], columns=columns)


def test_words_lose_case_and_digits_and_chunks_become_iobes():
    base = HamptonBase.for_corpus([tagged("New", "York", "1996"), tagged("NEW", "york", "2001")], 5)
    assert list(base.words.rows) == ["0000", "new", "york"]
    assert base.describe()["symbols"] == {"pos": ["CD", "NNP"], "chunk": ["B-NP", "E-NP", "S-NP"]}


def test_it_learns_feeds_its_crf_a_softmax_and_reloads(fit, tmp_path):
    torch.manual_seed(0)
    train = [tagged("New", "York", "1996")] * 32
    module = nerlift.SourceModule.from_corpus(
        train, 5, base="hampton", base_settings={"probabilities": True}, optimiser="rmsprop", lr=0.02
    )
    fit(module, train, epochs=5)
    module.save_model(tmp_path / "model")
    tagger = nerlift.load(tmp_path / "model")
    assert [entity.text for entity in tagger.tag(train[:1])[0]] == ["New York"]
    torch.testing.assert_close(
        tagger.model.network.head(*tagger.model.network(Text.of(train[:1]))).sum(1), torch.ones(3)
    )


def test_text_without_columns_needs_a_tagger(monkeypatch):
    monkeypatch.setattr(parts_of_speech, "PIPELINE", "no_such_pipeline")
    with pytest.raises(NerliftError, match="spacy download no_such_pipeline"):
        HamptonBase.for_corpus([Sentence(["no", "columns"])], 5)


def test_spacy_supplies_the_columns():
    pytest.importorskip(parts_of_speech.PIPELINE)
    columns = parts_of_speech.tag_columns(("The", "old", "man", "visited", "Paris", "."))
    assert columns["pos"] == ["DT", "JJ", "NN", "VBD", "NNP", "."]
    assert columns["chunk"] == ["B-NP", "I-NP", "I-NP", "I-VP", "B-NP", "O"]
