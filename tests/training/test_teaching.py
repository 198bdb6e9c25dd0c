from collections import Counter
from itertools import product
from random import Random

import pytest
import torch

import nerlift
from nerlift import CRF, AdaptedModule, NerliftError, Sentence, SourceModule, teach
from nerlift.nn import kernels
from nerlift.tagging import label_sampling
from nerlift.text.schemes import spans_from_tags
from nerlift.training.sentences import teaching


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NERLIFT_CACHE", str(tmp_path / "cache"))


def test_draws_follow_the_probabilities_found_by_brute_force():
    torch.manual_seed(0)
    crf, emissions = CRF(["A"]), torch.randn(3, 5)
    crf.transitions.data.normal_()
    scores = {}
    for path in product(range(5), repeat=3):
        moves = [*zip((0, *path), (*path, 0), strict=True)]
        if all(crf.allowed[move] for move in moves):
            spans = tuple(spans_from_tags(crf.tags.names[tag] for tag in path))
            scores[spans] = emissions[range(3), path].sum() + sum(crf.transitions.data[m] for m in moves)
    lengths = torch.tensor([3, 0, 1] * 2000)
    batch = torch.cat([emissions, torch.randn(1, 5)]).repeat(2000, 1)
    drawn = crf.draw(batch, lengths, 5, torch.Generator().manual_seed(0))
    counts = Counter(tuple(spans) for labelling in drawn for spans in labelling[::3])
    found = torch.tensor([counts[spans] / 10_000 for spans in scores])
    torch.testing.assert_close(found, torch.stack([*scores.values()]).softmax(0), atol=0.015, rtol=0)


def test_a_student_learns_what_its_teacher_says(news_model, news, small_vectors, fit):
    teacher = nerlift.load(news_model)
    train = teach(teacher, [sentence.text for sentence in news])
    assert [each.character_spans for each in train] == [found.spans for found in teacher.predict(train)]
    assert any(each.drawn(Random(0)).spans != each.spans for each in train)
    torch.manual_seed(0)
    student = SourceModule.from_corpus(
        train, small_vectors, base_settings={"units": 24, "dropout": 0.1}, lr=0.02
    )
    fit(student, train, 25)
    said, learnt = (
        {(n, *e[:4]) for n, es in enumerate(f(train)) for e in es} for f in (teacher.tag, student)
    )
    assert 2 * len(said & learnt) / (len(said) + len(learnt)) > 0.8


def test_a_student_trains_with_less_dropout_and_hands_on_the_usual(news_model, news, fit, monkeypatch):
    rates, dropout = set(), kernels.dropout
    monkeypatch.setattr(kernels, "dropout", lambda values, rate: rates.add(rate) or dropout(values, rate))
    student = AdaptedModule.from_source(news_model, train := teach(news_model, news[:20]))
    fit(student, train)
    assert sorted(rates - {0}) == pytest.approx([0.4 * 0.1, 0.4 * 0.65])
    assert student.network.describe()["base"]["dropout"] == 0.1


def test_scored_text_is_left_out_however_it_is_cut(news_model):
    scored = [
        Sentence(["Anna", "did", "n't", "go", "to", "Oslo", "this", "year", "."]),
        Sentence(["It", "rained", "in", "Bergen", "for", "a", "whole", "month", ".", "Thank", "you", "."]),
    ]
    leaks = [
        "ANNA DIDN'T GO TO OSLO THIS YEAR.",
        "Who knew? Anna didn't go to Oslo this year. Ben did.",
        "It rained in Bergen for a whole month.",
    ]
    others = ["Ben went to Oslo. Thank you.", "Anna went to Oslo this year."]
    assert [each.text for each in teach(news_model, leaks + others, leave_out=scored)] == others
    with pytest.raises(NerliftError, match="all of it is in the labelled files"):
        teach(news_model, leaks, leave_out=scored)


def test_a_stopped_pass_goes_on_and_a_finished_one_is_not_repeated(news_model, news, monkeypatch, tmp_path):
    monkeypatch.setattr(label_sampling, "CHUNK_TOKENS", 200)
    work, drawn = [], label_sampling._drawn

    def counted(model, text, generator):
        work.append(text)
        if len(work) == 4:
            raise KeyboardInterrupt
        return drawn(model, text, generator)

    monkeypatch.setattr(label_sampling, "_drawn", counted)
    with pytest.raises(KeyboardInterrupt):
        teach(news_model, news)
    resumed = teach(news_model, news)
    assert sum(map(len, work)) == len(news) + len(work[3])
    again = teach(news_model, news)
    assert sum(map(len, work)) == len(news) + len(work[3])
    monkeypatch.setenv("NERLIFT_CACHE", str(tmp_path / "other"))
    assert (
        [s.draws for s in resumed] == [s.draws for s in again] == [s.draws for s in teach(news_model, news)]
    )


def test_another_teacher_does_not_get_the_first_ones_labels(news_model, news):
    silent = nerlift.load(news_model)
    silent.model.network.head.scores.bias[0] += 100
    assert any(each.spans for each in teach(news_model, news))
    assert not any(each.spans for each in teach(silent, news))


def test_labelled_sentences_gain_the_types_that_only_the_teacher_has(news_model, news, posts):
    teacher = nerlift.load(news_model)
    people = [Sentence(s.tokens, [span for span in s.spans if span.label == "PER"]) for s in news[:50]]
    for own, completed in zip(people, train := teach(teacher, news[50:], people), strict=False):
        assert [span for span in completed.spans if span.label == "PER"] == [*own.spans]
    assert {span.label for each in train[:50] for span in each.spans} == {*teacher.labels}
    with pytest.raises(NerliftError, match="does not know the types"):
        teach(teacher, news, posts)


def test_a_teacher_that_keeps_old_types_teaches_both_sets(news_model, news, posts, fit):
    module = AdaptedModule.from_source(news_model, posts, keep_labels=True, lr=0.02)
    fit(module, posts, 5)
    taught = teach(nerlift.Tagger(module.model), news + posts)
    types = {span.label for each in taught for draw in each.draws for span in draw}
    assert "ORG" in types and types & {*module.network.labels}


def test_a_transformers_student_can_have_its_vectors(make_encoder):
    folder = make_encoder("xlm-roberta")
    own, words = nerlift.teacher_vectors(nerlift.load(folder), 16), ["Oslo", "unheardof", "the"]
    assert (own.lookup(words) == nerlift.subword_vectors(folder, 16).lookup(words)).all()


def test_too_much_raw_text_is_refused(news_model, monkeypatch):
    monkeypatch.setattr(teaching, "MOST_TOKENS", 10)
    with pytest.raises(NerliftError, match="more than 10 tokens"):
        teach(news_model, iter(lambda: "on and on", None))
