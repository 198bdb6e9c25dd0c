import datasets
import pandas
import pyarrow
import pytest
import spacy
from spacy.tokens import Span

import nerlift
from nerlift.errors import NerliftError
from nerlift.formats.raw_text import iter_documents
from nerlift.formats.reading import read_corpus, read_records

TEXTS = ["Bea Ruiz left Cork", "Rain fell all day"]
TOKENS = [text.split() for text in TEXTS]
TAGS = [["B-PER", "I-PER", "O", "O"], ["O"] * 4]
ROWS = [{"note": TEXTS[0], "entities": [(0, 8, "PER")]}, {"note": TEXTS[1], "entities": []}]


def dataset():
    tags = datasets.Sequence(datasets.ClassLabel(names=["O", "B-PER", "I-PER"]))
    features = datasets.Features({"tokens": datasets.Sequence(datasets.Value("string")), "ner_tags": tags})
    return datasets.Dataset.from_dict({"tokens": TOKENS, "ner_tags": [[1, 2, 0, 0], [0] * 4]}, features)


def docs():
    found = [*spacy.blank("en").pipe(TEXTS)]
    found[0].set_ents([Span(found[0], 0, 2, "PER")])
    found[1].set_ents([])
    return found


CORPORA = {
    "dicts": lambda: ROWS,
    "an iterator": lambda: iter(ROWS),
    "spaCy's tuples": lambda: [(row["note"], {"entities": row["entities"]}) for row in ROWS],
    "a frame of spans": lambda: pandas.DataFrame([*ROWS, {"note": "Not labelled at all"}]),
    "a frame of arrays": lambda: pyarrow.table({"tokens": TOKENS, "ner_tags": TAGS}).to_pandas(),
    "a frame of tokens": lambda: pandas.DataFrame(
        {"sentence_id": [1, 2], "word": TOKENS, "tag": TAGS}
    ).explode(["word", "tag"]),
    "a span a row": lambda: pandas.DataFrame(
        {"text": TEXTS, "start": [0, None], "end": [8, None], "label": ["PER", None]}
    ),
    "an Arrow table": lambda: pyarrow.table({"tokens": TOKENS, "ner_tags": TAGS}),
    "a dataset": dataset,
    "a formatted dataset": lambda: dataset().with_format("pandas"),
    "an iterable dataset": lambda: dataset().to_iterable_dataset(),
    "docs": docs,
}


@pytest.mark.parametrize("name", CORPORA)
def test_a_corpus(name):
    sentences = read_corpus(CORPORA[name]())
    assert [(each.text, each.spans) for each in sentences] == [(TEXTS[0], ((0, 2, "PER"),)), (TEXTS[1], ())]
    assert [each.text for each in iter_documents(CORPORA[name]())][:2] == TEXTS


def test_a_saved_dataset(tmp_path, found):
    dataset().save_to_disk(tmp_path / "saved")
    dataset().to_parquet(tmp_path / "a.parquet")
    assert found(tmp_path / "saved") == found(tmp_path / "a.parquet") == [[("Bea Ruiz", "PER")], []]


def test_sentences_pass_through():
    sentences = read_corpus(ROWS)
    assert read_corpus(sentences) is sentences and read_records(sentences) is sentences
    assert [*iter_documents(sentences)] == read_records(iter(sentences)) == sentences


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lambda: datasets.DatasetDict(train=dataset()), "'train'.*one of its parts"),
        (lambda: dataset().to_pandas(), "DataFrame, row 1: .*tag_names="),
        (lambda: TEXTS, "no labelled text"),
        (lambda: docs()[0], "not a corpus"),
        (lambda: None, "not a corpus"),
        (lambda: [*docs(), "text"], "row 3"),
    ],
)
def test_what_is_no_corpus_is_refused(data, message):
    with pytest.raises(NerliftError, match=message):
        read_corpus(data())


def test_a_tagger_gives_one_answer_for_each_row(news_model, news):
    tagger, texts = nerlift.load(news_model), [news[0].text, None, news[1].text]
    expected = tagger.tag([text or "" for text in texts])
    assert expected[0] and expected[2]
    frame = pandas.DataFrame({"id": [7, 8, 9], "review": texts})
    for data in (frame, frame["review"], frame.to_dict("records"), datasets.Dataset.from_pandas(frame)):
        assert tagger.tag(data) == expected
    assert tagger.tag(spacy.blank("en").pipe(texts[:1])) == expected[:1]
    with pytest.raises(NerliftError, match="a list of dicts"):
        tagger.tag(frame.to_dict("list"))
    with pytest.raises(NerliftError, match="token_column="):
        tagger.tag(both := frame.assign(reply="We are sorry to hear it"))
    assert tagger.tag(both, token_column="review") == expected
