import json
from copy import deepcopy
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

import nerlift
from nerlift import NerliftError, Sentence
from nerlift.experiments.sources import accurate, fast
from nerlift.experiments.sources.cards import card
from nerlift.experiments.sources.corpora import CORPORA, _with_whole_handles
from nerlift.lexicon.hub import ACCURATE, FAST, MULTILINGUAL, model_folder
from nerlift.nn.bases.transformer import pinned
from nerlift.nn.network import Network
from nerlift.nn.text import Text
from nerlift.tagging.opening import load_model
from nerlift.training.adapting.default_source import default_source
from nerlift.training.adapting.transfer import labels_of

GERMAN = Sentence(
    [
        "Der",
        "Zug",
        "nach",
        "Köln",
        "fährt",
        "heute",
        "leider",
        "erst",
        "am",
        "späten",
        "Nachmittag",
        "vom",
        "Hauptbahnhof",
        "ab",
    ]
)


@pytest.mark.parametrize("name", [ACCURATE, FAST])
def test_a_shipped_model_tags_and_its_card_gives_credit(name, needs_hub):
    if name == ACCURATE:
        needs_hub("FacebookAI/roberta-base")
    [entities] = nerlift.load(name).tag(["Nina Simone was born in North Carolina in 1933."])
    assert [(each.text, each.label.partition("-")[0]) for each in entities] == [
        ("Nina Simone", "person"),
        ("North Carolina", "location"),
    ]
    assert (model_folder(name) / "README.md").read_text("utf-8") == card(name)


def test_the_shipped_vectors_are_narrowed_as_any_others_are():
    assert [nerlift.subword_vectors(FAST, dim).dim for dim in (8, 300)] == [8, 256]


def test_a_mistyped_name_lists_the_shipped_ones():
    with pytest.raises(NerliftError, match="nerlift ships nerlift:accurate, nerlift:fast"):
        nerlift.load("nerlift:quick")


def test_the_language_chooses_the_source(news, posts, caplog):
    assert default_source(posts) == default_source([*news[:100], GERMAN]) == ACCURATE
    assert default_source([*news[:20], *[GERMAN] * 20]) == MULTILINGUAL and "'de'" in caplog.text


def test_adapt_needs_no_source(runs, hub_tagger, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "nerlift.experiments.run.building.load_model",
        lambda name, **_: asked.append(name) or load_model(hub_tagger),
    )
    assert not (done := runs.here("out=run", command="adapt")).returncode, done.stderr
    assert {*asked} == {ACCURATE} and f"model: {ACCURATE}" in Path("run/config.yaml").read_text()


def test_a_handle_is_one_token_and_one_entity():
    joined = _with_whole_handles(
        Sentence(["hi", "@", "ann", "in", "Oslo"], [(1, 2, "P"), (2, 3, "P"), (4, 5, "L")])
    )
    assert joined == Sentence(["hi", "@ann", "in", "Oslo"], [(1, 2, "P"), (3, 4, "L")])


def test_what_is_stored_of_each_model_gives_the_states_that_it_was_trained_to(
    make_encoder, news, posts, tmp_path, monkeypatch
):
    encoder, corpora, text = make_encoder("roberta"), [news[:60], posts[:60]], Text.of(news[:5])
    monkeypatch.setattr(pinned, "hub_file", lambda _, name, revision: encoder / name)
    monkeypatch.setattr(accurate, "CORPORA", CORPORA[:2])
    description = {**json.loads((model_folder(ACCURATE) / "config.json").read_text()), "labels": []}
    trained, _ = pinned.open_pinned(tmp_path, description)
    before = Network(deepcopy(trained), []).eval()(text)[0]
    save_file(accurate.train_update(trained, corpora), tmp_path / pinned.UPDATE)
    teacher = Network(*pinned.open_pinned(tmp_path, {**description, "labels": labels_of(news[:60])})).eval()
    wanted = Network(trained, []).eval()(text)[0]
    assert (teacher(text)[0] - wanted).norm() < 0.1 * (before - wanted).norm()

    for name, value in {"DIM": 12, "UNITS": 8, "IMITATED_AXES": 6, "EPOCHS": 1}.items():
        monkeypatch.setattr(fast, name, value)
    learnt, fix = [], fast._with_fixed_vectors
    monkeypatch.setattr(
        fast,
        "_with_fixed_vectors",
        lambda network, *rest: learnt.append(network.eval()(text)[0]) or fix(network, *rest),
    )
    base = teacher.base
    student = fast.train_student(
        fast.piece_features(base), base.tokenizer, fast.with_states(teacher, corpora)
    )
    torch.testing.assert_close(student(text)[0], learnt[0], atol=5e-3, rtol=0)
