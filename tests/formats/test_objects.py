"""Records with named fields: JSON, and tables with a record on each row."""

import json

import pytest

from nerlift.errors import NerliftError
from nerlift.formats.reading import ReadOptions, iter_records, read_records

TEXT = "Ana Lund sang"
TOKENS = ["Ana", "Lund", "sang"]
TAGS = ["B-PER", "I-PER", "O"]
NAMES = ["O", "B-PER", "I-PER"]
FEATURE = {"feature": {"names": NAMES, "_type": "ClassLabel"}, "_type": "Sequence"}


@pytest.fixture
def records(tmp_path):
    def read(content, name="a.json", **options):
        (tmp_path / name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return read_records(tmp_path / name, ReadOptions(**options))

    return read


def entities(records):
    return [[(entity.text, entity.label) for entity in record.entities] for record in records]


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


def region(start, end, label, text=None):
    value = {"start": start, "end": end, "labels": [label], **({"text": text} if text else {})}
    return {"type": "labels", "from_name": "label", "to_name": "text", "value": value}


def task(*annotations, text=TEXT, **rest):
    return {"data": {"text": text}, "annotations": list(annotations), **rest}


SHAPES = {
    "doccano, old": {"data": TEXT, "label": [[0, 8, "PER"]]},
    "doccano, relations": {"text": TEXT, "entities": [{"label": "PER", "start_offset": 0, "end_offset": 8}]},
    "doccano, comments": {"text": TEXT, "labels": [[0, 8, "PER"]], "Comments": []},
    "prodigy": {
        "text": TEXT,
        "tokens": [{"text": token, "id": at} for at, token in enumerate(TOKENS)],
        "spans": [{"start": 0, "end": 8, "token_start": 0, "token_end": 1, "label": "PER"}],
        "answer": "accept",
    },
    "spacy doc": {
        "text": TEXT,
        "ents": [{"start": 0, "end": 8, "label": "PER"}],
        "tokens": [{"start": 0, "end": 3}, {"start": 4, "end": 8}, {"start": 9, "end": 13}],
    },
    "spacy tuple": [TEXT, {"entities": [[0, 8, "PER"]]}],
    "label studio": task({"result": [region(0, 8, "PER"), {"type": "choices", "value": {"choices": ["x"]}}]}),
    "label studio, old": {"data": {"note": TEXT}, "completions": [{"result": [region(0, 8, "PER")]}]},
    "label studio, storage": {"result": [region(0, 8, "PER")], "task": {"data": {"text": TEXT}}},
    "label studio, min": {"text": TEXT, "annotation_id": 1, "who": [region(0, 8, "PER")["value"]]},
    "words and labels": {"words": TOKENS, "labels": TAGS},
    "text and tags": {"text": TEXT, "tags": "B-PER I-PER O"},
    "class beside tags": {"tokens": TOKENS, "ner_tags": TAGS, "label": "positive", "tags": ["music"]},
    "topics beside spans": {"text": TEXT, "tags": ["music"], "label": [[0, 8, "PER"]]},
    "empty key first": {"text": TEXT, "entities": [], "label": [[0, 8, "PER"]]},
    "names in the record": {"tokens": TOKENS, "ner_tags": [1, 2, 0], "tag_names": NAMES},
    "token spans": {"tokens": TOKENS, "entities": [{"type": "PER", "start": 0, "end": 2}]},
    "gliner": {"tokenized_text": TOKENS, "ner": [[0, 1, "PER"]]},
    "pairs": list(zip(TOKENS, TAGS, strict=True)),
    "offsets as text": {"text": TEXT, "entities": [["0", 8.0, " PER "]]},
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "spell", [lambda x: lines(x, x), lambda x: json.dumps([x, x]), lambda x: json.dumps([x, x], indent=1)]
)
def test_shape(records, shape, spell):
    found = records(spell(SHAPES[shape]), "export.txt" if shape.startswith("doccano") else "a.json")
    assert entities(found) == [[("Ana Lund", "PER")]] * 2
    assert [(record.text, list(record.tokens)) for record in found] == [(TEXT, TOKENS)] * 2


@pytest.mark.parametrize(
    "content",
    [
        {"classes": ["PER"], "annotations": [[TEXT, {"entities": [[0, 8, "PER"]]}], None]},
        {"data": [{"tokens": TOKENS, "ner_tags": [1, 2, 0]}], "label_names": NAMES},
        {"tokens": [TOKENS], "ner_tags": [TAGS]},
        {
            "features": [{"name": "ner_tags", "type": FEATURE}],
            "rows": [{"row_idx": 0, "row": {"tokens": TOKENS, "ner_tags": [1, 2, 0]}}],
        },
    ],
)
def test_wrapped_records(records, content):
    assert entities(records(content)) == [[("Ana Lund", "PER")]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", f'id,tokens,ner_tags\n1,"{TOKENS}","{TAGS}"\n'),
        ("a.csv", "tokens,ner_tags\n\"['Ana' 'Lund'\n 'sang']\",['B-PER' 'I-PER' 'O']\n"),
        ("a.csv", "text,labels\nAna Lund sang,B-PER I-PER O\n"),
        ("a.csv", 'sentence,word_labels\nAna Lund sang,"B-PER,I-PER,O"\n'),
        ("a.csv", "text;entities\nAna Lund sang;[(0, 8, 'PER')]\nnot yet labelled;\n"),
        ("a.csv", "text,annotation\nAna Lund sang,\"{'entities': [(0, 8, 'PER')]}\"\n"),
        (
            "a.csv",
            'annotation_id,ner,text\n4,"[{""start"":0,""end"":8,""labels"":[""PER""]}]",Ana Lund sang\n',
        ),
        ("a.csv", "text,start,end,label\nAna Lund sang,0,8,PER\nAna Lund sang,0,3,PER\n"),
        ("a.tsv", 'text\tlabel\n"Hi" Ana Lund\t[[5, 13, "PER"]]\n'),
        ("a.tsv", 'text\tlabel\n"""Hi""\r\nAna Lund"\t"[[6, 14, ""PER""]]"\n'),
    ],
)
def test_a_record_on_each_row(records, name, text):
    assert entities(records(text, name)) == [[("Ana Lund", "PER")]]


@pytest.mark.parametrize(
    "content", ["O\nB-PER\nI-PER\n", NAMES, dict(enumerate(NAMES)), {"I-PER": 2, "O": 0, "B-PER": 1}]
)
def test_tag_names_from_a_file(records, tmp_path, content):
    (tmp_path / "names").write_text(content if isinstance(content, str) else json.dumps(content))
    found = records(f'tokens,ner_tags\n"{TOKENS}",[1 2 0]\n', "a.csv", tag_names=str(tmp_path / "names"))
    assert entities(found) == [[("Ana Lund", "PER")]]


def test_tag_names_from_the_dataset_info(records, tmp_path):
    features = {"pos_tags": {"feature": {"names": ["NN", "VB", "DT"]}}, "ner_tags": FEATURE}
    (tmp_path / "dataset_info.json").write_text(json.dumps({"features": features}))
    record = {"tokens": TOKENS, "pos_tags": [0, 0, 1], "ner_tags": [1, 2, 0]}
    assert entities(records([record])) == [[("Ana Lund", "PER")]]
    with pytest.raises(NerliftError, match="-100 has no name"):
        records([{**record, "ner_tags": [1, -100, 0]}])


def test_options_name_unfamiliar_keys(records):
    found = records(
        [{"note": TEXT, "found": [[0, 8, "PER"]], "id": 3}], token_column="note", tag_column="found"
    )
    assert (entities(found), found[0].fields) == ([[("Ana Lund", "PER")]], {"id": 3})


@pytest.mark.parametrize(
    ("text", "start"),
    [("🎉🎉 in Oslo now", 6), ("🎉🎉 in Oslo now", 8), ("a\r\nb\r\nOslo now", 4), ("a\nb\nOslo now", 6)],
)
def test_the_quoted_text_shows_how_offsets_count(records, text, start):
    [record] = records([task({"result": [region(start, start + 4, "LOC", "Oslo")]}, text=text)])
    assert (record.text, entities([record])) == (text, [[("Oslo", "LOC")]])


@pytest.mark.parametrize(
    ("text", "start", "end", "name"),
    [
        ("🎉🎉 Oslo now", 3, 7, "Oslo"),
        ("🎉🎉 Oslo now", 5, 9, "Oslo"),
        ("🎉 #visitOslo2day", 8, 12, "Oslo"),
        ("🎉Xs", 1, 2, "X"),
        ("Zoe\u0308 in Ko\u0308ln now", 7, 11, "Ko\u0308ln"),
        ("Zoe\u0308 in Ko\u0308ln now", 8, 13, "Ko\u0308ln"),
        ("Hi\r\nOslo now", 3, 7, "Oslo"),
    ],
)
def test_with_no_quote_whole_words_show_how_offsets_count(records, text, start, end, name):
    assert entities(records([{"text": text, "label": [[start, end, "LOC"]]}])) == [[(name, "LOC")]]


def test_utf16_offsets_by_option(records):
    content = [{"text": "🎉我在北京", "label": [[4, 6, "LOC"]]}]
    assert entities(records(content, utf16_offsets=True)) == [[("北京", "LOC")]]
    with pytest.raises(NerliftError, match="--utf16-offsets"):
        records(content)


def test_an_object_for_each_token(records):
    rows = [
        {"sentence_id": n, "word": word, "tag": tag}
        for n in (0, 1)
        for word, tag in zip(TOKENS, TAGS, strict=True)
    ]
    assert entities(records(lines(*rows))) == [[("Ana Lund", "PER")]] * 2


def test_a_name_beside_tokens_is_not_their_text(tmp_path):
    (tmp_path / "a.jsonl").write_text(
        lines({"sentence": "s1", "document": "d1", "tokens": TOKENS}, {"text": None})
    )
    first, second = iter_records(tmp_path / "a.jsonl")
    assert (first.text, first.document, first.fields["sentence"], second.text) == (TEXT, "d1", "s1", "")


def test_every_lost_span_is_counted(records, caplog):
    spans = [[0, 3, "A"], [0, 8, "PER"], [0, 8, "PER"], [6, 11, "B"], [8, 9, "C"], [9, 13, None]]
    found = records(lines({"text": "x", "label": []}, {"text": TEXT, "label": spans}))
    assert entities(found) == [[], [("Ana Lund", "PER")]]
    assert list(found[1].tokens) == TOKENS
    for note in (
        "equal one, left out except in scores: 2",
        "twice, kept once: 1",
        "no text, left out: 1",
        "no type, left out: 1",
    ):
        assert f"{note} (line 2)" in caplog.text


def test_a_split_token_keeps_its_part_of_speech(records):
    [record] = records(
        [{"text": "ex-Oslo man", "tokens": ["ex-Oslo", "man"], "pos": ["JJ", "NN"], "spans": [[3, 7, "LOC"]]}]
    )
    assert (record.tokens, record.columns["pos"]) == (("ex-", "Oslo", "man"), ("JJ", "JJ", "NN"))


def test_ground_truth_wins_and_then_the_latest(records, caplog):
    old = {"result": [region(0, 3, "OLD")], "updated_at": "2024-01-01T12:00:00+02:00"}
    new = {"result": [region(0, 3, "NEW")], "updated_at": "2024-01-01T11:00:00.5Z"}
    skipped = {"result": [], "was_cancelled": True, "updated_at": "2025-01-01T00:00:00Z"}
    tasks = [task(new, old, skipped), task({**old, "ground_truth": True}, new), task(old, old)]
    assert entities(records(lines(*tasks))) == [[("Ana", "NEW")], [("Ana", "OLD")], [("Ana", "OLD")]]
    assert "disagree, settled by ground truth or else the latest: 2 (lines 1, 2)" in caplog.text


def test_annotations_on_rows_of_their_own(records):
    prodigy = [
        {"text": TEXT, "spans": [[0, 3, label]], "answer": "accept", "_input_hash": 5, "_timestamp": when}
        for label, when in (("NEW", 20), ("OLD", 10))
    ]
    reviewed = {"text": "nobody", "answer": "accept"}
    assert entities(records(lines(*prodigy, reviewed, {**reviewed, "answer": "ignore"}))) == [
        [("Ana", "NEW")],
        [],
    ]
    minimal = [
        {"id": 1, "text": TEXT, "annotation_id": 1, "label": [region(0, 3, "OLD")["value"]]},
        {"id": 1, "text": TEXT, "annotation_id": 2},
        {"id": 2, "text": "not reviewed", "annotation_id": None},
    ]
    assert entities(records(minimal)) == [[]]


def test_unlabelled_records_are_left_out_of_training_but_tagged(records, tmp_path, caplog):
    content = lines(
        task(text="one", predictions=[{"result": [region(0, 3, "X")]}], id=7),
        {"text": "two", "topic": ["a"]},
        {"text": "three", "spans": [[0, 2, "X"]], "answer": "reject"},
        {"text": ""},
        {"text": "five", "label": []},
    )
    assert [record.text for record in records(content)] == ["five"]
    assert "prediction-only tasks, left out: 1 (line 1)" in caplog.text
    assert "no labels, left out: 2 (lines 2, 4)" in caplog.text
    everything = list(iter_records(tmp_path / "a.json"))
    assert [record.tokens for record in everything] == [("one",), ("two",), ("three",), (), ("five",)]
    assert [record.fields for record in everything[:2]] == [{"id": 7}, {"topic": ["a"]}]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'id,text,label\n1,"Hi, Ana",good\n2,Bye,bad\n'),
        ("a.csv", 'text\n"Hi, Ana"\nBye\n'),
        ("a.tsv", "text\nHi, Ana\nBye\n"),
        ("a.txt", "id\ttext\n1\tHi, Ana\n2\tBye\n"),
        ("a.json", '["Hi, Ana", "Bye"]'),
        ("a.jsonl", '"Hi, Ana"\n"Bye"\n'),
    ],
)
def test_tables_of_text(records, tmp_path, name, text):
    with pytest.raises(NerliftError, match="holds no labelled text"):
        records(text, name)
    assert [record.text for record in iter_records(tmp_path / name)] == ["Hi, Ana", "Bye"]


def test_half_an_emoji_keeps_its_place(records):
    [record] = records('{"text": "\\ud83c Oslo", "label": [[2, 6, "LOC"]]}')
    assert (record.text, entities([record])) == ("\ufffd Oslo", [[("Oslo", "LOC")]])


GOOD = json.dumps({"text": TEXT, "label": []})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'{GOOD}\n{{"text": "cut', "line 2: broken JSON"),
        (f"{GOOD[:-1]}\n{GOOD}\n", "line 1: broken JSON"),
        (f"[\n{GOOD},\n{GOOD}\n", "line 3: broken JSON"),
        (f'[{GOOD}, {{"text": "a", "label": [[1, 0, "X"]]}}]', r"line 1: .*\(record 2\)"),
        (f'[\n{GOOD},\n{{"title": "a"}}]', "line 3: .*--token-column"),
        ('{"text": "Ana", "label": [[0, 3]]}', "not a span"),
        ('{"text": "Ana", "label": [[-1, 3, "X"]]}', "does not lie within"),
        ('{"text": "Ana", "annotations": [{"start_offset": 0, "end_offset": 3, "label": 2}]}', "--tag-names"),
        (
            '{"text": "Ana sang", "spans": [{"start": 0, "end": 6, "label": "X", "text": "Ana"}]}',
            "'Ana sa', not 'Ana'",
        ),
        ('{"tokens": ["Ana", null], "tags": ["O", "O"]}', "None is not text"),
        ('{"tokens": ["Ana"], "tags": []}', "1 tokens have 0 tags"),
        ('{"tokens": ["Ana", "sang"], "tags": ["B-PER", null]}', "None is not a label"),
    ],
)
def test_broken_records_are_refused(records, text, message):
    with pytest.raises(NerliftError, match=message):
        records(text)
