import csv
import json
from pathlib import Path

import pytest

import nerlift
from nerlift.experiments.run.estimate import HeldOutPredictions
from nerlift.formats.writing import write_conll
from nerlift.text.splits.fingerprints import count_seen


def metrics(run):
    return json.loads(Path(run, "metrics.json").read_text())


@pytest.fixture
def scored(monkeypatch):
    """Each fold's records, and how many of them its model was trained on."""
    folds, add = [], HeldOutPredictions.add

    def noting(self, model, records):
        folds.append((records, count_seen(records, model.history.trained_on)))
        add(self, model, records)

    monkeypatch.setattr(HeldOutPredictions, "add", noting)
    return folds


def test_a_small_file_is_cross_validated_and_calibrated_out_of_fold(runs, news, scored):
    shown = runs.here("data.dev=null", "trainer.max_epochs=5", "out=run").stdout
    estimate = metrics("run")["estimate"]
    assert sorted(each.text for records, _ in scored for each in records) == sorted(
        each.text for each in news
    )
    assert [seen for _, seen in scored] == [0] * 5 and estimate == {"folds": 5, **metrics("run")["dev"]}
    low, high = estimate["interval"]
    assert (
        f"{100 * low:.1f} to {100 * high:.1f}, from {sum(len(each.spans) for each in news)} entities" in shown
    )
    runs.here("data.dev=null", "trainer.max_epochs=5", "data.folds=1", "out=once")
    heads = [nerlift.load(run).model.network.head for run in ("run", "once")]
    assert heads[0].scores.weight.equal(heads[1].scores.weight) and not heads[0].calibration.equal(
        heads[1].calibration
    )


def test_the_estimate_is_not_the_best_of_the_dev_checks(runs):
    runs.here("optim.lr=0.5", "optim.decay=false", "trainer.max_epochs=8", "seed=1", "out=run")
    with Path("run/logs/metrics.csv").open() as file:
        checks = [float(row["dev/f1"]) for row in csv.DictReader(file) if row["dev/f1"]]
    assert metrics("run")["estimate"]["f1"] == pytest.approx(checks[-1]) != max(checks)
    assert metrics("run")["dev"]["f1"] == pytest.approx(max(checks))


def test_a_grown_file_is_scored_only_on_its_new_sentences(runs, news_model, posts, scored):
    def adapt(source, size, out):
        with Path("mine.conll").open("wb") as file:
            write_conll(posts[:size], file)
        scored.clear()
        settings = (
            f"source.model={source}",
            "data.train=mine.conll",
            "data.dev=null",
            "data.folds=2",
            f"out={out}",
        )
        return runs.here(*settings, command="adapt")

    adapt(news_model, 140, "first")
    adapt("first/model", 240, "second")
    assert {each for records, _ in scored for each in records} <= {*posts[140:]} and len(scored) == 2
    assert (
        "say nothing of new text" in adapt("second", 240, "third").stdout
        and metrics("third")["estimate"] is None
    )


def test_folds_with_a_dev_file_are_refused(runs):
    assert "data.folds needs a run with no dev file" in runs.here("data.folds=3", "out=run").stderr
