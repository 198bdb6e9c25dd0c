import contextlib
import csv
import io
import itertools
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nerlift.errors import NerliftError
from nerlift.formats import limits
from nerlift.formats.reading import align_types, detect_format, iter_records, read_corpus, read_records
from nerlift.text.sentence import Sentence

CASES = Path(__file__).parent / "cases"
READABLE = [
    name for name, case in json.loads((CASES / "expected.json").read_bytes()).items() if "entities" in case
]
DATA = Path(__file__).parents[3] / "shared" / "data"


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the shared corpora")
def test_shared_corpora_have_their_published_counts():
    empty_tokens = {"btc/f.conll": 3, "btc/h.conll": 4}
    for row in csv.DictReader((DATA / "COUNTS.tsv").read_text().splitlines(), delimiter="\t"):
        records = read_records(DATA / row["path"])
        labels = [span.label for record in records for span in record.spans]
        tokens = sum(map(len, records)) + empty_tokens.get(row["path"], 0)
        found = [row["path"], len(records), tokens, len(labels), ",".join(sorted(set(labels)))]
        assert list(map(str, found)) == list(row.values())


@pytest.mark.parametrize("name", READABLE)
def test_a_pipe_with_no_name_reads_as_the_file_does(name):
    assert read_records(io.BytesIO((CASES / name).read_bytes())) == read_records(CASES / name)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Ana sang in Oslo.\n\nShe flew home.\n",
        "O Brasil venceu\nO jogo acabou\nO time voltou\n",
        "O Captain\nO Romeo\n",
        "Send an e-mail\nTake the U-Bahn\n",
        "Take I-95\nAvoid I-80\n",
        "My blood type is O\n",
        "# Title\n\nSome text, and a label.\n",
        "word\nlist\nof\nO\n",
        "[1] Ana sang\n{braces} too\n",
        '["Hello," she said.]\n',
        "12\tAna sang in Oslo\n13\tO dear\n",
        "Hello, text\nGoodbye\n",
        "A text, a label and more\nThen, the end\n",
    ],
)
def test_prose_is_raw_text(text):
    assert detect_format("notes.txt", text) is None


@pytest.mark.parametrize(
    "text",
    [
        "Ana B-PER\n",
        "Ana\tB-PER\nsang\nloudly\n",
        "Ana B-PER\nsang O\nloudly\nOslo B-\n",
        "no O\nnames O\n",
        "Ana PERSON\nsang O\nhere O\n",
        "B-PER Ana\nO sang\n",
    ],
)
def test_column_files_are_not_prose_even_when_broken(text):
    assert detect_format("notes.txt", text) in ("conll", "tsv")


class Endless(io.RawIOBase):
    def __init__(self, record):
        self.block = record * (4000 // len(record))
        self.served = 0

    def readable(self):
        return True

    def readinto(self, buffer):
        self.served += len(self.block)
        assert self.served < 1_000_000, "the reader does not stream"
        buffer[: len(self.block)] = self.block
        return len(self.block)


@pytest.mark.parametrize("record", [b"Ana\tB-PER\nsang\tO\n\n", b'{"text": "Ana sang"}\n'])
def test_records_stream(record):
    first = itertools.islice(iter_records(Endless(record)), 3000)
    assert [each.tokens for each in first] == [("Ana", "sang")] * 3000


def test_read_corpus_cuts_long_records_and_drops_empty_ones():
    records = [{"text": "Ana sang. " * 200, "label": [[1990, 1993, "PER"]]}, {"text": " ", "label": []}]
    sentences = read_corpus(io.BytesIO(json.dumps(records).encode()))
    assert [sentence.text for sentence in sentences] == ["Ana sang."] * 200
    assert sentences[-1].spans == ((0, 1, "PER"),)


def test_types_get_one_spelling_across_files():
    train, test = (
        [Sentence(["a"], [(0, 1, label)]) for label in labels]
        for labels in (["Loc", "PER"], ["LOC", "LOC", "Per"])
    )
    aligned = align_types([train, test], known=["per"])
    assert [[each.spans[0].label for each in corpus] for corpus in aligned] == [
        ["Loc", "per"],
        ["Loc", "Loc", "per"],
    ]


def nested(depth):
    return '{"text": "a", "label": [], "x": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


@pytest.mark.parametrize(
    ("spell", "limit"),
    [
        (nested, limits.JSON_DEPTH),
        (lambda size: "a\t" * (size - 1) + "O\n", limits.COLUMNS),
        (lambda size: "a" * size + "\tO\n", limits.TOKEN_CHARACTERS),
        (lambda size: json.dumps({"text": "a" * size, "label": []}), limits.TOKEN_CHARACTERS),
        (lambda size: "".join(f"a\tB-T{number}\n" for number in range(size)), limits.TYPES),
    ],
)
def test_limits_are_exact(spell, limit):
    assert len(read_records(io.BytesIO(spell(limit).encode()))) == 1
    for size in (limit + 1, limit * 20):
        with pytest.raises(NerliftError, match=r"line \d+: .*limit"):
            read_records(io.BytesIO(spell(size).encode()))


@pytest.mark.parametrize("content", [b"", b"\n \n", b"[]", b"word,tag\n", b"-DOCSTART- O\n"])
def test_a_file_with_nothing_in_it_is_refused(content):
    with pytest.raises(NerliftError):
        read_records(io.BytesIO(content))


PIECES = [b"", b"\t", b"\n", b",", b'"', b"#", b"[", b"{}", b"null", b"-1", b"B-", b" O", b"\xff", b"\\ud83c"]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.sampled_from(READABLE),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), st.sampled_from(PIECES))),
)
def test_damage_gives_records_or_one_clear_line(name, edits):
    content = (CASES / name).read_bytes()
    for share, length, piece in edits:
        at = int(share * len(content))
        content = content[:at] + piece + content[at + length :]
    with contextlib.suppress(NerliftError):
        list(iter_records(io.BytesIO(content)))
    try:
        records = read_records(io.BytesIO(content))
    except NerliftError as error:
        assert str(error).startswith("standard input") and "\n" not in str(error)
    else:
        for record in records:
            assert [record.text[start:end] for start, end in record.offsets] == list(record.tokens)
