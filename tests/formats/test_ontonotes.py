"""OntoNotes' `.name` files, on text written for this test."""

import pytest

from nerlift.errors import NerliftError
from nerlift.formats.reading import iter_records, read_records

STORY = """<DOC DOCNO="nw/wsj/00/wsj_9001@9001@wsj@nw@en@on">
<ENAMEX TYPE="ORG">Holt -AMP- Reed</ENAMEX> -LRB- of <ENAMEX TYPE="GPE">Ohio</ENAMEX> -RRB- grew .

Nothing changed .
An <ENAMEX TYPE="NORP" S_OFF="5">anti-Danish</ENAMEX> mood met <ENAMEX TYPE="ORG">Bank of \
<ENAMEX TYPE="GPE">Elm</ENAMEX></ENAMEX> .
</DOC>
"""


@pytest.mark.parametrize("in_folder", [False, True])
def test_a_story(tmp_path, caplog, in_folder):
    (file := tmp_path / "wsj_9001.name").write_text(STORY, newline="\r\n")
    (tmp_path / "wsj_9001.parse").write_text("(TOP)")
    records = read_records(path := tmp_path if in_folder else file)
    assert [[(e.text, e.label) for e in record.entities] for record in records] == [
        [("Holt & Reed", "ORG"), ("Ohio", "GPE")],
        [],
        [("anti-Danish", "NORP"), ("Bank of Elm", "ORG")],
    ]
    assert records[0].text == "Holt & Reed ( of Ohio ) grew ."
    assert {record.document for record in records} == {"nw/wsj/00/wsj_9001"}
    assert "part of a token" in caplog.text and "overlap" in caplog.text
    assert [(r.tokens, r.spans) for r in iter_records(path)] == [(r.tokens, ()) for r in records]


@pytest.mark.parametrize(
    "line",
    ['<ENAMEX TYPE="ORG">Acme', "Acme</ENAMEX>", "<ENAMEX>Acme</ENAMEX>", '<ENAMEX TYPE="X"></ENAMEX>'],
)
def test_a_broken_tag_is_refused_by_line(tmp_path, line):
    (file := tmp_path / "a.name").write_text(f'<DOC DOCNO="a">\n{line}\n</DOC>\n')
    with pytest.raises(NerliftError, match="line 2:"):
        read_records(file)
