import errno
import json
import shutil
from pathlib import Path

import pytest
import torch

import nerlift
from nerlift import NerliftError
from nerlift.tagging.folder import save_model
from nerlift.tagging.opening import load_model

TEXTS = ["Maria flew from Zanzibar to London .", "The German chancellor visited Paris and New York"]


@pytest.fixture
def folder(news_model, tmp_path):
    return shutil.copytree(news_model, tmp_path / "my modèl [1]")


def test_a_moved_model_tags_the_same_with_its_inputs_deleted(
    tmp_path, vector_file, news, posts, fit, monkeypatch
):
    monkeypatch.setenv("NERLIFT_CACHE", str(tmp_path / "gone" / "cache"))
    (tmp_path / "gone").mkdir()
    vectors = nerlift.file_vectors(shutil.copy(vector_file, tmp_path / "gone"))
    nerlift.SourceModule.from_corpus(news, vectors).save_model(tmp_path / "gone" / "source")
    gazetteer = nerlift.Gazetteer({"place": ["Zanzibar", "New York"]})
    module = nerlift.AdaptedModule.from_source(
        tmp_path / "gone" / "source", posts, gazetteer=gazetteer, lr=0.02
    )
    fit(module, posts, epochs=6)
    texts = [*TEXTS, *posts]
    expected = module(texts)
    module.save_model(tmp_path / "gone" / "model")
    shutil.move(tmp_path / "gone" / "model", tmp_path / "moved")
    shutil.rmtree(tmp_path / "gone")
    tagger = nerlift.load(tmp_path / "moved")
    assert any(expected) and tagger.tag(texts) == expected
    assert tagger.model.network.base.vectors.lookup(["Zanzibar"]).any()
    assert {file.suffix for file in (tmp_path / "moved").iterdir()} == {".json", ".safetensors", ".md"}


def test_writing_over_a_model_harms_neither_another_nor_one_that_is_loaded(folder, tmp_path):
    tagger = nerlift.load(folder)
    expected = tagger.tag(TEXTS)
    save_model(tagger.model, tmp_path / "other")
    for file in folder.iterdir():
        file.write_bytes(b"x")
    assert any(expected) and tagger.tag(TEXTS) == expected == nerlift.load(tmp_path / "other").tag(TEXTS)


@pytest.mark.parametrize(
    "name", ["config.json", "weights.safetensors", "vectors.safetensors", "vectors.json"]
)
@pytest.mark.parametrize("damage", ["cut", "changed", "deleted", "linked"])
def test_a_damaged_folder_is_refused_by_name(folder, news_model, name, damage):
    content = bytearray((folder / name).read_bytes())
    (folder / name).unlink()
    if damage == "linked":
        (folder / name).symlink_to(news_model / name)
    elif damage != "deleted":
        content[-9] ^= 1
        (folder / name).write_bytes(content[: len(content) // 2] if damage == "cut" else content)
    with pytest.raises(NerliftError, match=r"my modèl \[1\]") as refusal:
        nerlift.load(folder)
    assert "\n" not in str(refusal.value)


def test_a_newer_format_is_refused(folder):
    (folder / "config.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(NerliftError, match=r"format 99.*Upgrade"):
        nerlift.load(folder)


def test_a_save_never_replaces_a_model(folder):
    with pytest.raises(NerliftError, match="already exists"):
        save_model(load_model(folder), folder)


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_save_leaves_nothing(news_model, tmp_path, monkeypatch, fault):
    def fail(*_):
        raise fault

    monkeypatch.setattr(Path, "write_text", fail)
    with pytest.raises(type(fault)):
        save_model(load_model(news_model), tmp_path / "model")
    assert not any(tmp_path.iterdir())


def test_loading_leaves_the_random_state_alone(news_model):
    before = torch.get_rng_state()
    nerlift.load(news_model)
    assert torch.equal(torch.get_rng_state(), before)


def test_the_card_shows_a_users_label_as_text(tmp_path):
    nerlift.SourceModule.from_corpus([nerlift.Sentence(["a"], [(0, 1, "<b>|x")])], 4).save_model(
        tmp_path / "m"
    )
    assert r"| Types | \<b\>\|x |" in (tmp_path / "m" / "README.md").read_text()
