import gzip
import io
import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nerlift.errors import NerliftError
from nerlift.formats import limits
from nerlift.formats.decoding import decode, read_lines, read_text, split_lines

texts = st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"))
WESTERN = "Zoë Ibáñez flew to São Paulo – “for €5”.\r\n"


@settings(derandomize=True, deadline=None)
@given(texts.filter(lambda text: not text.startswith("\x1f")))
def test_utf8_is_never_misread(text):
    assert read_text(io.BytesIO(text.encode())) == text


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("a\r\n\x0c\x85\u2028", max_size=4)))
def test_lines_do_not_depend_on_chunks(chunks):
    expected = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", "".join(chunks))
    assert list(split_lines(chunks, "a")) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "text", [WESTERN, "é\tO\n", "plain\n" * 100_000 + WESTERN], ids=["line", "short", "late"]
)
def test_usual_encodings(text, pack, encoding):
    assert read_text(io.BytesIO(pack(text.encode(encoding)))) == text


def test_a_character_cut_by_a_block():
    assert "".join(decode(["Zoë".encode() + b"\xc3", b"\xa9"], "a")) == "Zoëé"


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("Zoë\nJosé\n".encode() + b"Ren\xe9e\n", 3),
        (b"Ren\xe9e\n" + "Zoë\nJosé\n".encode(), 1),
        ("Zoë\né".encode()[:-1], 2),
        ("ok\nМосква столица России\n".encode("cp1251"), 2),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", 1),
    ],
)
def test_what_would_be_garbled_is_refused(content, line):
    with pytest.raises(NerliftError, match=f"line {line}: .*--encoding"):
        read_text(io.BytesIO(content))


def test_a_named_encoding():
    assert read_text(io.BytesIO("Москва".encode("cp1251")), "cp1251") == "Москва"
    for name in ("klingon", "zlib"):
        with pytest.raises(NerliftError, match="Unknown encoding"):
            read_text(io.BytesIO(b"a"), name)


def test_a_line_comes_before_the_pipe_closes():
    out, into = os.pipe()
    with os.fdopen(out, "rb") as source, os.fdopen(into, "wb", buffering=0) as sink:
        sink.write("Zoë\nunfinished".encode())
        assert next(read_lines(source)) == "Zoë"


def test_limits(monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 5)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100)
    assert list(split_lines(["a\n123", "45\n"], "a")) == ["a\n", "12345\n"]
    with pytest.raises(NerliftError, match="line 2: longer than the limit"):
        list(split_lines(["a\n123", "456"], "a"))
    with pytest.raises(NerliftError, match="limit"):
        next(read_lines(io.BytesIO(gzip.compress(b"a\n" * 51))))


def test_a_cut_archive_is_refused():
    with pytest.raises(NerliftError, match="damaged gzip"):
        read_text(io.BytesIO(gzip.compress(b"Ana\n")[:-5]))
