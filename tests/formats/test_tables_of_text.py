"""A table to tag is one text a row, from its one column of prose."""

import csv
import io

import openpyxl
import pandas
import pytest

from nerlift.errors import NerliftError
from nerlift.formats.raw_text import iter_documents
from nerlift.formats.reading import ReadOptions

TEXTS = ["Bea Ruiz rang from Cork, twice.", 'She said "no" to us.', "Dear all,\nthe van is late.", "Fine."]
TABLES = {
    "unfamiliar": {"id": [1, 2, 3, 4], "review": TEXTS, "stars": [5, 1, 2, 3]},
    "one column": {"comment": TEXTS},
    "tag-like cells": {"ticket": ["I-1", "I-2", "B-3", "B-4"], "note": TEXTS, "channel": ["E-mail"] * 4},
    "misleading headings": {
        "data": ["2031-01-02"] * 4,
        "form": [*"abab"],
        "words": [6, 5, 6, 1],
        "obs": TEXTS,
    },
    "brackets": {"text": TEXTS, "tags": ["[urgent] van", "", "x", "[1"]},
    "names and dates": {
        "who": ["Bea Ruiz", "Al Roe"] * 2,
        "when": ["Tue Mar 3 10:00:00 UTC 2031"] * 4,
        "msg": TEXTS,
    },
    "a survey": {"Timestamp": ["1/2/31 9:00"] * 4, "What did you think of the service?": TEXTS},
    "text wins": {"title": ["A very long title"] * 4, "text": TEXTS},
}


def texts(source, **options):
    return [record.text for record in iter_documents(source, ReadOptions(**options))]


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(("suffix", "separator"), [("csv", ","), ("csv", ";"), ("tsv", "\t")])
@pytest.mark.parametrize("title", ["", "Spring report\n\n"])
def test_delimited(name, suffix, separator, title, write):
    table = TABLES[name]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(
        [table, *zip(*table.values(), strict=True)]
    )
    assert texts(write(title + text.getvalue(), f"a.{suffix}")) == TEXTS


@pytest.mark.parametrize("name", TABLES)
def test_other_tables(name, tmp_path):
    frame = pandas.DataFrame(TABLES[name])
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    book = openpyxl.Workbook()
    for row in [[*frame], *frame.itertuples(index=False)]:
        book.active.append([*row])
    book.save(tmp_path / "a.xlsx")
    for source in (frame, *tmp_path.iterdir()):
        assert texts(source) == TEXTS, source


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.csv",
            '1,"We left Cork, at last.",5\n2,It was far too cold.,3\n',
            ["We left Cork, at last.", "It was far too cold."],
        ),
        (
            "a.csv",
            'text\nWe left Cork, at last.\n""\n\nIt was cold, too.\n',
            ["We left Cork, at last.", "", "It was cold, too."],
        ),
        ("a.tsv", 'id\ttext\n1\t"We left Cork.\n2\tIt was cold."\n', ['"We left Cork.', 'It was cold."']),
        ("a.csv", "id,city\n1,Cork\n\n2,Oslo\n", ["Cork", "Oslo"]),
        ("a.csv", "note,blood\nWe left Cork,O\nIt was cold,O\n", ["We left Cork", "It was cold"]),
        ("a.tsv", "Bea\nsang\n\nAl\nleft\n", ["Bea sang", "Al left"]),
        ("a.tsv", "word\ttag\n人民政府\tB-ORG\n办公大楼\tI-ORG\n", ["人民政府 办公大楼"]),
        ("a.csv", "编号,评论\n1,我昨天去了北京\n2,那里的天气很好\n", ["我昨天去了北京", "那里的天气很好"]),
        (
            "piped",
            "id,review\n1,We left for Cork\n2,It was cold there\n",
            ["We left for Cork", "It was cold there"],
        ),
    ],
)
def test_awkward_tables(name, content, expected, write):
    assert texts(write(content, name)) == expected


def test_two_columns_of_prose_need_a_choice(write):
    path = write(
        "subject,body\nThe van is late,We waited in Cork\nA bill is wrong,Please call Bea Ruiz\n", "a.csv"
    )
    with pytest.raises(NerliftError, match=r"\['subject', 'body'\].*--token-column"):
        texts(path)
    assert (
        texts(path, token_column="body")
        == texts(path, token_column=2)
        == ["We waited in Cork", "Please call Bea Ruiz"]
    )


def test_lists_that_are_not_spans_pass_through(write):
    fields = {"annotations": [{"by": "a reader"}], "labels": ["sport"]}
    [record] = iter_documents(write([{"text": "We left Cork", "spans": [[8, 12, "LOC"]], **fields}]))
    assert record.fields == fields
