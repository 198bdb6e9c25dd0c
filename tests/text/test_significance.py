"""The randomization test against full enumeration, and the bootstrap against scipy's."""

import json
from itertools import product

import numpy as np
import pytest
from scipy.stats import bootstrap
from typer.testing import CliRunner

from nerlift.cli.main import app
from nerlift.text.scoring.significance import compare_counts, record_counts
from nerlift.text.sentence import Sentence


def tagger(random, gold, recall):
    correct = random.binomial(gold, recall)
    return np.stack([correct, gold + correct + random.binomial(1, 0.3, len(gold))], axis=1).astype(float)


def f1(counts):
    return 2 * sum(row[0] for row in counts) / sum(row[1] for row in counts)


@pytest.mark.parametrize("seed", range(3))
def test_the_p_value_is_that_of_every_shuffle(seed):
    random = np.random.default_rng(seed)
    gold = random.integers(1, 3, 11)
    a, b = tagger(random, gold, 0.5), tagger(random, gold, 0.8)
    shuffles = [np.array(swaps)[:, None] for swaps in product([False, True], repeat=len(gold))]
    differences = [abs(f1(np.where(s, a, b)) - f1(np.where(s, b, a))) for s in shuffles]
    exact = np.mean(np.array(differences) >= abs(f1(b) - f1(a)) - 1e-12)
    result = compare_counts(a, b, trials=100_000)
    assert result.p_value == pytest.approx(exact, abs=0.006)
    assert result.difference == pytest.approx(f1(b) - f1(a))


def test_the_interval_is_scipys():
    random = np.random.default_rng(0)
    gold = random.integers(0, 4, 200)
    a, b = tagger(random, gold, 0.6), tagger(random, gold, 0.7)

    def difference(*columns, axis):
        a_right, a_all, b_right, b_all = (column.sum(axis) for column in columns)
        return 2 * b_right / b_all - 2 * a_right / a_all

    expected = bootstrap([*a.T, *b.T], difference, paired=True, method="percentile", rng=random)
    assert compare_counts(a, b)[2:] == pytest.approx(tuple(expected.confidence_interval), abs=0.004)


@pytest.mark.parametrize("counts", [[[1, 2], [0, 3]], [[0, 0]]])
def test_equal_predictions_do_not_differ(counts):
    assert compare_counts(np.array(counts), np.array(counts)) == (0, 1, 0, 0)


def test_counts_follow_the_gold_records_however_the_predictions_are_cut():
    gold = [Sentence(["Ana", "Li's"], [(0, 1, "PER")]), Sentence(["in", "New-York"], [(1, 2, "LOC")])]
    tokens = ["Ana", "Li", "'s", "in", "New", "-", "York"]
    found = [Sentence(tokens, [(0, 2, "PER"), (3, 4, "ORG"), (4, 7, "LOC")])]
    assert record_counts(gold, found).tolist() == [[0, 2], [1, 3]]


def test_the_command(tmp_path):
    def compare(*arguments):
        return CliRunner().invoke(
            app, ["compare", *(str(tmp_path / a) for a in arguments[:3]), *arguments[3:]]
        )

    for name, right in (("gold", 8), ("a", 3), ("b", 8)):
        rows = (f"Ana{n}\t{'B-PER' if n < right else 'O'}\nsang\tO\n\n" for n in range(8))
        (tmp_path / name).write_text("".join(rows))
    (tmp_path / "other").write_text("Bo\tB-PER\nsang\tO\n")
    result = json.loads(compare("gold", "a", "b", "--json").stdout)
    assert (result["a"]["f1"], result["b"]["f1"], result["records"]) == (6 / 11, 1, 8)
    # Five sentences differ, and only swapping none or all of them is as extreme.
    assert result["p_value"] == pytest.approx(2 / 32, abs=0.008)
    assert "B less A: -45.45" in compare("gold", "b", "a").stdout
    assert "same text" in str(compare("gold", "a", "other").exception)
