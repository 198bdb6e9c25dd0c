"""`nerlift vectors`."""

import logging

import numpy as np
import pytest
from scipy.stats import ortho_group
from typer.testing import CliRunner

from nerlift.cli.main import app
from nerlift.lexicon.vectors.files import read_vector_file


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NERLIFT_CACHE", str(tmp_path / "cache"))
    caplog.set_level(logging.INFO, "nerlift")
    (tmp_path / "text.txt").write_text("The cat saw the cat.\n" * 5 + "the Björk\n", encoding="utf-8")
    return tmp_path


def vectors(line):
    return CliRunner().invoke(app, ["vectors", *line.split()])


def test_count():
    assert vectors("count text.txt --top 2").stdout == "cat\t10\nthe\t6\n"
    assert vectors("count text.txt --lower").stdout == "the\t11\ncat\t10\nsaw\t5\n.\t5\nbjörk\t1\n"


def test_train_then_train_towards_it():
    assert "4 words" in vectors("train text.txt --out a.txt --dim 6").stdout
    assert "6 words" in vectors("train text.txt --out b.bin --towards a.txt --cased --min-count 1").stdout
    assert read_vector_file("b.bin").table.shape == (6, 6)
    for line, message in {
        "text.txt --out a.txt": "exists already",
        "text.txt --out c.txt --pull 3": "--towards",
        "text.txt --out c.txt --towards a.txt --dim 7": "has 6 dimensions",
        "text.txt --out c.txt --epochs 0": "epochs is 0",
        "missing.txt --out c.txt": "missing.txt",
    }.items():
        assert message in str(vectors(f"train {line}").exception)


def test_fit_finds_a_rotation_and_a_word_that_is_no_pivot(folder):
    table = np.random.default_rng(0).normal(size=(100, 6))
    rotation = ortho_group.rvs(6, random_state=0)
    for name, last, rows in (("source", "tomorrow", table), ("target", "tmrw", table @ rotation.T)):
        words = [*(f"w{n}" for n in range(99)), last]
        lines = (" ".join([word, *map(str, row)]) for word, row in zip(words, rows, strict=True))
        (folder / name).write_text("\n".join(lines))
    (folder / "counts").write_text("".join(f"w{n}\t{100 - n}\n" for n in range(50)))
    shown = vectors("fit source target --target-counts counts --word tmrw --word zzz --out z.npy").stdout
    assert "50 pivots" in shown and "100% land nearest" in shown
    assert "'tmrw' lands near 'tomorrow'" in shown and "'zzz' has no vector" in shown
    assert np.load("z.npy") == pytest.approx(rotation, abs=0.01)
