from dataclasses import replace

import pytest
import torch

import nerlift
from nerlift import AdaptedModule, Sentence
from nerlift.text.scoring.counts import count_spans, scores_from_counts


def only(sentences, **renamed):
    return [
        replace(
            s, spans=[span._replace(label=renamed[span.label]) for span in s.spans if span.label in renamed]
        )
        for s in sentences
    ]


def f1(tagger, gold):
    found = tagger.for_scoring(gold).predict(gold)
    return scores_from_counts(count_spans([s.gold_spans for s in gold], [p.spans for p in found]))["f1"]


@pytest.fixture(scope="module")
def adapt(fit, tmp_path_factory):
    def adapt(source, train, epochs=12, keep_labels=True):
        torch.manual_seed(0)
        adapters = {"sentence_adapter": None, "output_adapter": None}
        module = AdaptedModule.from_source(source, train, keep_labels=keep_labels, lr=0.02, **adapters)
        trainer = fit(module, train, epochs)
        module.save_model(folder := tmp_path_factory.mktemp("kept") / "model")
        trainer.save_checkpoint(folder.with_name("last.ckpt"))
        return folder

    return adapt


@pytest.fixture(scope="module")
def bands(posts):
    return only(posts, band="band")


@pytest.fixture(scope="module")
def with_bands(adapt, news_model, bands):
    return adapt(news_model, bands)


def test_old_and_new_types_are_both_tagged(with_bands, adapt, news_model, news, bands):
    kept, alone = nerlift.load(with_bands), nerlift.load(adapt(news_model, bands, keep_labels=False))
    assert set(kept.labels) == {"band", "LOC", "MISC", "ORG", "PER"} and alone.labels == ("band",)
    assert f1(kept, news) > f1(nerlift.load(news_model), news) - 0.01 > 0.8
    assert f1(kept, bands) > f1(alone, bands) - 0.02 > 0.6


def test_an_old_type_left_unlabelled_is_not_learnt_as_no_entity(adapt, news_model, news):
    tagger = nerlift.load(adapt(news_model, only(news, MISC="EVENT")))
    assert f1(tagger, only(news, LOC="LOC", PER="PER")) > 0.85
    assert f1(tagger, only(news, MISC="EVENT")) > 0.8


def test_a_type_in_both_sets_is_one_type_and_the_users_labels_win(adapt, news_model, news):
    relabelled = only(news, ORG="LOC")
    tagger = nerlift.load(adapt(news_model, relabelled))
    assert sorted(tagger.labels) == ["LOC", "MISC", "ORG", "PER"] and f1(tagger, relabelled) > 0.75


def test_adapting_twice_keeps_all_three_sets_and_the_same_types_again_add_nothing(
    with_bands, adapt, posts, news, bands
):
    teams = only(posts, team="team")
    twice = nerlift.load(folder := adapt(with_bands, teams))
    assert min(f1(twice, gold) for gold in (news, bands, teams)) > 0.6
    again = nerlift.load(adapt(folder, bands, epochs=1))
    assert [part.network.labels[0] for part in again.model.parts] == ["LOC", "team", "band"]


def test_a_checkpoint_holds_the_kept_types(with_bands, news):
    module = AdaptedModule.load_from_checkpoint(with_bands.with_name("last.ckpt"))
    texts = [*news[:20], Sentence([])]
    assert any(module(texts)) and module(texts) == nerlift.load(with_bands).tag(texts)


def test_a_type_that_differs_only_in_case_is_the_same_type(news_model, news):
    module = AdaptedModule.from_source(news_model, only(news, PER="per"), keep_labels=True)
    assert sorted(module.model.labels) == ["LOC", "MISC", "ORG", "per"]
