import numpy as np
import pytest
from scipy.stats import binomtest

from nerlift import Sentence, Span
from nerlift.text.scoring.counts import score_records
from nerlift.text.scoring.intervals import f1_interval


def test_independent_spans_get_wilsons_interval():
    wilson = binomtest(700, 1000).proportion_ci(method="wilson")
    found = f1_interval([(1, 1, 1)] * 700 + [(0, 0, 1)] * 300)
    assert found == pytest.approx([2 * end / (1 + end) for end in wilson], abs=1e-4)


def test_a_few_spans_that_are_all_right_prove_little():
    low, high = f1_interval([(1, 1, 1)] * 9)
    assert low < 0.85 and high == 1 and f1_interval([]) == (0, 1)


@pytest.mark.parametrize("documents", [8, 60])
def test_it_covers_the_truth_where_documents_differ(documents):
    random, covered = np.random.default_rng(0), 0
    for _ in range(400):
        sizes = random.integers(1, 20, documents)
        correct = random.binomial(sizes, random.beta(4, 1, documents))
        low, high = f1_interval([*zip(correct, correct, sizes, strict=True)])
        covered += low <= 2 * 0.8 / 1.8 <= high
    assert 0.91 < covered / 400 < 0.99


def test_a_span_that_overlaps_another_counts_too():
    record = Sentence(["Bank", "of", "Oslo"], [(0, 3, "ORG")], overlapped=[Span(8, 12, "LOC")])
    scores = score_records([record], [[Span(0, 12, "ORG")]])
    assert (scores["precision"], scores["recall"], scores["support"]) == (1, 0.5, 2)
