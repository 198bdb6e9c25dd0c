"""`convert`, `score` and `check`."""

import json
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from typer.testing import CliRunner

from nerlift.cli.main import app

CASES = Path(__file__).parents[1] / "formats" / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_bytes())


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.mark.parametrize("name", EXPECTED)
def test_case(name, caplog):
    case, result = EXPECTED[name], run("convert", CASES / name, "--to", "jsonl")
    if "refused_at_line" in case:
        assert f"line {case['refused_at_line']}:" in str(result.exception)
        assert not result.stdout
        return
    records = [json.loads(line) for line in result.stdout_bytes.splitlines()]
    found = [[r["text"][e["start"] : e["end"]], e["label"]] for r in records for e in r["entities"]]
    assert (found, len(records)) == (case["entities"], case.get("sentences", len(records)))
    assert case.get("reports", "") in caplog.text


def test_version():
    assert run("--version").stdout == f"nerlift {version('nerlift')}\n"


@pytest.mark.parametrize("command", ["convert F", "check F", "score F F", "compare F F F", "vectors count F"])
def test_a_named_corpus_stands_for_its_file(command):
    result = run(*command.replace("F", "corpus:sample_news/dev.conll").split())
    assert result.exit_code == 0 and result.stdout_bytes


def test_convert_to_conll():
    result = run("convert", CASES / "label-studio.json", "--to", "conll")
    assert result.stdout_bytes == (CASES / "clean.conll").read_bytes()


@pytest.fixture
def score(tmp_path):
    def against(predicted, *options):
        (tmp_path / "gold").write_text("Ana B-PER\n's O\n\nin O\nNew B-[b]\nYork I-[b]\n")
        (tmp_path / "predicted").write_text(predicted)
        return run("score", tmp_path / "gold", tmp_path / "predicted", *options)

    return against


@pytest.mark.parametrize(
    "predicted",
    [
        "Ana S-per\n's O\n\nin O\nNew O\nYork U-[b]\n",
        '{"text": "Ana\'s in New York", "label": [[0, 3, "PER"], [13, 17, "[b]"]]}',
    ],
)
def test_score(score, predicted):
    half, right, wrong = ({"precision": x, "recall": x, "f1": x, "support": 1} for x in (0.5, 1.0, 0.0))
    expected = {**half, "support": 2, "types": {"PER": right, "[b]": wrong}}
    scores = json.loads(score(predicted, "--json").stdout)
    low, high = scores.pop("interval")
    assert scores == expected and low < 0.2 and high > 0.9
    assert "[b]" in score(predicted).stdout


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ("Ana O\n's O\n\nin O\nOld O\nYork O\n", "predicted, line 5 has 'Old', where"),
        ("Ana O\n's O\n", "predicted ends at line 2, where"),
        ("Ana O\n's O\n\nin O\nNew O\nYork O\nnow O\n", "gold ends at line 6"),
    ],
)
def test_score_refuses_other_text(score, predicted, message):
    assert message in str(score(predicted).exception)


def test_score_two_columns_of_one_file(tmp_path):
    (both := tmp_path / "both").write_text("Ana B-PER B-PER\nBo B-PER O\n")
    scores = json.loads(run("score", both, both, "--tag-column", 2, "--predicted-column", 3, "--json").stdout)
    assert (scores["precision"], scores["recall"]) == (1.0, 0.5)


def test_check_prints_counts_repairs_and_overlap():
    output = run("check", CASES / "clean.conll", CASES / "prodigy.jsonl").stdout
    assert output.count("sentences: 4, tokens: 35, entities: 7") == 2
    assert "rejected or ignored tasks, left out: 1 (line 5)" in output
    assert "clean.conll: 4 (lines 1, 2, 3, 4); labelled differently: 0" in output


def test_check_vectors_and_gazetteers(tmp_path):
    (tmp_path / "words.vec").write_text("2 3\nana 1 0 0\noslo 0 1 0\n")
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists" / "city.txt").write_text("Oslo\nNew York\n")
    arguments = ["check", "--vectors", tmp_path / "words.vec", "--gazetteer", tmp_path / "lists"]
    report = json.loads(run(*arguments, "--json").stdout)
    assert (report["vectors"]["dim"], report["gazetteer"]["types"]) == (3, {"city": 2})
    assert "Oslo; New York" in run(*arguments).stdout


def test_commands_need_no_torch_and_no_utf8_locale():
    script = """
import sys
from nerlift.cli.main import app
for arguments in (["convert", sys.argv[1]], ["check", sys.argv[1]], ["score", sys.argv[1], sys.argv[1]]):
    app(arguments, standalone_mode=False)
assert "torch" not in sys.modules
"""
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "-c", script, CASES / "clean.conll"]
    assert (
        "Zoë Ibáñez".encode()
        in subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    )
