"""Domain vectors, on text whose words fall into two topics."""

from random import Random

import numpy as np
import pytest
import torch

from nerlift.errors import NerliftError
from nerlift.lexicon.vectors.files import read_vector_file
from nerlift.lexicon.vectors.negative_sampling import END, NEGATIVES, update
from nerlift.lexicon.vectors.skip_gram import Pull, SkipGram, train_vectors

TOPICS = [[f"{topic}{n}" for n in range(20)] for topic in ("Cat", "Tax")]
WORDS = [word.lower() for topic in TOPICS for word in topic]
SMALL = SkipGram(dim=8, epochs=3)


@pytest.fixture
def text(tmp_path):
    random = Random(0)
    lines = (" ".join(random.choices(TOPICS[n % 2], k=10)) for n in range(2000))
    (path := tmp_path / "text.txt").write_text("\n".join(lines))
    return path


def table(path):
    file = read_vector_file(path)
    return file.table[[file.row_of[word] for word in WORDS]]


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.bin"])
def test_words_of_a_topic_lie_together_and_a_seed_repeats(tmp_path, text, name):
    for out in (tmp_path / name, tmp_path / f"again.{name}"):
        assert train_vectors([text], out, SMALL) == 40
    assert (tmp_path / name).read_bytes() == out.read_bytes()
    products = table(out) @ table(out).T
    assert min(products[:20, :20].min(), products[20:, 20:].min()) > products[:20, 20:].max()


def test_the_pull_follows_frequency_in_the_source(tmp_path, text, glove_file):
    source = np.random.default_rng(0).normal(size=(40, 6))
    counts = {word.title(): [10**6, 10**3, 0, 10**6][n % 4] for n, word in enumerate(WORDS)}
    listed = [n for n in range(40) if n % 4 < 3]
    vectors = glove_file([WORDS[n] for n in listed], source[listed])
    distances = {}
    for strength in (10, 1000):
        train_vectors([text], out := tmp_path / "pulled.bin", SMALL, Pull(vectors, counts, strength))
        distances[strength] = np.linalg.norm(table(out) - source, axis=1).reshape(10, 4).mean(axis=0)
    frequent, rare, uncounted, unlisted = distances[10]
    assert frequent < 1 < 1.5 < rare and min(uncounted, unlisted) > 2
    assert distances[1000][1] < rare / 2


def test_an_update_follows_autograds_gradient_and_stays_in_its_document():
    start = np.random.default_rng(0).normal(size=(3, 4, 5)).astype(np.float32)
    table, outputs, anchors = start.copy()
    weights, rate = np.array([0.7, 0, 1, 0]), 0.0001
    text, noise = np.array([0, 1, END, 2]), np.array([3], np.int32)
    update(text, table, outputs, anchors, weights, noise, 5, rate, np.random.default_rng(0))

    vectors, contexts, sources = torch.tensor(start, requires_grad=True).unbind()
    scores, fit = vectors @ contexts.T, torch.nn.functional.logsigmoid
    gain = fit(scores[0, 1]) + fit(scores[1, 0]) + NEGATIVES * fit(-scores[:2, 3]).sum()
    gain = gain - weights[0] / 2 * (vectors[0] - sources[0]).square().sum()
    wanted = torch.stack(torch.autograd.grad(gain, [vectors, contexts]))
    np.testing.assert_allclose((np.stack([table, outputs]) - start[:2]) / rate, wanted, atol=0.05)


def test_too_little_text_and_no_shared_word_are_refused(tmp_path, text, glove_file):
    out = tmp_path / "out.bin"
    with pytest.raises(NerliftError, match="No word occurs 9000 times"):
        train_vectors([text], out, SkipGram(min_count=9000))
    with pytest.raises(NerliftError, match="No word of the text"):
        train_vectors([text], out, SMALL, Pull(glove_file(["x"], [[1.0, 2.0]]), {"x": 1}))
    assert not out.exists()
