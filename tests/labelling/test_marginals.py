from itertools import product

import numpy as np
import torch

from nerlift.labelling import marginals
from nerlift.labelling.marginals import tag_marginals
from nerlift.nn.text import Text
from nerlift.text.segmenting.tokeniser import tokenise
from nerlift.text.sentence import Sentence


def test_marginals_are_those_of_all_the_paths(either_base):
    network, words = either_base.model.network, ["Ann", "left", "Oslo"]
    crf = network.head.crf
    emissions = network.head(*network(Text([words]))).double().numpy() / marginals.TEMPERATURE
    moves = crf.transitions.masked_fill(~crf.allowed, -torch.inf).double().numpy()
    expected = np.zeros_like(emissions)
    for path in product(range(len(crf.tags)), repeat=3):
        expected[range(3), path] += np.exp(
            emissions[range(3), path].sum() + moves[(0, *path), (*path, 0)].sum()
        )
    records = [Sentence(["first"]), Sentence([]), Sentence(words)]
    with torch.no_grad():
        *_, (_, _, found) = tag_marginals(either_base.model, records)
    np.testing.assert_allclose(found, expected / expected.sum(1, keepdims=True), atol=1e-4)


def test_a_long_text_has_a_row_for_each_word_however_it_is_batched(tagger, news, monkeypatch):
    record = tokenise("\n".join(each.text for each in news[:60]) + " and" * 600)
    [(_, text, whole)] = tag_marginals(tagger.model, [record])
    monkeypatch.setattr(marginals, "_BATCH_WORDS", 50)
    [(_, _, batched)] = tag_marginals(tagger.model, [record])
    assert len(text.windows) > 3
    assert len(whole) == len(text.words)
    np.testing.assert_allclose(batched, whole, atol=1e-3)
