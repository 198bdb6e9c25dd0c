import io
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from nerlift.formats.reading import ReadOptions, read_records
from nerlift.formats.writing import write_conll, write_jsonl
from nerlift.text.schemes import spans_from_tags
from nerlift.text.sentence import Sentence

AWKWARD = [
    "#",
    "#a",
    "#a=b",
    "# a",
    '"',
    '""""',
    "O",
    "B-PER",
    "word",
    "tag",
    "1",
    "NA",
    "New York",
    "_",
    "{",
]
characters = st.characters(codec="utf-8", exclude_characters="\0\ufeff\t\r\n")
tokens = st.sampled_from(AWKWARD) | st.text(characters, min_size=1).filter(lambda text: text == text.strip())
tags = st.sampled_from(["O", "B-PER", "I-PER", "B-geo-loc", "B-Job title", "B-Größe"])


@st.composite
def sentences(draw):
    words, labels = zip(*draw(st.lists(st.tuples(tokens, tags), min_size=1, max_size=6)), strict=True)
    return Sentence(words, spans_from_tags(labels))


def written(write, records):
    stream = io.BytesIO()
    write(records, stream)
    return stream.getvalue()


def round_trip(write, records):
    kind = "conll" if write is write_conll else "jsonl"
    return read_records(io.BytesIO(written(write, records)), ReadOptions(format=kind))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(sentences(), min_size=1, max_size=4), st.sampled_from([write_conll, write_jsonl]))
def test_tokens_round_trip(records, write):
    assert round_trip(write, records) == records


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.text(st.characters(codec="utf-8")),
    st.text(st.characters(categories=["L"]), min_size=1),
    st.text(" \n-a🎉"),
)
def test_character_spans_round_trip(before, name, after):
    text, start = before + name + after, len(before)
    span = {"start": start, "end": start + len(name), "label": "PER", "text": name}
    line = json.dumps({"text": text, "label": [span], "id": [1, {"a": None}]})
    records = read_records(io.BytesIO(line.encode()))
    if name.strip("\u115f\u1160\u3164\uffa0") == name:  # These letters are invisible, so no token has them.
        assert [entity[:4] for entity in records[0].entities] == [(name, "PER", start, start + len(name))]
    [again] = round_trip(write_jsonl, records)
    assert (again, again.text, again.fields) == (records[0], text, {"id": [1, {"a": None}]})


def test_columns_and_documents_survive_both_formats():
    original = b"-DOCSTART-\t-X-\t-X-\tO\n\nAna\tNNP\tB-NP\tB-PER\n\nsang\tVBD\tB-VP\tO\n\n" * 2
    assert written(write_conll, round_trip(write_jsonl, read_records(io.BytesIO(original)))) == original


def test_labels_that_passed_through_are_not_read_as_predictions():
    record = Sentence(["Ana"], fields={"spans": [[0, 3, "PER"]], "ner_tags": ["B-PER"]})
    assert round_trip(write_jsonl, [record])[0].spans == ()


def test_the_shape_of_a_line():
    record = Sentence(["Zoë", "\u2028"], [(0, 1, "PER")], fields={"id": 4, "text": "stale"}, scores=[0.5])
    [line] = written(write_jsonl, [record]).decode().splitlines()
    entity = {"start": 0, "end": 3, "label": "PER", "text": "Zoë", "score": 0.5}
    assert json.loads(line) == {
        "text": "Zoë \u2028",
        "tokens": ["Zoë", "\u2028"],
        "entities": [entity],
        "id": 4,
    }


def test_output_is_utf8_under_any_locale():
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    write_conll([Sentence(["Zoë", "a\tb"], [(0, 1, "PER")])], stream)
    assert stream.buffer.getvalue() == "Zoë\tB-PER\na b\tO\n\n".encode()
