import pytest

from nerlift.errors import NerliftError
from nerlift.formats.reading import iter_records, read_records


def document(folder, name, text, labels):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / f"{name}.txt").write_bytes(text.encode())
    if labels is not None:
        (folder / f"{name}.ann").write_bytes(labels.encode())


def entities(records):
    return [[(entity.text, entity.label) for entity in record.entities] for record in records]


def test_a_folder(tmp_path, caplog):
    document(
        tmp_path,
        "a.1",
        "Ana\r\nsang in Oslo",
        "T1\tPER 0 3\tAna\r\nT2\tLOC 13 17\tOslo\r\nR1\tIn Arg1:T1 Arg2:T2\r\n",
    )
    document(tmp_path, "b", "not opened yet", None)
    document(tmp_path, "more/c", "nobody", "")
    records = read_records(tmp_path)
    assert entities(records) == [[("Ana", "PER"), ("Oslo", "LOC")], []]
    assert [record.document for record in records] == ["a.1", "more/c"]
    assert "no .ann file, left out: 1 (line 1 of b.ann)" in caplog.text
    assert len(list(iter_records(tmp_path))) == 3
    assert read_records(tmp_path / "a.1.ann") == read_records(tmp_path / "a.1.txt") == records[:1]


def test_spans_in_pieces(tmp_path, caplog):
    labels = "T1\tLOC 0 5;16 23\tNorth America\nT2\tPER 25 28;29 33\tAna Lund\n"
    document(tmp_path, "a", "North and South America. Ana\nLund", labels)
    assert entities(read_records(tmp_path)) == [[("North", "LOC"), ("America", "LOC"), ("Ana\nLund", "PER")]]
    assert "discontinuous spans, read as one entity for each piece: 1" in caplog.text


@pytest.mark.parametrize("start", [0, 1])
def test_offsets_may_count_a_byte_order_mark(tmp_path, start):
    document(tmp_path, "a", "\ufeffAna sang", f"T1\tPER {start} {start + 3}\tAna\n")
    assert entities(read_records(tmp_path)) == [[("Ana", "PER")]]


@pytest.mark.parametrize("line", ["T2\tPER 4 8\tLund", "T2\tPER 4\tsang", "Ana is a person"])
def test_wrong_annotations_are_refused_by_file_and_line(tmp_path, line):
    document(tmp_path, "a", "Ana sang", f"T1\tPER 0 3\tAna\n{line}\n")
    with pytest.raises(NerliftError, match=r"a\.ann, line 2:"):
        read_records(tmp_path)


def test_labels_without_their_text(tmp_path):
    (tmp_path / "a.ann").write_text("T1\tPER 0 3\tAna\n")
    with pytest.raises(NerliftError, match=r"no a\.txt"):
        read_records(tmp_path)
