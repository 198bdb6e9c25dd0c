import gzip
import io

import pytest

from nerlift.errors import NerliftError
from nerlift.formats import limits
from nerlift.formats.raw_text import iter_documents
from nerlift.formats.reading import ReadOptions

LINES = ["Björk played in Málaga, then left.", "", "  # Not a comment,\tnor a column", " ", "The end"]
TEXT = "\n".join(LINES)
COLUMNS = "Björk B-PER\nsang O\n\nin O\nOslo B-LOC\n"


@pytest.fixture(params=["file", "pipe"])
def source_of(request, tmp_path):
    def make(content):
        (tmp_path / "input.txt").write_bytes(content)
        return tmp_path / "input.txt" if request.param == "file" else io.BytesIO(content)

    return make


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        (TEXT + "\n").replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r").encode(),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        gzip.compress(TEXT.encode()),
    ],
    ids=["plain", "windows", "cr", "utf-16", "cp1252", "gzip"],
)
def test_each_line_is_a_document(content, source_of):
    assert [(r.line, r.text) for r in iter_documents(source_of(content))] == list(enumerate(LINES, 1))


@pytest.mark.parametrize(
    "text",
    [
        "Oslo\nParis\nRome\n",
        "Hello, Oslo\nGoodbye, Paris\n",
        "[Update] Oslo wins\n[Photo] Paris loses\n",
        "{name} was in Oslo\n",
        '"Oslo," she said.\n',
        "Oslo 3\nParis 1\n",
        "We sell U-turn\nand B-movie\nin Oslo today\n",
    ],
)
def test_text_that_resembles_a_corpus_is_text(text, source_of):
    assert [record.text for record in iter_documents(source_of(text.encode()))] == text.splitlines()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_corpus_is_known_by_its_content(encoding, source_of):
    records = iter_documents(source_of((COLUMNS + "\n").encode(encoding)))
    assert [record.tokens for record in records] == [("Björk", "sang"), ("in", "Oslo")]


def test_the_format_can_say_that_it_is_text(source_of):
    records = iter_documents(source_of(COLUMNS.encode()), ReadOptions(format="text"))
    assert [record.text for record in records] == COLUMNS.splitlines()


def test_a_folder_gives_a_document_for_each_file(tmp_path, caplog):
    files = {
        "b é.txt": b"One.\r\nTwo.",
        "a/c.md": b"",
        ".git/x": b"hidden",
        "d.png": b"\x89PNG\r\n\x1a\n\0\0\0\r\0",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    assert [(r.document, r.text) for r in iter_documents(tmp_path)] == [
        ("a/c.md", ""),
        ("b é.txt", "One.\r\nTwo."),
    ]
    assert "d.png" in caplog.text


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(NerliftError, match="no text file"):
        list(iter_documents(tmp_path))


def test_a_token_past_the_limit_is_refused_by_line(source_of):
    longest = b"a" * limits.TOKEN_CHARACTERS
    with pytest.raises(NerliftError, match=r"line 2: .*limit"):
        list(iter_documents(source_of(b"see " + longest + b"\nsee a" + longest)))
