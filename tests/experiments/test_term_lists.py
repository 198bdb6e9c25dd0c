import json
from pathlib import Path

import pytest

import nerlift
from nerlift.formats.writing import write_jsonl


@pytest.fixture
def files(runs, posts):
    names = sorted({(entity.label, entity.text) for each in posts for entity in each.entities})
    Path("terms.tsv").write_text("".join(f"{label}\t{text}\n" for label, text in names[::2]), "utf-8")
    Path("raw.txt").write_text("".join(f"{each.text}\n" for each in posts), "utf-8")
    return "data=files", "data.terms=terms.tsv", "data.unlabelled=raw.txt"


@pytest.mark.parametrize("base", ["bilstm", "transformer"])
def test_terms_and_raw_text_are_enough(runs, files, posts, news_model, hub_tagger, base):
    source = news_model if base == "bilstm" else hub_tagger
    done = runs.here(f"source.model={source}", *files, "optim.lr=0.01", "out=run", command="adapt")
    assert not done.returncode, done.stderr
    assert "matches, or about" in done.stderr and "only partly labelled" in done.stdout
    assert json.loads(Path("run/metrics.json").read_text())["estimate"] is None
    assert {*nerlift.load("run").labels} == {span.label for each in posts for span in each.spans}


def test_terms_need_text_and_complete_labels(runs, files):
    assert "complete labels" in runs.here(*files[1:], "data.partial=true").stderr
    assert "Give data.unlabelled=FILE" in runs.here(*files[:2]).stderr


def test_files_that_each_label_some_types_do_not_teach_that_the_others_are_absent(runs, news):
    for name, part, types in (("a", news[::2], {"PER", "MISC"}), ("b", news[1::2], {"LOC", "ORG"})):
        kept = [nerlift.Sentence(s.tokens, [each for each in s.spans if each.label in types]) for s in part]
        with Path(f"{name}.jsonl").open("w", encoding="utf-8") as file:
            write_jsonl(kept, file)
    Path("both.jsonl").write_bytes(Path("a.jsonl").read_bytes() + Path("b.jsonl").read_bytes())

    def recall(train, out):
        given = (
            f"data.train={train}",
            "data.dev=null",
            "data.folds=1",
            "trainer.max_epochs=20",
            "model.units=24",
        )
        assert not runs.here(*given, "optim.lr=0.02", f"out={out}").returncode
        return nerlift.evaluate(nerlift.load(out), news)["recall"]

    assert recall("[a.jsonl,b.jsonl]", "apart") > recall("both.jsonl", "joined") + 0.15
