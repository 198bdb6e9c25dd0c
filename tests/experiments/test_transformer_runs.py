"""`train`, `adapt`, `tag` and `eval` with a transformer as the base or as the teacher."""

import csv
import json
from pathlib import Path

import pytest
from omegaconf import OmegaConf

import nerlift
from nerlift.experiments.config import defaults
from nerlift.experiments.config.corpora import locate
from nerlift.formats.writing import write_jsonl
from nerlift.recipe import SETTINGS

GERMAN = [
    ("Angela Merkel besuchte gestern München .", [(0, 2, "PER"), (4, 5, "LOC")]),
    ("In Köln traf Jürgen seine Schwester .", [(1, 2, "LOC"), (3, 4, "PER")]),
    ("Die Züge nach Zürich fahren wieder .", [(3, 4, "LOC")]),
]


def metrics(folder):
    return json.loads(Path(folder, "metrics.json").read_text())


def config(folder):
    return OmegaConf.load(Path(folder, "config.yaml"))


def adapt(runs, source, *given):
    done = runs.command(
        "adapt", f"source.model={source}", "data=sample_posts", "trainer.max_epochs=2", *given
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture
def raw(tmp_path):
    parts = [
        nerlift.read_corpus(locate(f"corpus:sample_news/{part}.conll", "")) for part in ("train", "test")
    ]
    (tmp_path / "raw (1).txt").write_text(
        "".join(f"{each.text}\n" for part in parts for each in part), "utf-8"
    )
    return "data.unlabelled=raw (1).txt"


def test_each_base_gets_its_own_defaults_in_one_sweep_and_python_has_the_same(
    runs, hub_tagger, news_model, posts
):
    adapt(runs, f"{hub_tagger},{news_model}", "-m", "out=sweep")
    jobs = {config(job).source.model: config(job) for job in Path("sweep").glob("*-*")}
    for source, job in jobs.items():
        recipe = nerlift.AdaptedModule.from_source(source, posts[:20]).recipe
        for name, about in SETTINGS.items():
            given = OmegaConf.select(job, about.key + ".kind" * name.endswith("adapter")) if about.key else 1
            assert given == getattr(recipe, name) or name == "reset", name
    assert jobs[str(hub_tagger)].method.psi < jobs[str(news_model)].method.psi


def test_a_given_value_wins_and_an_adapted_transformer_is_known_as_one(runs, hub_tagger):
    done = adapt(runs, hub_tagger, "method.psi=0.6", "optim.lr=0.004", "method.tuned_layers=1", "out=first")
    assert "learning rate 0.0024" in done.stderr and done.stderr.count("frozen") == 3
    assert "What the source model called each type" in done.stdout
    done = adapt(runs, "first/model", "method.tuned_layers=all", "out=second")
    assert "frozen" not in done.stderr and config("second").optim.lr < 0.004
    assert nerlift.load("second").model.size == nerlift.load("first").model.size


def test_a_transformer_never_gets_a_bilstms_rates_because_the_hub_failed_once(runs, hub_tagger, monkeypatch):
    monkeypatch.setattr(defaults, "model_config", lambda _: {})
    done = runs.here(f"source.model={hub_tagger}", "out=run", command="adapt")
    assert done.returncode and "when the defaults were chosen" in done.stderr


def test_a_resumed_run_and_one_from_the_cache_end_alike(runs, hub_tagger):
    given = [f"source.model={hub_tagger}", "method.tuned_layers=1"]
    runs.stop_at(7)
    assert runs.here(*given, "out=stopped", command="adapt").returncode
    runs.here(*given, "out=stopped", "resume=true", command="adapt")
    runs.here(*given, "out=whole", command="adapt")
    assert runs.result("stopped") == runs.result("whole")


def test_two_processes(runs, hub_tagger):
    adapt(runs, hub_tagger, "method.tuned_layers=1", "trainer=ddp", "trainer.accelerator=cpu", "out=ddp")
    scores = json.loads(
        runs.command("eval", "ddp/model", str(locate("corpus:sample_posts/dev.conll", "")), "--json").stdout
    )
    assert scores == metrics("ddp")["dev"]


def test_a_hub_tagger_is_scored_as_it_is(runs, hub_tagger):
    gold = str(locate("corpus:sample_news/test.conll", ""))
    scores = json.loads(runs.command("eval", str(hub_tagger), gold, "--json").stdout)
    adapt(runs, hub_tagger, "data=sample_news", "out=news")
    assert metrics("news")["source"]["test"]["types"] == {
        name: scores["types"][name] for name in ("LOC", "PER")
    }
    tagged = runs.command("tag", str(hub_tagger), gold).stdout.splitlines()
    assert any(json.loads(line)["entities"] for line in tagged)


def test_another_language_from_a_bare_encoder_to_a_student(runs, make_encoder):
    records = [
        {"tokens": [*text.split(), str(number)], "spans": spans}
        for number in range(30)
        for text, spans in GERMAN
    ]
    with Path("de.jsonl").open("wb") as file:
        write_jsonl([nerlift.Sentence(**record) for record in records], file)
    Path("roh.txt").write_text(
        "".join(f"{text} {n}\n" for n in range(50, 200) for text, _ in GERMAN), "utf-8"
    )
    encoder, common = make_encoder("xlm-roberta", tags=None), ["data.train=de.jsonl", "optim.lr=0.01"]
    runs.command("train", "model=transformer", f"model.encoder={encoder}", *common, "out=lehrer")
    runs.command(
        "train", "teacher=lehrer", "data.unlabelled=roh.txt", *common, "trainer.max_epochs=4", "out=klein"
    )
    student = nerlift.load("klein")
    assert student.model.network.base.vectors.name == encoder.name
    assert [entity[:2] for entity in student.tag([GERMAN[1][0]])[0]] == [("Köln", "LOC"), ("Jürgen", "PER")]


def test_a_student_with_no_labelled_text(runs, news_model, raw):
    done = runs.command("train", f"teacher={news_model}", raw, "trainer.max_epochs=1", "out=student")
    assert "agreement with the teacher" in done.stderr and "Teacher and student" in done.stdout
    assert metrics("student")["teacher"]["dev"]["f1"] == 1


def test_a_table_of_raw_text_gives_a_text_a_row(runs, news_model, news, posts):
    with Path("raw.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [(n, news[n].text, posts[n].text) for n in range(60)]
        csv.writer(file).writerows([("id", "story", "reply"), *rows])
    given = "train", f"teacher={news_model}", "data.unlabelled=raw.csv", "trainer.max_epochs=1", "out=student"
    assert "data.unlabelled_column" in runs.command(*given).stderr
    assert "Raw sentences: 60" in runs.command(*given, "data.unlabelled_column=story").stderr


def test_a_student_that_starts_from_a_source_never_sees_the_test_text(runs, news_model, raw):
    gold = locate("corpus:sample_news/test.conll", "")
    done = adapt(
        runs, news_model, f"teacher={news_model}", raw, "data=sample_news", "data.sentences=50", "out=student"
    )
    found = metrics("student")
    assert found["train_sentences"] > 200
    assert "was trained on" not in runs.command("eval", "student", str(gold)).stderr
    assert found["teacher"]["test"] == json.loads(
        runs.command("eval", str(news_model), str(gold), "--json").stdout
    )
    assert f"{found['student']['tokens_per_second']:,}" in done.stdout


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["train", "teacher=some/where"], "needs raw text"),
        (["train", "data=sample_news", "model=transformer", "embeddings=none"], "has its own input vectors"),
        (["train", "data=sample_news", "model=transformer", "model.units=3"], "no setting model.units"),
        (["train", "data=sample_news", "model=transformer", "model.encoder=./gone"], "no folder gone"),
    ],
)
def test_refusals(runs, hub_tagger, given, message):
    if "model=transformer" in given and "encoder" not in given[-1]:
        given = [*given, f"model.encoder={hub_tagger}"]
    done = runs.command(*given, "out=run")
    assert done.returncode and message in done.stderr and not Path("run").exists()
