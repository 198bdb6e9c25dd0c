import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

import nerlift
from nerlift import NerliftError


@pytest.fixture(scope="module")
def tagger(news_model):
    return nerlift.load(news_model)


def run_python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_tokens_sentences_and_text_give_the_same_entities(tagger, news):
    by_sentence = tagger.tag(news)
    assert tagger.tag([list(sentence.tokens) for sentence in news]) == by_sentence
    right = [
        [e[:4] for e in found] == [e[:4] for e in s.entities]
        for found, s in zip(by_sentence, news, strict=True)
    ]
    assert sum(right) > 0.9 * len(news)


def test_offsets_count_code_points_in_the_text_as_given(tagger, news):
    texts = ["👩‍🚀 e\u0301  " + " \t".join(sentence.tokens) for sentence in news[:40]] + ["", "  "]
    found = tagger.tag(texts)
    assert sum(map(len, found)) > 30 and found[-2:] == [[], []]
    for text, entities in zip(texts, found, strict=True):
        assert all(text[e.start : e.end] == e.text and 0 < e.score <= 1 for e in entities)


@pytest.mark.parametrize("as_tokens", [False, True])
def test_a_long_text_is_tagged_to_its_end_and_nothing_twice(tagger, news, as_tokens):
    tokens = [token for sentence in news * 15 for token in sentence.tokens if token != "."]
    text = " ".join(tokens)
    before, found, after = tagger.tag([news[0], tokens if as_tokens else text, news[1]])
    assert [before, after] == tagger.tag(news[:2])
    assert found[-1].end > len(text) - 500 and len(found) > 12 * sum(len(s.spans) for s in news)
    assert all(a.end <= b.start and text[a.start : a.end] == a.text for a, b in pairwise(found))


def test_min_score_keeps_the_surer_entities(tagger, posts):
    everything, sure = tagger.tag(posts), tagger.tag(posts, min_score=0.8)
    assert any(sure) and sure != everything
    assert sure == [[entity for entity in found if entity.score >= 0.8] for found in everything]


@pytest.mark.parametrize("texts", ["one string", [None], [[1, 2]]])
def test_what_is_not_a_list_of_texts_is_explained(tagger, texts):
    with pytest.raises(NerliftError, match="tag takes"):
        tagger.tag(texts)


def test_an_unusable_device_is_explained(news_model):
    with pytest.raises(NerliftError, match="cuda:99"):
        nerlift.load(news_model, "cuda:99")


def test_threads_share_a_tagger(tagger, news):
    expected = tagger.tag(news)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tagger.tag, [news] * 12)) == [expected] * 12


def test_a_tagger_survives_threads_and_a_fork_and_imports_no_training_code(news_model):
    code = """
import multiprocessing, sys, torch, nerlift
from concurrent.futures import ThreadPoolExecutor
tagger = nerlift.load(sys.argv[1])
texts = ["The German chancellor visited Paris and New York ."] * 2000
def work(_):
    return tagger.tag(texts), float(torch.ones(1000, 1000).sum())
expected = work(0)
assert torch.get_num_threads() == 2
assert list(ThreadPoolExecutor(4).map(work, range(8))) == [expected] * 8
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(work, range(2)) == [expected] * 2
print({"pytorch_lightning", "lightning", "hydra", "omegaconf"} & {*sys.modules})
"""
    assert run_python(code, news_model, OMP_NUM_THREADS="2") == "set()\n"


def test_code_is_compiled_even_where_no_cache_can_be_written():
    # A function with no file has nowhere for a cache, as in a read-only install with no home folder.
    assert run_python("from nerlift.jit import jit; print(jit()(lambda x: x + 1)(1))") == "2\n"


@pytest.mark.parametrize("model", ["news_model", "hub_tagger"])
def test_a_pickled_tagger_needs_no_file_and_holds_no_text_that_it_tagged(model, request, tmp_path, news):
    folder = shutil.copytree(request.getfixturevalue(model), tmp_path / "model")
    tagger, texts = nerlift.load(folder), [each.text for each in news[:20]] + ["Confidentialname came."]
    wanted, content = tagger.tag(texts), pickle.dumps(tagger)
    shutil.rmtree(folder)
    assert pickle.loads(content).tag(texts) == wanted and b"Confidentialname" not in content
