"""Every shipped experiment at a tiny size, on stand-ins for its corpora that are cut from the samples."""

import csv
import json
import re
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from omegaconf import OmegaConf
from typer.testing import CliRunner

from nerlift.cli.main import app
from nerlift.errors import NerliftError
from nerlift.experiments.config.corpora import locate
from nerlift.experiments.config.plans import load_plan, shipped_names

TINY = {
    "general": "file",
    "general_path": "corpus:general.txt",
    "steps": 2,
    "check_every": 2,
    "source_epochs": 1,
    "psi": "0.6",
    "lam": "0.3",
    "psi_points": "0.0,0.6",
    "tagger": "tagger",
    "encoder": "tagger",
    "fractions": "0.5,1.0",
}
TINIER = {
    "hampton": ["check_every=1.0", "trainer.max_epochs=1"],
    "table2": ["psi=0.6,1.0"],
    "psi": ["trainer.max_epochs=1", "grid=0.3,0.6"],
    **{name: ["trainer.max_epochs=1"] for name in ("lift", "small", "transformers", "convergence")},
    "ablation": ["trainer.max_epochs=1", "data.batch_size=8"],
}


@pytest.fixture(scope="module")
def data(tmp_path_factory, hub_tagger):
    folder = tmp_path_factory.mktemp("données (1)")

    def write(name, text):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")

    def sentences(sample):
        return locate(f"corpus:{sample}/train.conll", "").read_text(encoding="utf-8").strip().split("\n\n")

    news, posts = sentences("sample_news"), sentences("sample_posts")
    news_with_columns = [sentence.replace("\t", "\tNN\tI-NP\t") for sentence in news]
    domains = ("ai", "literature", "music", "politics", "science")
    targets = ("ritter", "wnut16", "wnut17", *(f"crossner/{domain}" for domain in domains), "bc2gm")
    texts = {"conll2003": news_with_columns, **{name: posts[26 * n :] for n, name in enumerate(targets)}}
    for corpus, text in texts.items():
        for part, start, end in (("train", 0, 16), ("dev", 16, 22), ("test", 22, 28)):
            write(f"{corpus}/{part}.txt", "\n\n".join(text[start:end]) + "\n")
    for name in "abeghf":
        write(f"btc/{name}.conll", "\n\n".join(posts[:12] if name == "f" else news[ord(name) :: 40]) + "\n")
    write("fewnerd/all-types.txt.gz", "\n\n".join(news[:40]) + "\n")
    shutil.copytree(hub_tagger, folder / "tagger")
    raw = [[" ".join(re.findall(r"^\S+", s, re.MULTILINE)) for s in text] for text in (news, posts)]
    for name, lines in zip(("news", "tweets"), raw, strict=True):
        write(f"unlabelled/{name}.txt.gz", "\n".join(lines))
    words, random = sorted({*" ".join(raw[0] + raw[1]).split()}), np.random.default_rng(0)
    write("general.txt", "".join(f"{word} {' '.join(map(str, random.random(8)))}\n" for word in words))
    write("lexicons/Test_Set_3802_Pairs.txt", "my\tthe\n")
    write("gazetteers/annie/lists.def", "city.lst:location:city\n")
    write("gazetteers/annie/city.lst", "Berlin\nLagos\n")
    return folder


@pytest.fixture(autouse=True)
def environment(data, monkeypatch):
    monkeypatch.setenv("NERLIFT_DATA", str(data))
    monkeypatch.setenv("NERLIFT_CACHE", str(data / "cache"))
    monkeypatch.chdir(data)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def reproduce(name, out, *given):
    options = load_plan(name)[0].options
    tiny = [f"{key}={value}" for key, value in TINY.items() if key in options]
    arguments = ["reproduce", name, f"out={out}", "seeds=0", *tiny, *TINIER.get(name, ()), *given]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    with (out / Path(name).stem / "runs.csv").open(encoding="utf-8") as file:
        return [*csv.DictReader(file)]


@cache
def shipped(name, data):
    """The experiments share their jobs, as they do for a user."""
    return reproduce(name, data / "out")


def config(run):
    return OmegaConf.load(Path(run["folder"], "config.yaml"))


def weights(run):
    return Path(run["folder"], "model/weights.safetensors").read_bytes()


@pytest.mark.parametrize("name", shipped_names())
def test_every_row_trains_a_model_of_its_own(data, name):
    plan, runs = load_plan(name)[0], shipped(name, data)
    chosen = [run for run in runs if run["chosen"] == "True"]
    assert {run["row"] for run in chosen} == {row.name for row in plan.rows}
    assert len({*map(weights, chosen)}) == len(chosen)
    assert all(run["dev_f1" if name == "ablation" else "test_f1"] for run in runs)
    assert ".png)" in (data / "out" / name / "report.md").read_text(encoding="utf-8")


def test_table_5_pairs_each_row_with_its_source(data):
    chosen = {(r["row"], r["column"]): config(r) for r in shipped("table5", data)}
    assert ("M-300", "ritter") in chosen and ("M-300", "wnut16") not in chosen
    assert chosen["M-200", "wnut16"].source.data.train == "corpus:conll2003/train.txt"

    def source(row):
        return OmegaConf.load(Path(chosen[row, "ritter"].source.model).with_name("config.yaml"))

    assert (source("I-200").model.units, source("I-300").model.units) == (100, 150)
    assert "source_emb" in source("Lin & Lu, domain vectors").embeddings.path


OWN = """
defaults: [shared/lin_lu, _self_]
title: Mine
rows:
  - {name: tuned, settings: [method=init_finetune, "optim.lr=0.01,0.02,0.03"]}
  - {name: ablated, like: tuned, settings: [method.head_start=true]}
"""


def test_a_file_of_your_own_is_tuned_on_dev_and_only_missing_jobs_run(data, tmp_path):
    (file := tmp_path / "mine.yaml").write_text(OWN)
    runs = reproduce(str(file), tmp_path)
    for run in runs:
        metrics = json.loads((path := Path(run["folder"], "metrics.json")).read_text())
        is_middle = config(run).optim.lr == 0.02
        metrics["dev"]["f1"], metrics["test"]["f1"] = (0.9, 0.0) if is_middle else (0.1, 1.0)
        path.write_text(json.dumps(metrics))
    before = {path: path.stat().st_mtime_ns for path in tmp_path.glob("jobs/*/metrics.json")}
    runs = reproduce(str(file), tmp_path, "seeds=0,1")
    assert [(r["row"], r["seed"], config(r).optim.lr) for r in runs if r["chosen"] == "True"] == [
        (row, seed, 0.02) for row in ("tuned", "ablated") for seed in "01"
    ]
    assert len(runs) == 6 and before == {path: path.stat().st_mtime_ns for path in before}


def test_the_full_grid_is_one_option():
    plan, _ = load_plan("table2", ["grid=full"])
    assert f"method.psi={','.join(str(n / 10) for n in range(1, 11))}" in plan.rows[-1].settings
    assert load_plan("table5", ["grid=full"])[0].rows[3].only is None


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("table9", [], "Choose from ablation"),
        ("table2", ["seed=3"], "sets seed job by job"),
        ("table2", ["sedes=3"], "has no option sedes"),
        ("table2", ["seeds=0,0"], "all different"),
        ("table2", ["seeds=one"], "cannot be used"),
        ("table2", ["optim.lr=1,2"], "several values"),
        ("table2", ["optim.rate=1"], "no setting optim.rate"),
        ("table2", ["target=riter"], "Did you mean data=ritter"),
        ("table2", ["lam=0.3,1.5"], "method.lam is 1.5"),
        ("table2", ["source=ontonotes"], "needs a licence"),
        ("table3", ["target_text=missing.txt"], "missing.txt"),
    ],
)
def test_mistakes_are_refused_before_any_job(tmp_path, name, given, message):
    with pytest.raises(NerliftError, match=message):
        reproduce(name, tmp_path / "out", *given)
    assert not (tmp_path / "out").exists()
