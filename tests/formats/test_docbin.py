import pytest

from nerlift.errors import NerliftError
from nerlift.formats.reading import ReadOptions, iter_records, read_records

spacy = pytest.importorskip("spacy")


def test_documents_as_spacy_saves_them(tmp_path, caplog):
    nlp = spacy.blank("en")
    labelled, unlabelled, empty = nlp("🎉 Ana's\n\nin  Oslo"), nlp("Bo sang"), nlp("nobody sang")
    labelled.ents = [labelled.char_span(2, 5, "PER"), labelled.char_span(13, 17, "LOC")]
    unlabelled.spans["sc"] = [unlabelled.char_span(0, 2, "PER")]
    empty.ents = []
    path = tmp_path / "train.spacy"
    spacy.tokens.DocBin(docs=[labelled, unlabelled, empty]).to_disk(path)

    first, second = read_records(path)
    assert (first.text, first.tokens) == (labelled.text, ("🎉", "Ana", "'s", "in", "Oslo"))
    assert [entity[:4] for entity in first.entities] == [("Ana", "PER", 2, 5), ("Oslo", "LOC", 13, 17)]
    assert (second.text, second.spans) == ("nobody sang", ())
    assert "span groups ['sc']), left out: 1 (line 2)" in caplog.text
    assert [record.entities[0].text for record in read_records(path, ReadOptions(tag_column="sc"))] == ["Bo"]
    assert len(list(iter_records(path))) == 3


def test_a_damaged_file_is_refused(tmp_path):
    (tmp_path / "a.spacy").write_bytes(b"not this")
    with pytest.raises(NerliftError, match="not a spaCy DocBin"):
        read_records(tmp_path / "a.spacy")
