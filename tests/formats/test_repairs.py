"""What only a whole file shows: its offsets' unit, its bad spans, and whose labels count."""

import json
import random

import pytest

from nerlift.errors import NerliftError
from nerlift.formats import decoding
from nerlift.formats.reading import open_corpus, read_records
from nerlift.formats.repairs import spool
from nerlift.formats.tables import lines, token_rows

TEXT = "Bea Ruiz left Cork"
BEA, CORK = ("Bea Ruiz", "PER"), ("Cork", "LOC")
COUNTS = {
    "code points": len,
    "UTF-16": lambda text: len(text.encode("utf-16-le")) // 2,
    "UTF-16 and CRLF as one": lambda text: len(text.replace("\r\n", "\n").encode("utf-16-le")) // 2,
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("inclusive", [False, True])
@pytest.mark.parametrize("unit", COUNTS)
def test_the_unit_belongs_to_the_file(unit, inclusive, seed, write, found):
    """Some shifted spans cover another whole word, and some true ones cover part of a word."""
    rng, records, expected = random.Random(seed), [], []
    for _ in range(80):
        before = "".join(rng.choices(["🎉🎉 ", "🎉", " an ", " old ", "\r\n"], k=rng.randint(0, 5)))
        name = rng.choice(["Ida", "Oslo", "Bo"])
        before, after = (before + " #go", "now") if rng.random() < 0.1 else (before + " ", " won the cup")
        start = COUNTS[unit](before)
        records.append(
            {"text": before + name + after, "label": [[start, start + len(name) - inclusive, "X"]]}
        )
        expected.append([(name, "X")])
    assert found(write(records)) == expected


def test_particles_are_no_sign_of_inclusive_ends(write, found):
    records = [
        {"text": f"{name}에 갔다", "label": [[0, 2, "LOC"]]} for name in ("서울", "부산", "대구", "인천")
    ]
    assert found(write(records))[0] == [("서울", "LOC")]


def test_a_quote_proves_its_span_an_exception(write, found):
    spans = [
        {"start": 2, "end": 5, "label": "A", "text": "Ida"},
        {"start": 11, "end": 13, "label": "B", "text": "Bo"},
    ]
    assert found(write([{"text": "🎉 Ida met Bo", "spans": spans}])) == [[("Ida", "A"), ("Bo", "B")]]


def test_each_file_of_a_folder_has_its_own_unit_if_it_shows_one(write, found, tmp_path):
    for name, starts in {"a": [3, 3], "b": [2]}.items():
        write([{"text": "🎉 Oslo won", "label": [[at, at + 4, "X"]]} for at in starts], f"{name}.jsonl")
    write([{"text": "🎉🎉🎉🎉 Ida won it", "label": [[9, 12, "X"]]}], "c.jsonl")
    assert found(tmp_path) == [[("Oslo", "X")]] * 3 + [[("Ida", "X")]]


@pytest.mark.parametrize(
    "bad", [[30, 34, "X"], [3, 1, "X"], [1], {"start": 0, "end": 3, "label": "X", "text": "No"}]
)
def test_a_bad_span_costs_its_record_unless_it_is_the_rule(bad, write, found, caplog):
    good, spoilt = ({"text": TEXT, "label": [[0, 8, "PER"], *more]} for more in ([], [bad]))
    assert found(write([good, spoilt, good])) == [[BEA]] * 2
    assert "bad span, left out: 1 (line 2)" in caplog.text
    with pytest.raises(NerliftError, match="line 2: "):
        read_records(write([good, spoilt, spoilt]))


def prodigy(session, *spans, view="ner_manual", text=TEXT):
    return {"text": text, "spans": spans, "answer": "accept", "_view_id": view, "_session_id": session}


def test_prodigy_passes_and_yes_or_no_answers_add_up(write, found):
    for view, second in [("ner_manual", "b"), ("ner_manual", "a"), ("ner", "a")]:
        records = [prodigy("a", [0, 8, "PER"], view=view), prodigy(second, [14, 18, "LOC"], view=view)]
        assert found(write(records)) == [[BEA, CORK]]


def test_a_later_pass_for_the_same_type_corrects_an_earlier_one(write, found):
    records = [
        prodigy("a", [0, 8, "PER"], [9, 13, "LOC"]),
        prodigy("b"),
        prodigy("b", [0, 4, "LOC"], text="Cork won"),
    ]
    assert found(write(records)) == [[BEA], [CORK]]


def test_converted_entities_lose_to_a_persons_label_even_where_that_is_empty(write, found):
    record = {"text": TEXT, "entities": [{"start": 14, "end": 18, "label": "LOC"}], "label": []}
    corrected = write([record, {**record, "label": [[0, 8, "PER"]]}])
    assert found(corrected) == [[], [BEA]]
    assert found(corrected, tag_column="entities") == [[CORK]] * 2
    assert found(write([record])) == [[CORK]]


def test_label_studio_spans_are_read_against_their_own_field(write, found):
    def region(field, start, end, text):
        return {"to_name": field, "value": {"start": start, "end": end, "text": text, "labels": ["LOC"]}}

    results = [region("body", 14, 18, "Cork"), region("title", 0, 4, "Oslo")]
    tasks = write([{"data": {"title": "Oslo news", "body": TEXT}, "annotations": [{"result": results}]}])
    assert found(tasks) == found(tasks, token_column="body") == [[CORK]]
    assert found(tasks, token_column="title") == [[("Oslo", "LOC")]]


def test_each_tag_column_has_its_own_names(write, found):
    features = [
        {"name": key, "type": {"feature": {"names": ["O", f"B-{key}"]}}} for key in ("ner_tags", "fine")
    ]
    path = write(
        [{"features": features, "rows": [{"row": {"tokens": ["a"], "ner_tags": [1], "fine": [1], "x": [1]}}]}]
    )
    assert (found(path), found(path, tag_column="fine")) == ([[("a", "ner_tags")]], [[("a", "fine")]])
    with pytest.raises(NerliftError, match="--tag-names"):
        found(path, tag_column="x")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Bea PER\nleft OTHER\n", [("Bea", "PER")]),
        ("Bea PER\nleft O\nIrish OTHER\n", [("Bea", "PER"), ("Irish", "OTHER")]),
        ("Bea B-PER\nleft O\nIrish B-OTHER\n", [("Bea", "PER"), ("Irish", "OTHER")]),
        ("head -X- _ B-Job Title\nchef -X- _ I-Job Title\nis -X- _ O\n", [("head chef", "Job Title")]),
        ("Bea B-PER 0.98\nleft O\nus O\n", [("Bea", "PER")]),
    ],
)
def test_the_whole_file_says_what_a_tag_means(text, expected, write, found):
    assert found(write(text, "a.conll")) == [expected]


@pytest.mark.parametrize("seed", range(8))
def test_whole_sentences_are_read_as_their_rows_would_be(seed, write, monkeypatch):
    rng = random.Random(seed)
    gap, end = rng.choice(" \t"), rng.choice(["\n", "\r\n"])
    rows = [f"{word}{gap}NN{gap}{tag}" for word in ("a", "Bé", "#x", "1") for tag in ("O", "B-X", "I-X")]
    odd = [
        "# id = 1",
        "-DOCSTART- O",
        f"New York{gap}NN{gap}B-X",
        f"a\xa0b{gap}NN{gap}O",
        "",
        " ",
        f"z{gap}NN{gap}B-Y",
    ]
    body = rng.choices([*rows * 4, *odd, *[""] * 12], k=1500)
    path = write(end.join(rows * 2 + body), "a.conll")
    monkeypatch.setattr(token_rows, "_SAMPLE_ROWS", 20)
    monkeypatch.setattr(decoding, "_BLOCK", 997)
    monkeypatch.setattr(spool, "_BYTES_IN_MEMORY", 1000)
    quick = [(record, record.line, record.document) for record in open_corpus(path)]
    monkeypatch.setattr(lines.ColumnFile, "_columns", lambda *_: None)
    assert quick == [(record, record.line, record.document) for record in read_records(path)]


@pytest.mark.parametrize("indent", [None, 1])
def test_a_long_json_list_is_read_a_record_at_a_time(indent, write, monkeypatch):
    records = [{"text": 'é "x" ' * (30_000 if n == 900 else n % 9), "label": [], "n": n} for n in range(4000)]
    monkeypatch.setattr(decoding, "_BLOCK", 4999)
    text = json.dumps(records, indent=indent)
    read = read_records(write(text, "a.json"))
    assert [(each.text, each.fields["n"]) for each in read] == [(each["text"], each["n"]) for each in records]
    assert read[-1].line == (text.count("\n") - 4 if indent else 1)
    with pytest.raises(NerliftError, match="broken JSON"):
        read_records(write(text.replace('"n": 2000', '"n": ?'), "a.json"))
