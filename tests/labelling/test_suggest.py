import json
from random import Random
from statistics import median

import pytest
from typer.testing import CliRunner

import nerlift
from nerlift.cli.main import app
from nerlift.labelling.suggest import _REPEATED, _Candidate, _chosen


def run(*arguments, stdin=None):
    return CliRunner().invoke(app, ["suggest", *map(str, arguments)], stdin, catch_exceptions=False).stdout


def test_it_prefers_text_that_the_model_is_unsure_of(tagger, news):
    texts = [each.text for each in news[:100]]
    confidences = [tagged.confidence for tagged in tagger.predict(texts)]
    chosen = tagger.predict(nerlift.suggest(tagger, texts, 10))
    assert median(tagged.confidence for tagged in chosen) < median(confidences)


def test_the_lazy_choice_is_the_greedy_one():
    random = Random(0)
    left = [
        _Candidate(
            n, {word: random.random() for word in random.sample("abcdefghij", 3)}, random.randint(5, 30)
        )
        for n in range(60)
    ]
    worth, chosen = dict.fromkeys("abcdefghij", 1.0), _chosen(left, dict.fromkeys("abcdefghij", 1.0), 15)
    for passage in chosen:
        best = max(left, key=lambda each: sum(d * worth[w] for w, d in each.doubts.items()) / each.cost)
        assert passage == best.passage
        left.remove(best)
        for word, doubt in best.doubts.items():
            worth[word] *= _REPEATED**doubt
    assert len(chosen) == 15


def test_near_copies_do_not_crowd_out_the_rest(tagger, posts):
    texts = [each.text for each in posts[:60]]
    [best] = nerlift.suggest(tagger, texts, 1)
    chosen = nerlift.suggest(tagger, [f"{best.text} {n}" for n in range(30)] + texts, 10)
    assert sum(each.text.startswith(best.text) for each in chosen) <= 4


def test_repeated_empty_and_labelled_texts_are_left_out(either_base):
    texts = ["Ann left Oslo.", "", "Ann left Oslo.", "  ", "Bob saw Rome, twice.", "Eve sang."]
    labelled = [nerlift.Sentence(["Bob", "saw", "Rome", ",", "twice", "."])]
    chosen = nerlift.suggest(either_base, texts, 10, labelled=labelled)
    assert sorted(each.text for each in chosen) == ["Ann left Oslo.", "Eve sang."]


def test_a_long_document_is_cut_into_passages_that_say_where_they_are_from(news_model, news, tmp_path):
    text = "  ".join(each.text for each in news[:50])
    (file := tmp_path / "raw.jsonl").write_text("\n" + json.dumps({"text": text, "id": 7}) + "\n")
    passages = [*map(json.loads, run(news_model, file, "--count", 1000).splitlines())]
    passages.sort(key=lambda each: each["offset"])
    assert "  ".join(each["text"] for each in passages) == text
    assert len(passages) > 5
    for each in passages:
        assert text[each["offset"] :].startswith(each["text"])
        assert (each["id"], each["line"]) == (7, 2)


def test_the_command_prints_tags_records(news_model, posts):
    lines = "".join(json.dumps({"text": each.text, "id": n}) + "\n" for n, each in enumerate(posts[:30]))
    tagged = [*map(json.loads, CliRunner().invoke(app, ["tag", str(news_model)], lines).stdout.splitlines())]
    chosen = [*map(json.loads, run(news_model, "-", "--count", 5, stdin=lines).splitlines())]
    assert len(chosen) == 5
    for each in chosen:
        entities = [{**e, "score": pytest.approx(e["score"], abs=1e-3)} for e in each["entities"]]
        assert tagged[each["id"]] == {**each, "entities": entities}
    tasks = json.loads(run(news_model, "-", "--count", 5, "--to", "label-studio", stdin=lines))
    assert [task["data"]["id"] for task in tasks] == [each["id"] for each in chosen]
    assert json.loads(run(news_model, "-", "--to", "label-studio", stdin="")) == []
