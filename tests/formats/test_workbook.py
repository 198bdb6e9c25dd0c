import datetime
import zipfile

import openpyxl
import pytest

from nerlift.errors import NerliftError
from nerlift.formats import limits
from nerlift.formats.reading import read_records


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_cells_read_as_they_were_typed(tmp_path, caplog):
    tokens = [0.5, 1999, 3.0, 0.1 + 0.2, True, "=)", "#N/A", "NA", datetime.date(2024, 3, 1)]
    rows = [["Batch 3"], [], [None, "Sentence", "Word", "Tag"], *([None, 1, token, "O"] for token in tokens)]
    book = workbook(tmp_path / "a.xlsx", data=[*rows, [None, 2.0, "Ana", "B-PER"]])
    book["data"]["C4"].number_format = "0%"
    book.save(tmp_path / "a.xlsx")
    first, second = read_records(tmp_path / "a.xlsx")
    assert first.tokens == ("50%", "1999", "3", "0.3", "TRUE", "=)", "#N/A", "NA", "2024-03-01")
    assert (second.line, second.spans) == (13, ((0, 1, "PER"),))
    assert "dates or times, read in ISO form: 1 (line 12)" in caplog.text


def test_every_sheet_with_a_corpus_is_read(tmp_path, caplog):
    workbook(
        tmp_path / "a.xlsx",
        guide=[["How to label"], ["Use B-PER for people"]],
        one=[["Ana", "B-PER"], ["sang", "O"]],
        two=[["text", "entities"], ["in Oslo", '[[3, 7, "LOC"]]']],
    )
    assert [record.entities[0].text for record in read_records(tmp_path / "a.xlsx")] == ["Ana", "Oslo"]
    assert "read ['one', 'two']" in caplog.text


def test_errors_name_the_sheet(tmp_path):
    workbook(tmp_path / "a.xlsx", one=[["Ana", "B-PER"]], two=[["word", "tag"], ["Bo", "B-"]])
    with pytest.raises(NerliftError, match="sheet two, line 2:"):
        read_records(tmp_path / "a.xlsx")


def test_other_archives_are_refused(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("admin.jsonl", " " * 5000)
    with pytest.raises(NerliftError, match="holds no labelled text"):
        read_records(tmp_path / "export.zip")
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 4000)
    with pytest.raises(NerliftError, match="limit"):
        read_records(tmp_path / "export.zip")
