import logging
import os

import pytest
import torch

import nerlift
from nerlift import AdaptedModule, Gazetteer, MultModule, NerliftError, Sentence, SourceModule
from nerlift.nn import frozen_state_cache as memory
from nerlift.nn.bases.transformer.bert_layers import EncoderLayer
from nerlift.nn.text import Text
from nerlift.tagging.opening import load_model
from nerlift.training.adapting.psi import psi_of_base

STEADY = {"mention_replacement": 0, "tuned_layers": 1}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NERLIFT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "states"


@pytest.fixture
def frozen_rows(monkeypatch):
    """The sizes of all that goes through a frozen layer."""
    sizes, forward = [], EncoderLayer.forward

    def counted(layer, rows, *others):
        sizes.extend([] if layer.learns else [len(rows)])
        return forward(layer, rows, *others)

    monkeypatch.setattr(EncoderLayer, "forward", counted)
    return sizes


def adapted(source, train, fit, epochs=2, **options):
    torch.manual_seed(0)
    module = AdaptedModule.from_source(source, train, **{**STEADY, **options})
    fit(module, train, epochs)
    return module


def same(one, other):
    return all(map(torch.equal, one.parameters(), other.parameters(), strict=True))


def test_psi_falls_with_depth(hub_tagger):
    base = load_model(hub_tagger).network.base

    def factors(psi, tuned_layers, depth_decay):
        return psi_of_base(nerlift.Recipe(psi, tuned_layers, depth_decay), base)

    assert factors(0.5, 2, 0.5) == {"words": 0, "encoder.0": 0, "encoder.1": 0.25, "encoder.2": 0.5}
    assert [*factors(0.5, "all", 0.5).values()] == [0.0625, 0.125, 0.25, 0.5]
    assert [*factors({"encoder": 0.1, "encoder.0": 0}, 1, 0.5).values()] == [0, 0, 0.1, 0.1]
    assert [*factors(0.5, 6, 1).values()] == [0, 0.5, 0.5, 0.5]
    with pytest.raises(NerliftError, match="tuned_layers is 'some'"):
        factors(0.5, "some", 1)


def test_only_the_tuned_layers_change(hub_tagger, posts, fit):
    source, base = (
        load_model(hub_tagger).network.base,
        adapted(hub_tagger, posts[:40], fit).model.network.base,
    )
    pairs = zip([source.words, *source.encoder], [base.words, *base.encoder], strict=True)
    assert [same(*pair) for pair in pairs] == [True, True, True, False]


def test_frozen_layers_run_once_for_all_epochs_and_runs(hub_tagger, posts, fit, frozen_rows, cache):
    train, options = posts[:40], {"epochs": 3, "head_start": False}
    first = adapted(hub_tagger, train, fit, **options)
    pieces = len(first.network.read(Text.of(train))["pieces"])
    assert sum(frozen_rows) == 2 * pieces
    frozen_rows.clear()
    second = adapted(hub_tagger, train, fit, **options)
    assert not frozen_rows and same(first, second)

    cut, flipped, *_ = cache.glob("*/*")
    cut.write_bytes(b"")
    flipped.write_bytes(flipped.read_bytes()[:-1] + b"\x7f")
    assert same(first, adapted(hub_tagger, train, fit, **options)) and frozen_rows


def test_the_cache_changes_no_result(hub_tagger, posts, fit):
    cached = adapted(hub_tagger, posts[:40], fit)
    assert same(cached, adapted(hub_tagger, posts[:40], fit, state_cache=False))


def test_other_weights_or_depths_have_other_states(hub_tagger, posts, fit, cache):
    changed = load_model(hub_tagger)
    changed.network.base.encoder[0].mix.bias.data[0] += 1
    for source, tuned in ((hub_tagger, 1), (hub_tagger, 2), (changed, 1), (hub_tagger, 1)):
        adapted(source, posts[:10], fit, 1, tuned_layers=tuned)
    assert len([*cache.iterdir()]) == 3


def test_the_cache_drops_what_was_least_recently_used(cache, monkeypatch):
    monkeypatch.setattr(memory, "MOST_BYTES_ON_DISK", 300)
    old, recent, new = (digit * 32 for digit in "012")
    for age, name in enumerate(["users-own", old, recent]):
        (cache / name).mkdir(parents=True)
        (cache / name / "states").write_bytes(bytes(100))
        os.utime(cache / name, (age, age))
    memory.DiskStateCache(new, 1, 4, torch.device("cpu"))
    assert {folder.name for folder in cache.iterdir()} == {"users-own", recent, new}


def test_a_sentence_adapter_and_a_gazetteer_start_with_no_effect_and_learn(hub_tagger, posts, fit, cache):
    options = {"sentence_adapter": "residual_bilstm", "gazetteer": Gazetteer({"words": ["the", "a"]})}
    module = AdaptedModule.from_source(hub_tagger, posts[:30], **options, **STEADY).eval()
    inputs = module.network.read(Text.of(posts[:5]))
    torch.testing.assert_close(module.network.encode(inputs), module.network.base(inputs))
    fit(module.train(), posts[:30])
    assert module.network.sentence_adapter.out.weight.any() and module.network.gazetteer.out.weight.any()
    assert not cache.exists()


def test_it_learns_an_entity_past_the_encoders_limit(make_encoder, fit):
    train = [
        Sentence(["the"] * n + ["London"] + ["a"] * (90 - n), [(n, n + 1, "LOC")]) for n in range(40, 90)
    ]
    torch.manual_seed(0)
    settings = {"encoder": str(make_encoder(tags=None, positions=32))}
    module = SourceModule.from_corpus(train, base="transformer", base_settings=settings, lr=0.005)
    fit(module, train, 12)
    assert [entity.text for entity in module([["the"] * 200 + ["London", "a", "a"]])[0]] == ["London"]


def test_folders_and_checkpoints_need_no_source(make_encoder, posts, fit, tmp_path):
    source = make_encoder()
    before = nerlift.load(source).tag(posts[:30])
    module = AdaptedModule.from_source(source, posts[:30], keep_labels=True, **STEADY)
    fit(module, posts[:30]).save_checkpoint(tmp_path / "last.ckpt")
    module.save_model(tmp_path / "model")
    source.rename(tmp_path / "gone")
    tagger = nerlift.load(tmp_path / "model")
    assert tagger.tag(posts[:30]) == module(posts[:30])
    assert AdaptedModule.load_from_checkpoint(tmp_path / "last.ckpt")(posts[:30]) == module(posts[:30])
    assert nerlift.Tagger(tagger.model.kept[0]).tag(posts[:30]) == before
    assert str(source) not in (tmp_path / "model" / "config.json").read_text()


def test_a_bare_encoder_is_a_source_with_nothing_to_keep(make_encoder, news, posts, fit):
    bare = make_encoder("roberta", tags=None)
    module = MultModule.from_source(bare, posts[:20], source_train=news[:20])
    fit(module, posts[:20])
    assert not same(module.network.base.words, load_model(bare).network.base.words)
    with pytest.raises(NerliftError, match="bare encoder"):
        AdaptedModule.from_source(bare, posts[:20], keep_labels=True)


@pytest.mark.parametrize("source", ["hub_tagger", "news_model"])
def test_text_that_the_vocabulary_fits_badly_is_reported(request, source, news, caplog):
    russian = [
        Sentence(["Вчера", "Анна", "Каренина", "снова", "уехала", "поездом", "из", "Москвы"], [(1, 3, "PER")])
    ] * 30
    for train, is_reported in ((news, False), (russian, True)):
        with caplog.at_level(logging.WARNING, "nerlift"):
            AdaptedModule.from_source(request.getfixturevalue(source), train, head_start=False)
        assert ("fits this text badly" in caplog.text) == is_reported
