"""What a run may leak, share and delete."""

import json
import re
import shutil
from pathlib import Path

import pytest
import torch
from pytorch_lightning import Trainer

import nerlift
from nerlift.text.splits.fingerprints import fingerprint

SECRET = nerlift.Sentence(["Patient", "Quillfeather", "has", "number", "90210555"], [(1, 2, "person")])


def content(folder):
    return b"".join(file.read_bytes() for file in Path(folder).iterdir())


@pytest.mark.parametrize(
    "settings",
    [
        ["method.keep_labels=true"],
        ["gazetteer=folder", "gazetteer.path=lists", "gazetteer.use=[rows,contexts]"],
        ["teacher=first", "data.unlabelled=raw.txt"],
    ],
    ids=["kept types", "gazetteer", "student"],
)
def test_a_model_folder_holds_no_word_or_hash_of_its_training_text(runs, news_model, settings):
    samples = Path(nerlift.__file__).parent / "samples"
    secret = "Patient O\nQuillfeather B-person\nhas O\nnumber O\n90210555 O\n\n"
    Path("mine.conll").write_text(
        secret * 3 + (samples / "sample_posts/train.conll").read_text("utf-8"), "utf-8"
    )
    Path("raw.txt").write_text("We told Quillfeather about it.\n" * 3)
    Path("lists").mkdir()
    Path("lists/person.txt").write_text("Ann Quillfeather\nBo Quillfeather\n")
    given = f"source.model={news_model}", "data.train=mine.conll"
    if "teacher=first" in settings:
        runs.here(*given, "out=first", command="adapt")
    assert not runs.here(*given, *settings, "out=run", command="adapt").returncode
    hashed = fingerprint(SECRET).to_bytes(8, "little")
    assert not re.search(b"Quillfeather|90210555|" + hashed.hex().encode(), content("run/model"))
    assert fingerprint(SECRET) in nerlift.load("run").trained_on == nerlift.load("run/model").trained_on
    moved = nerlift.load(shutil.copytree("run/model", "elsewhere/model"))
    assert not moved.trained_on and moved.tag([SECRET]) == nerlift.load("run").tag([SECRET])


def test_a_learned_vocabulary_is_sorted_and_has_no_counts(runs):
    runs.here("out=news")
    runs.here("source.model=news", "out=posts", command="adapt")
    [part] = json.loads(Path("posts/model/config.json").read_text())["parts"]
    vocabulary = part["network"]["base"]["words"]["vocabulary"]
    assert {"London", "my"} <= {*vocabulary} and vocabulary == sorted(vocabulary)
    assert "a sorted vocabulary" in Path("posts/model/README.md").read_text()


def test_another_models_history_is_not_taken(runs, news_model):
    runs.here("out=run")
    assert not nerlift.load(shutil.copytree(news_model, "run/other")).trained_on


def test_only_a_sweeps_jobs_share_their_vectors_and_only_to_read(runs, news_model):
    runs.here(f"source.model={news_model}", "out=alone", command="adapt")
    assert {table.stat().st_nlink for table in Path("alone").rglob("vectors.safetensors")} == {1}
    runs.here("-m", f"source.model={news_model}", "seed=0,1", "out=sweep", command="adapt")
    tables = [table.stat() for table in Path("sweep").rglob("vectors.safetensors")]
    assert len(tables) == 4 and {(table.st_nlink, table.st_mode & 0o222) for table in tables} == {(5, 0)}


@pytest.mark.parametrize("identity", ['{"name": "Ann"}', "[]", "not JSON"])
@pytest.mark.parametrize("resume", ["false", "true"])
def test_a_folder_that_only_looks_like_a_run_is_left_alone(runs, identity, resume):
    Path("mine/logs").mkdir(parents=True)
    for name in ("identity.json", "config.yaml", "logs/app.log", ".lock"):
        Path("mine", name).write_text(identity)
    before = runs.files("mine")
    assert "cannot tell that it wrote them" in runs.here("out=mine", f"resume={resume}").stderr
    assert runs.files("mine") == before


def test_clearing_a_failed_run_spares_what_the_user_added(runs):
    runs.at_step(1, lambda: (_ for _ in ()).throw(OSError("full")))
    assert runs.here("out=run").returncode
    added = [
        Path("run", name) for name in ("logs/notes.txt", "checkpoints/mine.ckpt", ".notes.0123abcd.partial")
    ]
    for path in added:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    assert not runs.here("out=run").returncode and all(path.read_text() == "mine" for path in added)


def flip_a_weight(path):
    weight = torch.load(path, weights_only=True)["state_dict"]["network.base.encoder.input"].numpy().tobytes()
    stored = bytearray(path.read_bytes())
    stored[stored.index(weight) + 40] ^= 1
    path.write_bytes(stored)


@pytest.mark.parametrize(
    ("name", "harm", "message"),
    [
        ("last", flip_a_weight, "damaged"),
        ("best", flip_a_weight, "damaged"),
        ("best", Path.unlink, "missing"),
    ],
)
def test_a_damaged_or_missing_checkpoint_is_named_and_the_advice_works(runs, name, harm, message):
    runs.stop_at(10)
    runs.here("out=run")
    harm(Path(f"run/checkpoints/{name}.ckpt"))
    refusal = runs.here("out=run", "resume=true").stderr
    assert f"{name}.ckpt is {message}" in refusal and "Epoch" not in refusal and "room" not in refusal
    shutil.rmtree("run/checkpoints")
    assert not runs.here("out=run", "resume=true").returncode


def test_a_stock_trainer_refuses_a_damaged_checkpoint_and_one_for_other_words(news, posts, fit, tmp_path):
    fit(nerlift.SourceModule.from_corpus(news, 8), news[:16]).save_checkpoint(path := tmp_path / "last.ckpt")
    trainer = Trainer(max_epochs=2, logger=False, enable_checkpointing=False)
    with pytest.raises(nerlift.NerliftError, match="other words or letters"):
        trainer.fit(nerlift.SourceModule.from_corpus(posts, 8), nerlift.NerDataModule(posts), ckpt_path=path)
    flip_a_weight(path)
    with pytest.raises(nerlift.NerliftError, match="damaged"):
        trainer.fit(nerlift.SourceModule.from_corpus(news, 8), nerlift.NerDataModule(news), ckpt_path=path)
