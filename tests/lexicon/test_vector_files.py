import gzip
import io
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nerlift.errors import NerliftError
from nerlift.lexicon.vectors import files as vector_files
from nerlift.lexicon.vectors.files import describe_vectors, read_vector_file

WORDS = ["1990", ". . .", "#tag", "Zürich", "\x85", "route 66", "nan", "a\xa0b"]
TABLE = np.random.default_rng(0).normal(size=(len(WORDS), 3)).astype(np.float32)


def text(separator=" ", end="\n", after_word=None):
    rows = zip(WORDS, TABLE, strict=True)
    return "".join(
        word + (after_word or separator) + separator.join(map(str, row)) + end for word, row in rows
    )


def binary(end=b"\n"):
    rows = zip(WORDS, TABLE, strict=True)
    return b"8 3\n" + b"".join(
        word.replace(" ", "_").encode() + b" " + row.tobytes() + end for word, row in rows
    )


def zipped(**files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.fixture
def write(tmp_path):
    def write(content):
        (tmp_path / "v").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "v"

    return write


TEXT_FORMS = {
    "glove": text(),
    "fasttext": "8 3\n" + text(end=" \n"),
    "windows": "\ufeff8 3\r\n" + text(end="\r\n"),
    "utf-16": ("8 3\n" + text()).encode("utf-16"),
    "tabs": text("\t"),
    "tab after the word": text(after_word="\t"),
    "padded": "\n " + text("  ", "\n\n ").rstrip(),
    "gzip": gzip.compress(text().encode(), mtime=0),
    "zip": zipped(vec=text()),
}


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_text_forms(write, form):
    file = read_vector_file(write(TEXT_FORMS[form]))
    assert list(file.row_of) == WORDS
    np.testing.assert_array_equal(file.table, TABLE)


@pytest.mark.parametrize(
    "content", [binary(), binary(b""), gzip.compress(binary())], ids=["c", "gensim", "gzip"]
)
def test_binary_forms(write, content):
    file = read_vector_file(write(content))
    assert list(file.row_of) == [word.replace(" ", "_") for word in WORDS]
    np.testing.assert_array_equal(file.table, TABLE)


def test_files_longer_than_a_block(write):
    table = np.random.default_rng(1).normal(size=(3000, 100)).astype(np.float32)
    as_binary = b"3000 100\n" + b"".join(b"w%d " % i + row.tobytes() for i, row in enumerate(table))
    as_text = "".join(f"w{i} {' '.join(map(str, row))}\n" for i, row in enumerate(table))
    for content in (as_binary, as_text):
        np.testing.assert_array_equal(read_vector_file(write(content)).table, table)


def test_what_is_left_out_is_reported(write):
    path = write("9 2\na 1 2\nB 3 4\na 5 6\n 7 8\n")
    assert read_vector_file(path).table.tolist() == [[1, 2], [3, 4]]
    description = describe_vectors(path)
    assert (description["words"], description["dim"], description["cased"]) == (2, 2, True)
    assert {note["what"]: note["lines"] for note in description["notes"]} == {
        "repeated words, which keep their first vector": [4],
        "vectors with no word, left out": [5],
        "the header promises 9 vectors, but there are 4": [],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 2\n\nb 3\nc 4 5\n", "line 3: 'b' has 1 numbers, but the other lines have 2"),
        ("a 1\nb 3 4\nc 4 5\n", "line 1: 'a' has 1 numbers"),
        ("a 1 2\nb 3 4 5\n", "line 2: 'b' has 3 numbers"),
        ("a 0.1 0.2\nb 0.3 0.4 0.5\n", "line 2: 'b' has 3 numbers"),
        ("a 0.1 0.2\nb  0.3\n", "line 2"),
        ("a 1 2\nNew York 3\nc 4 5\n", "line 2: 'York' stands where"),
        ("2 3\na 1 2\nb 3 4\n", "line 2.*the header says 3"),
        ("a 1 2\nb 3 NaN\n", "line 2: the vector of 'b' holds a NaN"),
        ("a 1 2\nb 1e99 4\n", "line 2.*infinite"),
        ("a 0,1 0,2\n", "line 1.*decimal points"),
        (b"1 2\na " + np.float32([0, np.nan]).tobytes(), "line 2.*NaN"),
        (binary()[:-6], "line 9: the file is cut short"),
        (binary().replace(b"8 3", b"8 4"), "header"),
        ("1 999999999999\na 1\n", "line 1.*10,000"),
        ("", "holds no vectors"),
        ("0 300\n", "holds no vectors"),
        (gzip.compress(text().encode(), mtime=0)[:-20], "cannot be read"),
        (zipped(a=text())[:60] + zipped(a=text())[70:], "cannot be read"),
        ("a 1\nb\nc 2\n", "line 2: 'b' has 0 numbers"),
        (zipped(a=text(), b=text()), "Unzip"),
        (pickle.dumps({}), "pickle"),
        (bytes.fromhex("ba164f2f0c000000"), "fastText .bin"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_refusals(write, content, message):
    with pytest.raises(NerliftError, match=message):
        read_vector_file(write(content))


@pytest.mark.parametrize(
    ("limit", "content"), [("MAX_LINES", "\n" * 9), ("MAX_VALUES", text()), ("MAX_LINES", binary())]
)
def test_limits(write, monkeypatch, limit, content):
    monkeypatch.setattr(vector_files, limit, 5)
    with pytest.raises(NerliftError, match="past the limit"):
        read_vector_file(write(content))


@settings(derandomize=True, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from([binary(), text().encode()]),
    st.integers(0, 300),
    st.integers(0, 9),
    st.binary(max_size=4),
)
def test_an_edited_file_is_read_or_refused(write, content, place, cut, insert):
    try:
        file = read_vector_file(write(content[:place] + insert + content[place + cut :]))
    except NerliftError as error:
        assert "\n" not in str(error)
    else:
        assert len(file.table) == len(file.row_of) and np.isfinite(file.table).all()
