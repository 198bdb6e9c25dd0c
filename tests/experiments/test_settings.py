"""A setting takes effect or is refused."""

import json
import os
import shutil
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path

import pytest
from omegaconf import OmegaConf
from pytorch_lightning import Trainer

import nerlift
from nerlift.experiments.config.corpora import locate
from nerlift.experiments.config.reference import recipe_table
from nerlift.experiments.config.settings import Settings
from nerlift.experiments.run import identity

NEWS = "corpus:sample_news/train.conll"
# For each context of a run, the settings that change it, and those that it refuses.
CHANGE = {
    "": f"""
        seed=1 data.train={NEWS} data.dev={NEWS} data.test={NEWS} data.batch_size=8 data.sentences=30
        data.fraction=0.5 data.folds=2 data.partial=0.5 method.psi=0.2 method.keep_labels=true
        method.sentence_adapter=null method.output_adapter=residual_conv
        method.head_start=false method.tied_tags=false method.reset=[chars]
        method.averaging=0 method.mention_replacement=0 method.recasing=0.9 method.final_fit=false
        method.recipe=plain method.per_base.bilstm.psi=0.1 method.name=mine
        optim.name=rmsprop optim.lr=0.01 optim.decay=false optim.warmup=0.9 optim.clip=0.01
        model.dropout=0.6 optim.per_base.bilstm.lr=0.01
        trainer.limit_train_batches=1 embeddings.path=other.txt gazetteer.path=lists
        source.model=TRANSFORMER
    """,
    "trainer.max_epochs=6 optim.lr=1e-9": "optim.patience=1",
    f"method=mult_init source.data.train={NEWS}": """
        method.lam=0.6 source.data.train=corpus:sample_posts/dev.conll
    """,
    "source.model=TRANSFORMER": "method.tuned_layers=1 method.depth_decay=0.5 method.transformer_lr=0.01",
    "embeddings.path=other.txt": """
        embeddings.dim=8 method.word_adapter.enabled=false method.word_adapter.orthogonal=false
        method.word_adapter.confidence=true method.word_adapter.top_k=40 method.word_adapter.pairs=pairs.txt
        method.word_adapter.source_counts=raw.txt method.word_adapter.target_counts=raw.txt
    """,
    "gazetteer.path=lists gazetteer.use=[rows]": "gazetteer.use=[features] gazetteer.types.person=band",
    "method=scratch embeddings=none": "model.units=5",
    "teacher=SOURCE data=sample_news data.unlabelled=raw.txt": "data.unlabelled=pairs.txt teacher=other",
}
REFUSE = """
    base=transformer data.unlabelled=raw.txt data.format=jsonl data.encoding=utf-16 data.token_column=9
    data.unlabelled_column=a
    data.tag_column=9 data.sentence_column=9 embeddings.kind=none gazetteer.use=[rows] gazetteer.types.a=b
    method.tuned_layers=2 method.depth_decay=0.5 method.transformer_lr=0.1 method.lam=0.5
    method.from_source=false method.word_adapter.top_k=9 model.units=5 model.kind=hampton model.encoder=x
    logger.project=a logger.entity=a logger.group=a logger.tags=[a] logger.offline=true logger.examples=1
    logger.log_model=true trainer.logger=true
"""
# These leave the model as it is, or need a file of their own. Other tests show their effects.
ELSEWHERE = "out resume logger.kind method.fixed method.state_cache data.tag_names data.utf16_offsets"
ELSEWHERE += " data.terms"


def leaves(section, prefix=""):
    for name, value in section.items():
        is_closed = isinstance(value, dict) and value and name not in ("sentence_adapter", "output_adapter")
        yield from leaves(value, f"{prefix}{name}.") if is_closed else [prefix + name]


def test_the_lists_below_cover_the_whole_schema():
    listed = [each.partition("=")[0] for each in " ".join([*CHANGE.values(), REFUSE, ELSEWHERE]).split()]
    assert [
        key
        for key in leaves(asdict(Settings()))
        if not any(f"{each}.".startswith(f"{key}.") for each in listed)
    ] == []


@pytest.fixture
def adapt(runs, news_model, hub_tagger, vector_file, posts):
    rows = vector_file.read_text("utf-8").splitlines()
    other = (f"{row.split()[0]} {later.partition(' ')[2]}\n" for row, later in pairwise(rows))
    Path("other.txt").write_text("".join(other), "utf-8")
    Path("pairs.txt").write_text("London\tParis\n")
    Path("raw.txt").write_text("".join(f"{each.text}\n" for each in posts[100:160]), "utf-8")
    Path("lists").mkdir()
    Path("lists/person.txt").write_text("Emma\n")
    shutil.copytree(Path(__file__).parents[1] / "stored/format-1/transformer", "other")
    common = "source.model=SOURCE data=sample_posts data.dev=null data.test=null"
    common += " data.sentences=50 data.folds=1 trainer.max_epochs=2"

    def adapt(given):
        text = f"{common} {given}".replace("SOURCE", str(news_model)).replace("TRANSFORMER", str(hub_tagger))
        settings = {each.partition("=")[0]: each for each in text.split()}
        shutil.rmtree("run", ignore_errors=True)
        return runs.command("adapt", *settings.values(), "out=run")

    return adapt


@pytest.mark.parametrize("context", CHANGE)
def test_each_setting_changes_the_result(adapt, context):
    def result(given):
        assert not (done := adapt(f"{context} {given}")).returncode, f"{given}: {done.stderr}"
        metrics = json.loads(Path("run/metrics.json").read_text())
        return (
            json.loads(Path("run/model/config.json").read_text())["checksum"],
            metrics["steps"],
            metrics.get("test"),
        )

    usual = result("")
    assert (
        result("") == usual and [given for given in CHANGE[context].split() if result(given) == usual] == []
    )


def test_a_setting_that_would_do_nothing_is_refused_in_one_line(adapt):
    for given in REFUSE.split():
        done = adapt(given)
        assert (
            done.returncode
            and done.stderr.splitlines()[-1].startswith("Error: ")
            and not Path("run").exists()
        ), given
    assert "no effect" in adapt(f"data.dev={NEWS} method.final_fit=true").stderr


def test_in_a_sweep_a_setting_may_be_for_other_jobs(runs, news_model, vector_file):
    given = "-m", f"source.model={news_model}", f"embeddings.path={vector_file}", "method=scratch,lift"
    done = runs.here(*given, "model.units=6", "out=sweep", command="adapt")
    assert not done.returncode
    assert "model.units has no effect on this job: the source's is 24" in done.stderr


def test_every_fit_takes_the_trainers_settings(runs, news_model, monkeypatch):
    fits, fit = [], Trainer.fit
    monkeypatch.setattr(
        Trainer, "fit", lambda self, *given, **more: (fit(self, *given, **more), fits.append(self))
    )
    given = "data.dev=null", "data.sentences=60", "data.folds=2", "method.psi=auto", "trainer.precision=64"
    runs.here(
        f"source.model={news_model}", *given, "trainer.accumulate_grad_batches=2", "out=run", command="adapt"
    )
    assert [(each.precision, each.accumulate_grad_batches) for each in fits] == [("64-true", 2)] * 6


def test_max_steps_is_not_cut_short_by_the_default_epochs(runs):
    runs.here(
        "data.sentences=4", "trainer.max_epochs=null", "trainer.max_steps=320", "optim.patience=99", "out=run"
    )
    assert json.loads(Path("run/metrics.json").read_text())["steps"] == 320


@pytest.mark.parametrize("sweep", [[], ["-m"]])
def test_a_path_may_hold_what_looks_like_an_interpolation(runs, sweep):
    shutil.copy(locate(NEWS, ""), "a ${x} ${seed}.conll")
    assert not runs.here(*sweep, "data.train=a ${x} ${seed}.conll", "seed=3", "out=${y}/${seed}").returncode
    assert len([*Path("${y}/3").rglob("metrics.json")]) == 1


def test_a_task_of_a_slurm_step_writes_its_own_logs(runs):
    done = runs.finish(runs.start("out=run", env={**os.environ, "SLURM_PROCID": "3"}))
    assert "dev/f1" in Path("run/logs/metrics.csv").read_text() and "Epoch" in done.stderr


def test_a_run_is_not_resumed_with_another_upload_or_version(runs, hub_tagger, monkeypatch):
    for revision in "ab":
        shutil.copytree(hub_tagger, revision)
    config, load = ["a/config.json"], nerlift.tagging.opening.load_model
    monkeypatch.setattr(identity, "hub_config", lambda name: Path(config[0]))
    monkeypatch.setattr("nerlift.lexicon.hub.hub_config", lambda name: Path(config[0]))
    monkeypatch.setattr("nerlift.experiments.run.building.load_model", lambda name, **own: load(hub_tagger))
    given = "source.model=me/tagger", "data.sentences=40", "out=run", "resume=true"
    runs.stop_at(2)
    runs.here(*given, command="adapt")
    config[0] = "b/config.json"
    assert "the content of source.model has changed" in runs.here(*given, command="adapt").stderr
    config[0] = "a/config.json"
    monkeypatch.setattr(identity, "version", lambda name: "9.0")
    assert "and is now 9.0" in runs.here(*given, command="adapt").stderr


def test_the_dashboards_drift_is_logged_for_a_transformer_too(runs, hub_tagger):
    runs.here(f"source.model={hub_tagger}", "data.sentences=20", "out=run", command="adapt")
    assert "drift/encoder," in Path("run/logs/metrics.csv").read_text()


def test_the_docs_and_the_help_give_the_recipes_defaults(runs):
    assert recipe_table() in (Path(__file__).parents[2] / "docs/settings.md").read_text("utf-8")
    assert "method.psi=0.6 / 0.15" in runs.command("adapt", "--help").stdout
    assert OmegaConf.create(runs.command("adapt", "--cfg", "job").stdout).method.name == "lift"
