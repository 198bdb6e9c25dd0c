import json
import logging
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import nerlift
from nerlift.cli.main import app
from nerlift.experiments.run import refitting
from nerlift.text.splits.fingerprints import fingerprints


def test_each_size_is_part_of_the_next_and_none_holds_what_is_scored(tagger, news):
    labelled, trained = [replace(each, document=str(n // 5)) for n, each in enumerate(news[:200])], []

    def fit(train):
        trained.append(train)
        return tagger.model

    curve = nerlift.learning_curve(fit, labelled, folds=1, seen=fingerprints(labelled[:50]))
    whole = trained[-1]
    assert trained == [whole[: round(len(whole) / part)] for part in (8, 4, 2, 1)]
    held = [each for each in labelled if each.document not in {each.document for each in whole}]
    assert len(held) + len(whole) == len(labelled)
    assert {*held}.isdisjoint(labelled[:50])
    assert [(point["sentences"], point["f1"]) for point in curve["points"]] == [
        (len(train), nerlift.evaluate(tagger, held)["f1"]) for train in trained
    ]
    assert curve["last_doubling"] == {"gain": 0, "interval": [0, 0]}


def test_a_transformer_has_a_curve(hub_tagger, posts):
    fit = nerlift.Adapting(hub_tagger, trainer={"max_epochs": 1})
    curve = nerlift.learning_curve(fit, posts[:40], folds=1)
    half, whole = curve["points"][-2:]
    assert curve["last_doubling"]["gain"] == pytest.approx(whole["f1"] - half["f1"])
    assert whole["support"] > 0


def test_too_few_labels_are_refused(tagger, news):
    with pytest.raises(nerlift.NerliftError, match="Label more"):
        nerlift.learning_curve(lambda train: tagger.model, news[:1])


def test_a_runs_own_file_is_trained_on_again_with_its_settings(news_model, tmp_path, monkeypatch):
    def run(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False).stdout

    monkeypatch.setattr("sys.argv", [])
    monkeypatch.setattr(logging.getLogger("nerlift"), "propagate", True)
    file, out, fits, side_fit = "corpus:sample_posts/dev.conll", tmp_path / "run", [], refitting.side_fit
    settings = "trainer.max_epochs=2", "method.psi=0.25", "data.folds=1"
    run("adapt", f"source.model={news_model}", f"data.train={file}", f"out={out}", *settings)

    def noted(module, data, arguments, *callbacks):
        fits.append((module.recipe.psi, arguments["max_epochs"]))
        side_fit(module, data, arguments, *callbacks)

    monkeypatch.setattr(refitting, "side_fit", noted)
    assert "last doubling" in run("curve", out, file, "--folds", 1, "--plot", tmp_path / "curve.png")
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert fits == [(0.25, 2)] * 4
    assert run("audit", out / "model", file)
    assert fits == [(0.25, 2)] * 9
    assert run("audit", out, "corpus:sample_posts/test.conll")
    assert len(fits) == 9

    assert json.loads(run("eval", out, file, "--full-json"))["unseen"]["support"] == 0
    assert run("suggest", out, file) == ""
