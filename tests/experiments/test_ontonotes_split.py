"""`data=ontonotes`, on a release laid out as the LDC's and written for this test."""

import pytest
from omegaconf import OmegaConf

from nerlift.errors import NerliftError
from nerlift.experiments.config.plans import SHIPPED
from nerlift.experiments.config.settings import Data
from nerlift.experiments.run.inputs import read_corpora

DATA = Data(**OmegaConf.load(SHIPPED.parent / "data" / "ontonotes.yaml"))


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.setenv("NERLIFT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NERLIFT_DATA", str(tmp_path))


def write_stories(folder, numbers, name="Ana"):
    folder.mkdir(parents=True, exist_ok=True)
    for n in numbers:
        (folder / f"{n}.name").write_text(
            f'<DOC DOCNO="{folder.name}/{n}@{n}@on">\n<ENAMEX TYPE="PERSON">{name}</ENAMEX> won {n} .\n'
            f'It was <ENAMEX TYPE="DATE">day {n}</ENAMEX> .\n</DOC>\n'
        )


def test_english_newswire_is_split_by_document(tmp_path):
    languages = tmp_path / "ontonotes/ontonotes-release-5.0/data/files/data"
    write_stories(newswire := languages / "english/annotations/nw/wsj", range(40))
    for other in ("english/annotations/bc/cnn", "chinese/annotations/nw/xinhua"):
        write_stories(languages / other, range(3), "Other")
    corpora = read_corpora(DATA)
    parts = corpora.train, corpora.dev, corpora.test
    documents = [{sentence.document for sentence in part} for part in parts]
    assert [*map(len, documents)] == [32, 6, 2] and [*map(len, parts)] == [64, 12, 4]
    assert len(set.union(*documents)) == 40
    assert {(e.text, e.label) for part in parts for s in part for e in s.entities} == {("Ana", "PERSON")}

    write_stories(newswire, range(40, 60))
    assert len(read_corpora(DATA).train) == 96


def test_a_missing_release_is_explained(tmp_path):
    with pytest.raises(NerliftError, match=r"LDC2013T19.*NERLIFT_DATA/ontonotes\.$"):
        read_corpora(DATA)
    (tmp_path / "ontonotes").mkdir()
    with pytest.raises(NerliftError, match="english/annotations/nw"):
        read_corpora(DATA)
