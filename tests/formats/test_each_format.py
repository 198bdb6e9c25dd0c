"""One small corpus in every format, read whole, in a folder, in an archive, and damaged."""

import gzip
import io
import json
import random
import zipfile

import pyarrow
import pytest
from pyarrow import parquet

from nerlift.errors import NerliftError
from nerlift.formats import limits
from nerlift.formats.raw_text import iter_documents
from nerlift.formats.reading import read_records
from nerlift.formats.writing import write_jsonl

TEXTS = ["Bea Ruiz left Cork", "Rain fell all day"]
EXPECTED = [[("Bea Ruiz", "PER"), ("Cork", "LOC")], []]
SPANS = [[(0, 8, "PER"), (14, 18, "LOC")], []]
TAGS = [["B-PER", "I-PER", "O", "B-LOC"], ["O"] * 4]
NAMES = ["O", "B-PER", "I-PER", "B-LOC"]
STALE = [{"start": 0, "end": 4, "label": "ORG", "score": 0.5}]


def each(record, listed=False):
    records = [record(text, spans) for text, spans in zip(TEXTS, SPANS, strict=True)]
    return json.dumps(records, indent=1) if listed else "".join(json.dumps(one) + "\n" for one in records)


def plain(spans):
    return [{"start": start, "end": end, "label": label} for start, end, label in spans]


def task(data, values):
    results = [{"from_name": "ner", "to_name": "shown", "value": value} for value in values]
    return {"data": data, "annotations": [{"result": results}]}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def as_parquet():
    features = {"ner_tags": {"feature": {"names": NAMES}}, "pos_tags": {"feature": {"names": ["X"]}}}
    columns = {"tokens": [t.split() for t in TEXTS], "ner_tags": [[*map(NAMES.index, tags)] for tags in TAGS]}
    table = pyarrow.table(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})
    parquet.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


def columns(row, before=""):
    rows = [map(row.format, text.split(), tags, strict=True) for text, tags in zip(TEXTS, TAGS, strict=True)]
    return "".join(before + "\n".join(sentence) + "\n\n" for sentence in rows)


DOCCANO = each(lambda text, spans: {"id": text, "text": text, "entities": STALE, "label": spans})
SAMPLES = {
    "doccano.jsonl": DOCCANO,
    "doccano.zip": zipped(
        {"idle.jsonl": each(lambda t, _: {"id": t, "text": t, "label": []}), "a.jsonl": DOCCANO}
    ),
    "prodigy.jsonl": each(
        lambda text, spans: (
            {"text": text, "entities": STALE, "answer": "accept", "_input_hash": 1}
            | ({"spans": plain(spans)} if spans else {})
        )
    ),
    "label-studio-min.json": each(
        lambda text, spans: (
            {"text": text, "entities": STALE, "annotation_id": 1}
            | {label: [{"start": start, "end": end, "labels": [label]}] for start, end, label in spans}
        ),
        listed=True,
    ),
    "label-studio-taxonomy.json": each(
        lambda text, spans: task(
            {"text": text},
            [{"start": start, "end": end, "taxonomy": [["Any", label]]} for start, end, label in spans]
            + [{"start": start, "end": end, "labels": [label]} for start, end, label in spans[:1]],
        )
    ),
    "label-studio-html.json": each(
        lambda text, spans: task(
            {"page": f"<h1>A&amp;B</h1><p><i>{text[:3]}</i>{text[3:]}<br></p>"},
            [
                {
                    "start": "/p[1]",
                    "startOffset": 0,
                    "globalOffsets": {"start": start + 3, "end": end + 3},
                    "hypertextlabels": [label],
                }
                for start, end, label in spans
            ],
        )
    ),
    "label-studio-dialogue.json": each(
        lambda text, spans: task(
            {"talk": [{"author": "A", "text": "Well?"}, {"author": "B", "text": text}]},
            [
                {"start": "1", "end": "1", "startOffset": start, "endOffset": end, "paragraphlabels": [label]}
                for start, end, label in spans
            ],
        )
    ),
    "argilla.json": each(
        lambda text, spans: {
            "fields": {"note": text},
            "suggestions": {"ner": {"value": STALE}},
            "responses": {"mood": [{"value": "calm"}], "ner": [{"value": plain(spans)}]},
        },
        listed=True,
    ),
    "argilla-flat.jsonl": each(
        lambda text, spans: {
            "_server_id": "x",
            "text": text,
            "ner.suggestion": STALE,
            "ner.responses": [plain(spans), STALE],
            "ner.responses.status": ["submitted", "discarded"],
        }
    ),
    "span-columns.jsonl": each(
        lambda text, spans: {
            "text": text,
            "entities": {
                key: [span[at] for span in spans] for at, key in enumerate(["start", "end", "label"])
            },
        }
    ),
    "dataturks.json": each(
        lambda text, spans: {
            "content": text,
            "annotation": [
                {"label": [label], "points": [{"start": start, "end": end - 1}]}
                for start, end, label in spans
            ],
        }
    ),
    "cluener.json": each(
        lambda text, spans: {
            "text": text,
            "label": {label: {text[a:b]: [[a, b - 1]]} for a, b, label in spans},
        }
    ),
    "presidio.json": each(
        lambda text, spans: {
            "full_text": text,
            "masked": "some other words go here",
            "spans": [
                {"entity_type": label, "entity_value": text[a:b], "start_position": a, "end_position": b}
                for a, b, label in spans
            ],
        },
        listed=True,
    ),
    "spacy2.json": json.dumps(
        [
            {
                "paragraphs": [
                    {
                        "sentences": [
                            {
                                "tokens": [
                                    {"orth": w, "ner": t} for w, t in zip(text.split(), tags, strict=True)
                                ]
                            }
                        ]
                    }
                    for text, tags in zip(TEXTS, TAGS, strict=True)
                ]
            }
        ]
    ),
    "rasa.json": json.dumps(
        {
            "rasa_nlu_data": {
                "common_examples": [{"text": TEXTS[0], "entities": plain(SPANS[0])}, {"text": TEXTS[1]}]
            }
        }
    ),
    "nlu.yml": 'nlu:\n- intent: tell\n  examples: |\n    - [Bea Ruiz](PER:bea) left [Cork]{"entity": "LOC"}\n'
    "- lookup: LOC\n  examples: |\n    - Oslo\n"
    "- intent: moan\n  examples:\n  - text: |\n      Rain fell all day\n",
    "webanno.tsv": "#FORMAT=WebAnno TSV 3.3\n#T_SP=de.tudarmstadt.x.POS|PosValue\n"
    "#T_SP=de.tudarmstadt.x.NamedEntity|identifier|value\n\n\n#Text=😊\\\\\n#Text=Bea Ruiz left Cork\\_1\n"
    "1-1\t0-3\t😊\\\\\tX\t_\t_\n1-2\t4-7\tBea\tN\t*[1]\tPER[1]\n1-3\t8-12\tRuiz\tN\t*[1]|*[2]\tPER[1]|*[2]\n"
    "1-4\t13-17\tleft\tV\t_\t_\n1-5\t18-24\tCork\\_1\tN\t_\t_\n1-5.1\t18-22\tCork\t_\t*\tLOC\n\n"
    "#Text=Rain\n2-1\t25-29\tRain\tN\t_\t_\n",
    "muc.txt": '<DOC>\n<DOCNO> 7 </DOCNO>\n<s><ENAMEX TYPE="PER">Bea Ruiz</ENAMEX> &amp; <enamex\ntype=LOC>'
    "Cork</enamex></s>\nRain fell if 1 < 2\n</DOC>\n",
    "abstracts.txt": "1|t|Bea Ruiz\n1|a|left Cork\n1\t0\t8\tBea Ruiz\tPER\t-1\n1\t14\t18\tCork\tLOC\n"
    "1\tCID\ta\tb\n\n2|t|Rain fell\n2|a|\n",
    "dataset.parquet": as_parquet(),
    "comments.txt": columns("{} {}", before="## 1\n## <Bea Ruiz:PER> left\n"),
    "other.conll": columns("{}\t{}").replace("\tO\n", "\tOTHER\n"),
    "tokens.csv": "word,tag\n" + columns("{},{}"),
    "spans.csv": "review,entities\nBea Ruiz left Cork,\"[(0, 8, 'PER'), (14, 18, 'LOC')]\"\n"
    "Rain fell all day,[]\n",
}


def content_of(name):
    return SAMPLES[name] if isinstance(SAMPLES[name], bytes) else SAMPLES[name].encode()


@pytest.mark.parametrize("name", SAMPLES)
def test_file_pipe_and_gzip(name, write, found):
    assert found(path := write(content_of(name), name)) == EXPECTED
    assert found(write(gzip.compress(content_of(name)), f"{name}.gz")) == EXPECTED
    assert read_records(io.BytesIO(content_of(name))) == read_records(path)


@pytest.mark.parametrize("name", SAMPLES)
def test_converted_output_reads_back_the_same(name, write, found):
    write_jsonl(read_records(write(content_of(name), name)), buffer := io.BytesIO())
    assert found(write(buffer.getvalue(), "out.jsonl")) == EXPECTED


@pytest.mark.parametrize("name", SAMPLES)
def test_tagging_takes_the_same_texts_and_none_of_the_labels(name, write, found):
    path = write(content_of(name), name)
    texts = [*iter_documents(path)]
    assert {record.text for record in texts} == {record.text for record in read_records(path)}
    write_jsonl(texts, buffer := io.BytesIO())
    assert not any(found(write(buffer.getvalue(), "out.jsonl")))


def test_a_folder_holds_any_formats(write, found, tmp_path, caplog):
    names = [name for name in SAMPLES if not name.endswith(".zip")]
    for name in names:
        write(content_of(name), f"all/{name}")
    write("Some notes on the corpus.", "all/README.md")
    write(b"\x89PNG\r\n\x1a\n\0\0\0\r\0", "all/logo.png")
    assert found(tmp_path / "all") == EXPECTED * len(names)
    assert "left out: 2 (lines 1 of README.md, 1 of logo.png)" in caplog.text
    assert len([*iter_documents(tmp_path / "all")]) == 2 * len(names) + 1


def test_an_archive_is_a_folder(write, found):
    brat = {"x/a.txt": TEXTS[0], "x/a.ann": "T1\tPER 0 8\tBea Ruiz\n", "__MACOSX/x/._a.ann": "\0"}
    assert found(write(zipped(brat), "brat.zip")) == [EXPECTED[0][:1]]
    mixed = write(zipped({name: SAMPLES[name] for name in ("tokens.csv", "nlu.yml")}), "mixed.zip")
    assert [record.document for record in read_records(mixed)] == ["nlu.yml"] * 2 + ["tokens.csv"] * 2
    assert {record.document for record in read_records(write(SAMPLES["doccano.zip"], "a.zip"))} == {None}


def test_an_archive_cannot_pass_the_limit_on_size(write, monkeypatch):
    with pytest.raises(NerliftError, match="itself compressed"):
        read_records(write(zipped({"a.jsonl.gz": gzip.compress(DOCCANO.encode())}), "a.zip"))
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 3 * len(DOCCANO))
    with pytest.raises(NerliftError, match="limit"):
        read_records(write(zipped({f"{number}.jsonl": DOCCANO for number in range(4)}), "a.zip"))


PIECES = [
    *(bytes([byte]) for byte in b'\t\n\r ,"#[]{}<>|\\:-&*\xff\0'),
    b"",
    b"99999999999",
    b"\\ud83c",
    b"B-",
]
VALUES = [
    None,
    True,
    -1,
    10**20,
    1.5,
    float("nan"),
    "",
    " ",
    "x",
    "0",
    [],
    [[]],
    [{}],
    [None],
    ["x"],
    {},
    {"x": 1},
]


def with_other_bytes(content, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(content) + 1)
        content = content[:at] + rng.choice(PIECES) + content[at + rng.choice([0, 0, 1, 2, 9, 60]) :]
    return content


def with_other_values(value, rng):
    if rng.random() < 0.04:
        return rng.choice(VALUES)
    if isinstance(value, dict):
        return {key: with_other_values(item, rng) for key, item in value.items() if rng.random() > 0.02}
    return [with_other_values(item, rng) for item in value] if isinstance(value, list) else value


def damaged(name, rng):
    content = content_of(name)
    if ".json" not in name or rng.random() < 0.3:
        return with_other_bytes(content, rng)
    values = [content] if content.startswith(b"[") else content.splitlines()
    return "\n".join(json.dumps(with_other_values(json.loads(value), rng)) for value in values).encode()


@pytest.mark.parametrize("name", SAMPLES)
def test_damage_gives_sound_records_or_one_clear_line(name, trials=120):
    rng, outcomes = random.Random(name), set()
    for _ in range(trials):
        content = damaged(name, rng)
        for read in (read_records, iter_documents):
            stream = io.BytesIO(content)
            stream.name = name
            try:
                records = [*read(stream)]
            except NerliftError as error:
                outcomes.add("refused")
                assert "\n" not in str(error), content
            else:
                outcomes.add("read")
                write_jsonl(records, io.BytesIO())
                for record in records:
                    assert [record.text[a:b] for a, b in record.offsets] == [*record.tokens], content
    assert outcomes == {"read", "refused"}
