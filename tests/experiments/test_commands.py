import json
import shutil
from importlib.resources import files
from pathlib import Path

import pytest
from hydra import compose, initialize_config_module
from seqeval.metrics import f1_score

import nerlift
from nerlift.experiments.config.corpora import locate
from nerlift.experiments.config.validation import validated
from nerlift.experiments.launch.app import register_settings
from nerlift.experiments.run.identity import identity_of

CONF, POSTS = Path(str(files("nerlift.conf"))), Path(str(files("nerlift"))) / "samples" / "sample_posts"
GROUPS = ("data", "embeddings", "gazetteer", "model", "method", "optim", "trainer", "logger")
CHOICES = [
    f"{g}={path.relative_to(CONF / g).with_suffix('')}" for g in GROUPS for path in (CONF / g).rglob("*.yaml")
]
METHODS = sorted(path.stem for path in (CONF / "method").glob("*.yaml"))


def metrics(folder):
    return json.loads(Path(folder, "metrics.json").read_text())


def column_tags(path):
    return [
        [row.split("\t")[-1] for row in block.splitlines()]
        for block in Path(path).read_text("utf-8").strip().split("\n\n")
    ]


def composed(command, *overrides):
    register_settings()
    with initialize_config_module("nerlift.conf", version_base="1.3"):
        return validated(
            compose(command, ["out=o", "data.train=t", "source.model=m", "source.data.train=s", *overrides])
        )


@pytest.mark.parametrize("choice", sorted(CHOICES))
def test_every_shipped_choice_is_valid(choice):
    needs = {"embeddings=file": ["embeddings.path=v"], "gazetteer=folder": ["gazetteer.path=g"]}
    assert composed("train", choice, *needs.get(choice, [])).model["kind"]


def test_hampton_brings_the_papers_training_and_yields_to_overrides():
    settings = composed("train", "model=hampton")
    assert (
        settings.optim.name,
        settings.optim.lr,
        settings.data.batch_size,
        settings.trainer["max_epochs"],
    ) == ("rmsprop", 0.005, 64, 5)
    assert composed("train", "model=hampton", "optim=adam", "data.batch_size=8").optim.name == "adam"


def test_python_and_the_command_share_their_defaults(runs, news_model, posts):
    runs.command(
        "adapt", f"source.model={news_model}", "data=sample_posts", "trainer.max_epochs=1", "out=run"
    )
    by_command = nerlift.AdaptedModule.load_from_checkpoint("run/checkpoints/best.ckpt")
    in_python = nerlift.AdaptedModule.from_source(news_model, posts)
    assert (
        by_command.hparams == in_python.hparams
        and by_command.network.describe() == in_python.network.describe()
    )


@pytest.mark.parametrize("method", METHODS)
def test_each_method_learns_and_seqeval_and_eval_agree_with_its_scores(runs, news_model, vector_file, method):
    source = f"source.model={news_model}", "source.data.train=corpus:sample_news/train.conll"
    small = "model.units=24", "model.char_units=8", f"embeddings.path={vector_file}", "trainer.max_epochs=6"
    done = runs.here(*source, *small, f"method={method}", "data.batch_size=16", "out=run", command="adapt")
    assert done.returncode == 0 and "The model is in run/model" in done.stdout, done.stderr
    assert "Parameter groups" in done.stderr and "of tokens" in done.stderr
    scores = metrics("run")["test"]
    assert f1_score(column_tags(POSTS / "test.conll"), column_tags("run/test.conll")) == pytest.approx(
        scores["f1"]
    )
    assert json.loads(runs.command("eval", "run/model", str(POSTS / "test.conll"), "--json").stdout) == scores
    trained = json.loads(runs.command("eval", "run/model", str(POSTS / "train.conll"), "--json").stdout)
    assert trained["f1"] > 0.02


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["method=init_frozen", "method.psi=0.3"], "method.psi is 0 in init_frozen by definition"),
        (["method=mult"], "Give source.data.train=FILE"),
        (["method.lam=1", "source.data.train=corpus:sample_news/train.conll"], "method.lam is 1.0"),
        (["method.psy=1"], "Did you mean method.psi?"),
        (["method.psi.lstm=1"], "psi names the layer 'lstm'"),
        (["data=conll2003"], "needs a licence"),
        (["method=scratch", "method.keep_labels=true"], "need a source model"),
        (["experiment=table2"], "nerlift reproduce table2"),
        (["gazetteer=folder"], "gazetteer.path"),
    ],
)
def test_a_mistake_gets_one_line_and_no_folder(runs, news_model, monkeypatch, settings, message):
    monkeypatch.delenv("NERLIFT_DATA", raising=False)
    done = runs.here(f"source.model={news_model}", *settings, "out=run", command="adapt")
    assert done.returncode == 1 and message in done.stderr.splitlines()[-1] and not Path("run").exists()


def test_adapt_shows_the_source_before_and_says_how_to_keep_its_types(runs, news_model):
    Path("mine.conll").write_text(
        (POSTS / "train.conll").read_text("utf-8").replace("-place", "-loc"), "utf-8"
    )
    arguments = f"source.model={news_model}", "data=files", "data.train=mine.conll"
    done = runs.here(*arguments, "method.psi=auto", "out=gone", command="adapt")
    assert "Shared types, dev F1" in done.stdout and "psi is" in done.stderr
    assert "MISC, ORG, PER are gone" in done.stdout and "method.keep_labels=true" in done.stdout
    source = metrics("gone")["source"]
    assert [*source["dev"]["types"]] == ["loc"] and sum(source["label_map"]["loc"].values()) == pytest.approx(
        1, abs=0.01
    )

    test = "data.test=mine.conll"
    assert (
        "are gone"
        not in runs.here(*arguments, test, "method.keep_labels=true", "out=kept", command="adapt").stdout
    )
    assert (
        json.loads(runs.command("eval", "kept/model", "mine.conll", "--json").stdout)
        == metrics("kept")["test"]
    )
    everything, sure = (
        [
            e
            for line in runs.command("tag", "kept/model", "mine.conll", *option).stdout.splitlines()
            for e in json.loads(line)["entities"]
        ]
        for option in ([], ["--min-score", "0.6"])
    )
    assert "PER" in {entity["label"] for entity in everything}
    assert everything != sure == [entity for entity in everything if entity["score"] >= 0.6]


@pytest.mark.parametrize(("use", "added"), [("features", 0), ("[rows]", 3), ("[contexts,features]", 240)])
def test_a_gazetteer_has_three_uses(runs, use, added):
    Path("lists").mkdir()
    Path("lists/cities.txt").write_text("London\nParis\nZanzibar\n")
    gazetteer = (
        "gazetteer=folder",
        "gazetteer.path=lists",
        f"gazetteer.use={use}",
        *["gazetteer.types.cities=LOC"] * bool(added),
    )
    assert runs.here(*gazetteer, "out=run").returncode == 0
    shutil.rmtree("lists")
    assert metrics("run")["train_sentences"] == 240 + added
    test = nerlift.read_corpus(POSTS.parent / "sample_news" / "test.conll")
    held = sum(entity.text in ("London", "Paris") for sentence in test for entity in sentence.entities)
    assert metrics("run")["gazetteer"]["test_entities_held"] == held > 0
    assert (nerlift.load("run/model").model.network.gazetteer is not None) == ("features" in use)


def test_a_users_config_folder_adds_a_corpus_a_method_and_an_adapter(runs, news_model, monkeypatch):
    for name, text in {
        "my_adapters.py": "import torch\n"
        "class Scale(torch.nn.Module):\n"
        "    def __init__(self, width, start=1.0):\n"
        "        super().__init__()\n"
        "        self.factor = torch.nn.Parameter(torch.full([width], start))\n"
        "    def forward(self, x, lengths):\n"
        "        return x * self.factor\n",
        "mine/data/gigs.yaml": f"train: {POSTS / 'train.conll'}\ndev: {POSTS / 'dev.conll'}\n",
        "mine/method/scaled.yaml": "defaults: [lift, _self_]\nname: scaled\n"
        "output_adapter: {_target_: my_adapters.Scale, start: 0.9}\n",
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.syspath_prepend(Path.cwd())
    arguments = "-m", f"source.model={news_model}", "data=gigs", "method=scaled", "seed=0,1", "out=sweep"
    done = runs.here(*arguments, "--config-dir", "mine", command="adapt")
    models = sorted(Path("sweep").glob("*/model"))
    assert done.returncode == 0 and len(models) == 2, done.stderr
    assert "my_adapters" not in (models[0] / "config.json").read_text()
    with pytest.raises(nerlift.NerliftError, match=r"'Scale'.*output_adapter="):
        nerlift.load(models[0])
    factor = nerlift.load(
        models[0], output_adapter=__import__("my_adapters").Scale
    ).model.network.output_adapter.factor
    assert 0.01 < factor.std() < 0.5


def test_an_edited_file_of_counts_makes_another_job(tmp_path, news_model):
    counts = tmp_path / "counts.txt"
    given = f"source.model={news_model}", f"data.train={POSTS / 'train.conll'}"
    settings, identities = composed("adapt", *given, f"method.word_adapter.target_counts={counts}"), []
    for text in ("the 5\n", "the 66\n"):
        counts.write_text(text)
        identities.append(identity_of(settings))
    assert identities[0] != identities[1]


def test_a_type_that_the_source_spells_otherwise_keeps_the_users_spelling(runs, news_model):
    text = locate("corpus:sample_news/train.conll", "").read_text("utf-8")
    Path("mine.conll").write_text(text.replace("-LOC", "-Loc"), "utf-8")
    given = ["data=files", "data.train=mine.conll", "method.keep_labels=true"]
    runs.here(f"source.model={news_model}", *given, "out=run", command="adapt")
    assert {*nerlift.load("run").labels} == {"Loc", "MISC", "ORG", "PER"}
    assert json.loads(Path("run/metrics.json").read_text())["source"]["dev"]["types"]["Loc"]["f1"] > 0.5
