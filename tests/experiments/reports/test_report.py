"""`nerlift report`, on run folders whose scores are set by hand."""

import csv
import json
import subprocess
import sys
from dataclasses import asdict
from itertools import count
from pathlib import Path

import pytest
from omegaconf import OmegaConf
from typer.testing import CliRunner

from nerlift.cli.main import app
from nerlift.experiments.config.settings import Settings

NUMBERS = count()


def labelled(right):
    return "".join(f"Ana{n}\t{'B-PER' if n < right else 'O'}\nsang\tO\n\n" for n in range(10))


def job(right, dev, *settings, curve=(), identity=None):
    """A run that finds `right` of the 10 test entities, and nothing else."""
    (folder := Path("runs", f"{next(NUMBERS):04}")).joinpath("logs").mkdir(parents=True)
    given = OmegaConf.from_dotlist(["data.train=train.conll", "data.test=test.conll", *settings])
    OmegaConf.save(
        OmegaConf.merge(asdict(Settings(out=str(folder))), {"method": {"psi": 1.0}}, given),
        folder / "config.yaml",
    )
    test = {"precision": 1.0, "recall": right / 10, "f1": 2 * right / (10 + right)}
    (folder / "metrics.json").write_text(json.dumps({"dev": dict.fromkeys(test, dev), "test": test}))
    (folder / "test.conll").write_text(labelled(right))
    (folder / "identity.json").write_text(json.dumps(identity or {}))
    checks = (f"{99 + 100 * n},,\n{99 + 100 * n},{2 * n + 2},{f1}\n" for n, f1 in enumerate(curve))
    (folder / "logs/metrics.csv").write_text("step,seconds,dev/f1\n" + "".join(checks))
    return folder


LIFT = "method.name=lift", "method.from_source=true"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NERLIFT_CACHE", str(tmp_path / "cache"))
    Path("test.conll").write_text(labelled(10))


def report(*options):
    result = CliRunner().invoke(app, ["report", "runs", *options], catch_exceptions=False)
    assert result.exit_code == 0
    with Path("runs/report/results.csv").open(encoding="utf-8") as file:
        return [*csv.DictReader(file)], Path("runs/report/report.md").read_text(encoding="utf-8")


def test_dev_alone_chooses_on_the_seeds_that_all_have():
    job(10, 0.60, *LIFT, "method.psi=0.3", curve=[0.6])
    job(10, 0.90, *LIFT, "method.psi=0.3", "seed=5", curve=[0.9])
    job(7, 0.70, *LIFT, "method.psi=0.6", curve=[0.5, 0.7])
    job(7, 0.40, *LIFT, "method.psi=0.6", "seed=1", curve=[0.1, 0.2, 0.405])
    for seed, right in enumerate([1, 2, 3]):
        job(right, 0.5, f"seed={seed}", curve=[0.1, 0.2, 0.3, 0.5])
    (scratch, lift), page = report()
    assert [(row["row"], row["seeds"], row["chosen"]) for row in (scratch, lift)] == [
        ("scratch", "3", ""),
        ("lift", "2", "method.psi=0.6"),
    ]
    figures = [float(value) for value in (scratch["f1"], scratch["spread"], lift["f1"], lift["difference"])]
    assert figures == pytest.approx([32.556, 14.002, 82.353, 49.797], abs=0.001)
    # Six sentences differ, all one way, so only swapping none or all is as extreme.
    assert float(lift["p_value"]) == pytest.approx(2 / 64, abs=0.006) and not scratch["p_value"]
    assert [(r["level"], r["steps_to_level"], r["seconds_to_level"]) for r in (scratch, lift)] == [
        ("40", "400", "8"),
        ("40", "200", "4"),
    ]
    assert "| lift | method.psi=0.6 method.name=lift method.from_source=true |" in page
    pictures = {path.name for path in Path("runs/report").glob("*.png") if f"({path.name})" in page}
    assert pictures == {"f1.png", "dev_by_method_psi.png", "dev_by_step.png", "dev_by_seconds.png"}

    rows, _ = report("--tune", "", "--baseline", "lift method.psi=0.3")
    assert [(row["row"], row["difference"][:5]) for row in rows] == [
        ("lift method.psi=0.3", ""),
        ("scratch", "-67.4"),
        ("lift method.psi=0.6", "-17.6"),
    ]


def test_corpora_are_columns_and_fractions_are_points():
    Path("other.conll").write_text(labelled(10))
    for corpus, more in (("test", 0), ("other", 1)):
        for fraction, right in ((1.0, 5), (0.5, 2)):
            job(right, 0.5, f"data.test={corpus}.conll", f"data.fraction={fraction}")
            job(right + more, 0.5, f"data.test={corpus}.conll", f"data.fraction={fraction}", *LIFT)
    rows, page = report()
    assert [(r["column"], r["data.fraction"], r["difference"][:4]) for r in rows if r["row"] == "lift"] == [
        ("test.conll", "0.5", "0"),
        ("test.conll", "1", "0"),
        ("other.conll", "0.5", "12.8"),
        ("other.conll", "1", "8.33"),
    ]
    assert "(f1_by_data_fraction.png)" in page


def test_runs_on_a_changed_file_are_not_repeats(caplog):
    job(3, 0.5, identity={"data.train": {"content": ["aaaaaaaa"]}})
    job(6, 0.5, "seed=1", identity={"data.train": {"content": ["bbbbbbbb"]}})
    (job(1, 0.5, "seed=2") / "metrics.json").unlink()
    Path("test.conll").write_text(labelled(9))
    rows, _ = report()
    assert [(row["seeds"], row["p_value"]) for row in rows] == [("1", ""), ("1", "")]
    assert "version bbbbbb" in rows[1]["row"]
    assert "no longer gives the score" in caplog.text and "not finished" in caplog.text


def test_names_stay_text():
    job(3, 0.5)
    job(4, 0.5, "method.name='=SUM(A1) | <b>$\\x$ [/red] 東京'")
    rows, page = report()
    assert rows[1]["row"].startswith("'=SUM(A1)")
    assert r"| =SUM(A1) \| \<b\>\$\\x\$ \[/red\] 東京 |" in page


def test_refusals():
    def refusal(*options):
        return str(CliRunner().invoke(app, ["report", "runs", *options]).exception)

    assert "no finished run" in refusal()
    folder = job(3, 0.5)
    assert "Did you mean method.psi?" in refusal("--tune", "method.psy")
    assert "Choose from 'scratch'" in refusal("--baseline", "lift")
    (folder / "metrics.json").write_text("{")
    assert f"{folder} is damaged" in refusal()


def test_no_torch_is_needed():
    job(3, 0.5)
    job(4, 0.5, *LIFT)
    code = "import sys; sys.modules['torch'] = None; from nerlift.cli.main import main; main()"
    shown = subprocess.run([sys.executable, "-c", code, "report", "runs"], capture_output=True, text=True)
    assert "+10.99" in shown.stdout, shown.stderr
