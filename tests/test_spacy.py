import pickle
import shutil
import subprocess
import sys

import pytest

import nerlift

spacy = pytest.importorskip("spacy")
from spacy.tokens import Doc, Span  # noqa: E402
from spacy.training import Example  # noqa: E402


def pipeline(model, **config):
    nlp = spacy.blank("en")
    nlp.add_pipe("nerlift", config={"model": str(model), **config})
    return nlp


def ents(doc):
    return [(span.text, span.label_, span.start_char, span.end_char) for span in doc.ents]


@pytest.fixture(scope="module")
def nlp(news_model):
    return pipeline(news_model)


@pytest.fixture(scope="module")
def known(news, news_model):
    """Sentences of plain names that the model gets right, with their gold entities."""
    pairs = zip(news, nerlift.load(news_model).tag([s.text for s in news]), strict=True)
    right = [s for s, found in pairs if [e[:4] for e in found] == [e[:4] for e in s.entities]]
    plain = [s for s in right if all(e.text.replace(" ", "").isalpha() for e in s.entities) and s.spans]
    assert len(plain) >= 20
    return {s.text: [e[:4] for e in s.entities] for s in plain[:20]}


@pytest.fixture(scope="module")
def example(known):
    return next((text, gold) for text, gold in known.items() if len(gold) > 1)


@pytest.mark.parametrize("options", [{}, {"batch_size": 3}, {"n_process": 2, "batch_size": 4}])
def test_ents_and_scores_are_the_taggers(nlp, known, news_model, options):
    docs = list(nlp.pipe(known, **options))
    assert [ents(doc) for doc in docs] == list(known.values())
    for doc, found in zip(docs, nerlift.load(news_model).tag(known), strict=True):
        assert doc.spans["nerlift"].attrs["scores"] == pytest.approx([e.score for e in found], abs=1e-4)
        assert doc.has_annotation("ENT_IOB", require_complete=True)


def test_min_score_drops_the_less_sure(nlp, news_model, example):
    group = (doc := nlp(example[0])).spans["nerlift"]
    scores = group.attrs["scores"]
    best = ents(doc)[scores.index(max(scores))]
    assert ents(pipeline(news_model, min_score=max(scores))(example[0])) == [best]


def test_empty_spaced_and_long_documents(nlp, news_model, example):
    assert [ents(doc) for doc in nlp.pipe(["", " \n\t"])] == [[], []]
    text, gold = example
    spaced = nlp("\n " + text.replace(" ", "  ") + "\n")
    assert [(" ".join(s.text.split()), s.label_) for s in spaced.ents] == [e[:2] for e in gold]
    assert not any(span[0].is_space or span[-1].is_space for span in spaced.ents)
    assert [e[:2] for e in ents(nlp("\n\n".join([text] * 300)))] == [e[:2] for e in gold] * 300


def test_entities_within_one_token_widen_to_it_and_the_first_holds(nlp, example):
    text, gold = example
    doc = nlp(Doc(nlp.vocab, [text], [False]))
    assert ents(doc) == [(text, gold[0][1], 0, len(text))]
    assert [span.label_ for span in doc.spans["nerlift"]] == [entity[1] for entity in gold]


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("label", ["RULE", ""])
def test_earlier_ents_and_blocks_hold_unless_overwritten(news_model, example, overwrite, label):
    nlp, (text, gold) = pipeline(news_model, overwrite_ents=overwrite), example
    doc = nlp.make_doc(text)
    first = doc.char_span(*gold[0][2:]).start
    rival, apart = Span(doc, first, first + 1, label), Span(doc, len(doc) - 1, len(doc), "END", kb_id="Q1")
    doc.set_ents([rival, apart] if label else [apart], blocked=[] if label else [rival], default="missing")
    held = [(rival.text, label, rival.start_char, rival.end_char)] if label else []
    assert ents(nlp(doc))[:-1] == (gold if overwrite else held + gold[1:])
    assert (doc.ents[-1].label_, doc.ents[-1].kb_id_) == ("END", "Q1")


def test_spacy_scores_it(nlp, example):
    text, gold = example
    half_wrong = [(start, end, label if n else "OTHER") for n, (_, label, start, end) in enumerate(gold)]
    scores = nlp.evaluate([Example.from_dict(nlp.make_doc(text), {"entities": half_wrong})])
    assert scores["ents_r"] == pytest.approx(1 - 1 / len(gold))


def test_a_saved_pipeline_needs_no_model_folder(news_model, tmp_path, example):
    nlp = pipeline(shutil.copytree(news_model, tmp_path / "model"))
    nlp.to_disk(tmp_path / "saved")
    shutil.rmtree(tmp_path / "model")
    spacy.load(tmp_path / "saved").to_disk(tmp_path / "saved")
    loaded = spacy.load(tmp_path / "saved")
    assert loaded.pipe_labels["nerlift"] == list(nerlift.load(news_model).labels)
    assert ents(loaded(example[0])) == example[1]
    # Processes that are spawned, as on macOS and Windows, get a pickle.
    assert ents(pickle.loads(pickle.dumps(loaded))(example[0])) == example[1]


def test_a_wrong_folder_or_device_is_named(news_model, tmp_path):
    with pytest.raises(nerlift.NerliftError, match="no folder"):
        pipeline(tmp_path / "absent")("Text")
    with pytest.raises(nerlift.NerliftError, match="'abacus' cannot be used"):
        pipeline(news_model, device="abacus")("Text")


def test_spacy_finds_the_factory_and_imports_nothing_more_of_ours():
    code = (
        "import spacy, sys; assert spacy.blank('xx').has_factory('nerlift');"
        "print(*sorted(name for name in sys.modules if name.startswith('nerlift')))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["nerlift", "nerlift.spacy"], done.stderr
