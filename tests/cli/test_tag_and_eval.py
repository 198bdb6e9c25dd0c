"""Run as a script, this file is the `nerlift` command with a dictionary in place of the model."""

import csv
import io
import json
import logging
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from pyarrow import parquet
from typer.testing import CliRunner

from nerlift.cli.main import app, main
from nerlift.errors import NerliftError
from nerlift.formats import chunking
from nerlift.formats.reading import read_records
from nerlift.tagging.history import History
from nerlift.tagging.prediction import Tagged
from nerlift.text.document import document_of
from nerlift.text.scoring.counts import score_records
from nerlift.text.segmenting.segmenter import Segmenter
from nerlift.text.sentence import Sentence, Span
from nerlift.text.splits.fingerprints import fingerprints

NAMES = {"Björk": "PER", "Oslo": "LOC", "Paris": "LOC"}
GOLD = (
    "Björk B-per\nsang O\n\nParis B-per\nleft O\nOslo B-loc\n\nSee O\nUp B-film\n\nOslo B-loc\nis O\ncold O\n"
)


class DictionaryTagger:
    labels = ("LOC", "PER")
    trained_on = fingerprints([Sentence(["Björk", "sang"])])
    model = SimpleNamespace(history=History())

    def for_scoring(self, gold):
        return self

    def predict(self, records, min_score):
        for text in (Segmenter().segment(document_of(record)) for record in records):
            spans = [Span(i, i + 1, NAMES[word]) for i, word in enumerate(text.words) if word in NAMES]
            yield Tagged(text.entities(spans, [0.5] * len(spans)), 0.5 ** len(spans), text)


TAGGER_MODULE = SimpleNamespace(load=lambda path, device: DictionaryTagger())


@pytest.fixture(autouse=True)
def stand_in(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "nerlift.tagging.tagger", TAGGER_MODULE)
    monkeypatch.setattr(logging.getLogger("nerlift"), "propagate", True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def gold(tmp_path):
    (tmp_path / "gold.conll").write_text(GOLD, encoding="utf-8")
    return "gold.conll"


def run(command, *arguments, stdin=None):
    result = CliRunner().invoke(app, [command, "model", *arguments], input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def start(*arguments, **environment):
    return subprocess.Popen(
        [sys.executable, __file__, "tag", "model", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={key: value for key, value in os.environ.items() if key != "PYTHONUNBUFFERED"} | environment,
    )


def test_each_line_gives_one_object_with_exact_offsets():
    lines = [json.loads(line) for line in run("tag", stdin="🎉  Björk's in Oslo!\n\nhi").splitlines()]
    assert lines == [
        {
            "text": "🎉  Björk's in Oslo!",
            "tokens": ["🎉", "Björk", "'s", "in", "Oslo", "!"],
            "entities": [
                {"start": 3, "end": 8, "label": "PER", "text": "Björk", "score": 0.5},
                {"start": 14, "end": 18, "label": "LOC", "text": "Oslo", "score": 0.5},
            ],
        },
        {"text": "", "tokens": [], "entities": []},
        {"text": "hi", "tokens": ["hi"], "entities": []},
    ]


def test_a_corpus_keeps_its_tokens_and_gets_the_models_labels(gold):
    assert run("tag", gold, "--to", "conll").split("\n\n")[1:3] == [
        "Paris\tB-LOC\nleft\tO\nOslo\tB-LOC",
        "See\tO\nUp\tO",
    ]


def test_other_fields_pass_through():
    line = json.loads(run("tag", "-", stdin='{"id": 7, "text": "In Oslo", "meta": {"a": 1}}\n'))
    assert (line["id"], line["meta"], line["entities"][0]["text"]) == (7, {"a": 1}, "Oslo")


def test_label_studio_tasks_read_back_after_correction(tmp_path):
    tasks = json.loads(run("tag", "--to", "label-studio", stdin="🎉 Björk met Paris\nNobody\nOslo\n"))
    assert [task["predictions"][0]["score"] for task in tasks] == [0.25, 1, 0.5]
    assert [task["data"]["uncertainty"] for task in tasks] == [0.75, 0, 0.5]
    regions = tasks[0]["predictions"][0]["result"]
    assert regions[0] | {"id": ""} == {
        "id": "",
        "from_name": "label",
        "to_name": "text",
        "type": "labels",
        "score": 0.5,
        "value": {"start": 2, "end": 7, "text": "Björk", "labels": ["PER"]},
    }
    assert regions[0]["id"] != regions[1]["id"]

    corrected = [regions[0], regions[1] | {"value": regions[1]["value"] | {"labels": ["PER"]}}]
    for task, annotations in zip(tasks, [[{"result": corrected}], [{"result": []}], []], strict=True):
        task["annotations"] = annotations
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    assert [[entity[:2] for entity in record.entities] for record in read_records("export.json")] == [
        [("Björk", "PER"), ("Paris", "PER")],
        [],
    ]


def test_a_folders_file_names_pass_through(tmp_path):
    (tmp_path / "é 1.txt").write_text("In\nOslo")
    assert json.loads(run("tag", "."))["document"] == "é 1.txt"
    assert json.loads(run("tag", ".", "--to", "label-studio"))[0]["data"]["document"] == "é 1.txt"
    assert "é 1.txt" in run("tag", ".", "--to", "html")


def test_csv_has_a_row_for_each_entity_and_no_formula(tmp_path):
    (tmp_path / "in.csv").write_text(
        'id,review,label,=x\n-1,"Björk sang in Oslo, twice",=1+1,@a\n2,Nobody came at all,,\n', "utf-8"
    )
    assert [*csv.reader(io.StringIO(run("tag", "in.csv", "--to", "csv").removeprefix("\ufeff")))] == [
        ["line", "id", "input_label", "'=x", "text", "label", "start", "end", "score"],
        ["2", "-1", "'=1+1", "'@a", "Björk", "PER", "0", "5", "0.5"],
        ["2", "-1", "'=1+1", "'@a", "Oslo", "LOC", "14", "18", "0.5"],
    ]


def test_parquet_keeps_types_and_fields_that_come_late():
    records = [
        {"text": "In Oslo", "id": 1, "n": 1},
        {"text": "Paris", "id": "=b", "n": 2, "meta": {"a": [1]}},
    ]
    stdin = "".join(json.dumps(record) + "\n" for record in records)
    for given, expected in [
        (stdin, [("1", 1, None, "Oslo"), ("=b", 2, '{"a": [1]}', "Paris")]),
        ("Nobody", []),
    ]:
        output = CliRunner().invoke(app, ["tag", "model", "--to", "parquet"], input=given).stdout_bytes
        rows = parquet.read_table(io.BytesIO(output)).to_pylist()
        assert [(row["id"], row["n"], row["meta"], row["text"]) for row in rows] == expected


@pytest.mark.parametrize("documents", [0, 2, 9])
def test_eval_in_chunks_scores_as_a_run_does(documents, tmp_path, monkeypatch):
    records = [
        {"text": f"Oslo met Paris {n % 7}", "label": [[0, 4, "LOC"], [0, 2, "PER"], [9, 14, "LOC"]][: n % 4]}
        | ({"document": n % documents} if documents else {})
        for n in range(60)
    ]
    (tmp_path / "gold.json").write_text(json.dumps(records))
    monkeypatch.setattr(chunking, "CHUNK_TOKENS", 30)
    gold = read_records("gold.json")
    expected = score_records(gold, [found.spans for found in DictionaryTagger().predict(gold, 0)])
    assert json.loads(run("eval", "gold.json", "--json")) == expected


@pytest.mark.parametrize("command", ["tag", "eval"])
def test_a_named_corpus_stands_for_its_file(command):
    assert "LOC" in run(command, "corpus:sample_news/train.conll")


def test_no_input_is_still_a_list_of_tasks():
    assert json.loads(run("tag", "--to", "label-studio", stdin="")) == []


@pytest.mark.parametrize("command", ["tag", "eval"])
def test_a_bad_file_is_reported_before_the_model_loads(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "nerlift.tagging.tagger", None)
    with pytest.raises((NerliftError, OSError), match=r"missing\.txt"):
        run(command, "missing.txt")


def test_a_slow_pipe_is_answered_line_by_line():
    with start("-") as process:
        for text in ["In Oslo", "", "Björk"]:
            process.stdin.write(f"{text}\n".encode())
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["text"] == text
        assert process.communicate() == (b"", b"")
    assert process.returncode == 0


def test_a_reader_that_leaves_ends_the_command_quietly_though_input_is_open():
    with start("-") as process:
        process.stdout.close()
        process.stdin.write(b"In Oslo\n")
        process.stdin.flush()
        assert process.stderr.read() == b""


@pytest.mark.parametrize("to", ["jsonl", "conll", "csv", "html", "label-studio"])
def test_output_is_utf8_in_any_locale(to):
    out, errors = start("--to", to, PYTHONIOENCODING="ascii").communicate("Björk 北\n".encode())
    assert errors == b""
    assert "Björk" in out.decode()


def test_eval_scores_aligned_types_and_reports_what_skews_them(gold, caplog):
    scores = json.loads(run("eval", gold, "--json"))
    assert set(scores) == {"precision", "recall", "f1", "support", "interval", "types"}
    assert (scores["precision"], scores["recall"], scores["support"]) == (3 / 4, 3 / 5, 5)
    assert {label: row["recall"] for label, row in scores["types"].items()} == {
        "LOC": 1,
        "PER": 0.5,
        "film": 0,
    }
    assert "missed: 'film' (1)" in caplog.text
    assert "trained on 1 of the 4 sentences" in caplog.text


def test_eval_leaves_out_the_end_of_an_export_that_nobody_reached(tmp_path, caplog):
    records = [{"text": f"Oslo at {n}", "label": [[0, 4, "LOC"]] * (n < 40)} for n in range(70)]
    (tmp_path / "export.json").write_text(json.dumps(records))
    scores = json.loads(run("eval", "export.json", "--json"))
    assert (scores["precision"], scores["support"]) == (1, 40)
    assert "never to have been labelled, left out: 30" in caplog.text


def test_eval_shows_confusions_and_writes_its_errors(gold, tmp_path):
    shown = run("eval", gold, "--html", "new/errors.html")
    assert ["PER", "LOC", "1"] in [line.replace("│", " ").split() for line in shown.splitlines()]
    page = (tmp_path / "new/errors.html").read_text(encoding="utf-8")
    assert "<tr><td>PER</td><td>LOC</td><td>1</td></tr>" in page
    assert "</mark> left <mark" in page
    assert " sang" not in page
    assert "<small>missed at 4–6</small>" in page


def test_eval_explains_its_score(gold, tmp_path):
    (tmp_path / "train.conll").write_text("OSLO B-LOC\n")
    options = "--full-json", "--train", "train.conll", "--errors", "errors.jsonl", "--plot", "plot.svg"
    for _ in range(2):  # Its own files may be replaced.
        scores = json.loads(run("eval", gold, *options))
    assert scores["seen"] == {"precision": 1, "recall": 1, "f1": 1, "support": 2}
    assert scores["unseen"] == {"precision": 1 / 2, "recall": 1 / 3, "f1": 2 / 5, "support": 3}
    assert scores["errors"]["missed"] == {"count": 1, "commonest": {"Up": 1}}
    errors = [*map(json.loads, (tmp_path / "errors.jsonl").read_text().splitlines())]
    assert [(row["kind"], row["record"], row["line"], row["gold"]["start"]) for row in errors] == [
        ("type", 2, 4, 0),
        ("missed", 3, 8, 4),
    ]
    assert "<svg" in (tmp_path / "plot.svg").read_text()
    assert json.loads(run("eval", gold, "--full-json"))["seen"] is None


def test_seqeval_reports_the_same_scores(gold):
    rows = [line.split()[2:] for line in run("eval", gold, "--seqeval").splitlines() if "micro avg" in line]
    assert rows == [["0.7500", "0.6000", "0.6667", "5"]] * 2


@pytest.mark.parametrize("option", ["--html", "--errors", "--plot"])
def test_eval_does_not_write_over_a_corpus(option, gold, tmp_path):
    with pytest.raises(NerliftError, match=option):
        run("eval", gold, option, gold)
    assert (tmp_path / gold).read_text(encoding="utf-8") == GOLD


if __name__ == "__main__":
    sys.modules["nerlift.tagging.tagger"] = TAGGER_MODULE
    main()
