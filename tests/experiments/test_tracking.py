"""W&B is real here, but offline or facing a server on loopback."""

import csv
import gzip
import json
import logging
import os
import shlex
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from omegaconf import OmegaConf
from wandb.proto.wandb_internal_pb2 import Record

import nerlift
from nerlift.cli.dashboard import dashboard
from nerlift.errors import NerliftError
from nerlift.experiments.config.settings import Data, Embeddings, Logger, Optim, Settings, Typed
from nerlift.experiments.config.validation import validated
from nerlift.experiments.loggers.csv_log import CsvLog
from nerlift.experiments.loggers.tracking import Tracking
from nerlift.experiments.run.main import run

TRAIN = "Zyxwald B-PER\nvisits O\nQuorbia B-LOC\n\n"
DEV = TRAIN + "Zyxwald B-LOC\nvisits O\nQuorbia B-LOC\n\nZyxwald B-PER\nvisits O\nQuorbia O\n\n"


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body or "{}")
        self.server.requests.append((self.path, body))
        query, variables = body.get("query", ""), body.get("variables") or {}
        data = {"viewer": {"id": "1", "entity": "team", "username": "me", "flags": "{}"}}
        if "upsertView" in query:
            data = {"upsertView": {"view": {"id": "2", "name": variables["name"]}}}
        elif "upsertBucket" in query:
            project = {"id": "3", "name": "nerlift", "entity": {"id": "4", "name": "team"}}
            data = {"upsertBucket": {"bucket": {"id": "5", "name": variables["name"], "project": project}}}
        elif "createRunFiles" in query:
            data = {"createRunFiles": {"runID": "5", "uploadHeaders": [], "files": []}}
        refused = self.server.refuses is not None and self.server.refuses in query
        reply = json.dumps({"errors": [{"message": "no entry"}]} if refused else {"data": data}).encode()
        self.send_response(403 if refused else 200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch, caplog):
    """Give W&B an empty home, no key, and no address but the stand-in's."""
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.requests, server.refuses = [], None
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        for name in [name for name in os.environ if name.startswith(("WANDB_", "XDG_", "NETRC"))]:
            monkeypatch.delenv(name)
        for name in ("WANDB_BASE_URL", "WANDB_X_STATS_COREWEAVE_METADATA_BASE_URL"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
        monkeypatch.setenv("NERLIFT_CACHE", str(tmp_path / "cache"))
        (tmp_path / "home").mkdir()
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
        monkeypatch.chdir(tmp_path / "home")
        monkeypatch.setattr(logging.getLogger("nerlift"), "propagate", True)
        caplog.set_level(logging.INFO, "nerlift")
        yield server
        server.shutdown()


@pytest.fixture
def key(monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "0" * 40)


def settings_for(out, **logger):
    return Settings(logger=Logger(**{"kind": "wandb", **logger}), out=str(out))


def train(folder, out, **logger):
    for name, content in (("train", TRAIN * 8), ("dev", DEV), ("test", TRAIN)):
        (folder / f"{name}.conll").write_text(content)
    settings = settings_for(folder / "sweep", **logger)
    files = {name: str(folder / f"{name}.conll") for name in ("train", "dev", "test")}
    settings.data = Data(batch_size=1, **files)
    settings.embeddings, settings.optim = Embeddings("none", dim=8), Optim(lr=0.1)
    settings.model = {"kind": "bilstm", "units": 8, "char_units": 4}
    settings.trainer = {"max_epochs": 2, "accelerator": "cpu", "devices": 1}
    run(validated(OmegaConf.structured(settings)), out, Typed())
    return json.loads((out / "metrics.json").read_bytes())


def records(folder):
    """Read a run file: LevelDB's log format, in blocks of 32 KiB, after a header of seven bytes."""
    (path,) = folder.glob("*.wandb")
    content, place, pending = path.read_bytes(), 7, b""
    while place + 7 <= len(content):
        if (left := -place % 32768) < 7:
            place += left
        _, size, kind = struct.unpack_from("<IHB", content, place)
        pending += content[place + 7 : place + 7 + size]
        place += 7 + size
        if kind in (1, 4):
            yield Record.FromString(pending)
            pending = b""


def values(items):
    return {".".join(item.nested_key) or item.key: json.loads(item.value_json) for item in items}


def attempts(out):
    """Return each offline attempt's folder and its records by kind."""
    found = []
    for folder in sorted(out.glob("logs/wandb/offline-run-*")):
        kinds = {}
        for record in records(folder):
            kinds.setdefault(kind := record.WhichOneof("record_type"), []).append(getattr(record, kind))
        found.append(SimpleNamespace(folder=folder, **kinds))
    return found


def table(attempt, name):
    (path,) = attempt.folder.glob(f"files/media/table/{name}_*.json")
    return json.loads(path.read_bytes())["data"]


def sync_command(caplog):
    return shlex.split(caplog.text.rpartition("To upload the offline W&B run: ")[2].splitlines()[0])


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_run_with_no_key_is_recorded_offline_without_the_users_text(tmp_path, server, caplog, monkeypatch):
    report = Tracking.report
    monkeypatch.setattr(Tracking, "report", lambda *arguments: (print("Zyxwald"), report(*arguments)))
    out = tmp_path / "sweep" / "job é (1)"
    metrics = train(tmp_path, out, tags=["trial"])
    (attempt,) = attempts(out)
    started = attempt.run[0]
    assert (started.display_name, started.tags, started.host) == ("job é (1)", ["trial"], "")
    assert started.run_group == str(tmp_path / "sweep")[-128:]
    assert values(started.config.update)["optim"]["lr"] == 0.1
    assert attempt.exit[0].exit_code == 0

    with (out / "logs" / "metrics.csv").open() as file:
        rows = [{name: float(value) for name, value in row.items()} for row in csv.DictReader(file)]
    curves = [row for row in (values(history.item) for history in attempt.history) if "dev/f1" in row]
    assert [{name: curve[name] for name in rows[0]} for curve in curves] == rows
    assert {"seconds", "train/loss", "dev/PER/recall", "lr/head", "drift/encoder"} < rows[1].keys()

    summary = values(item for record in attempt.summary for item in record.update)
    assert summary["dev/f1"] == metrics["dev"]["f1"] == 8 / 11
    assert (summary["test/LOC/f1"], summary["train_sentences"]) == (1, 8)
    assert ["dev", "PER", 2 / 3, 1, 0.8, 2] in table(attempt, "scores")
    assert sorted(table(attempt, "confusions")) == [
        ["(none)", "LOC", 1],
        ["LOC", "LOC", 2],
        ["LOC", "PER", 1],
        ["PER", "PER", 2],
    ]

    assert b"Zyxwald" not in everything_in(out / "logs")
    assert {artifact.type for artifact in attempt.artifact} == {"run_table"}
    assert not {"output", "output_raw", "stats"} & vars(attempt).keys()
    assert not [*(tmp_path / "home").rglob("*")]
    assert not server.requests
    assert "WANDB_CACHE_DIR" not in os.environ
    assert sync_command(caplog) == ["wandb", "sync", str(attempt.folder)]


def test_examples_and_the_model_are_sent_on_request(tmp_path):
    train(tmp_path, out := tmp_path / "sweep", examples=2, log_model=True)
    (attempt,) = attempts(out)
    assert not attempt.run[0].run_group
    assert table(attempt, "examples") == [
        ["Zyxwald visits Quorbia", gold, "Zyxwald (PER); Quorbia (LOC)"]
        for gold in ("Zyxwald (LOC); Quorbia (LOC)", "Zyxwald (PER)")
    ]
    (model,) = [artifact for artifact in attempt.artifact if artifact.type == "model"]
    (tmp_path / "download").mkdir()
    for entry in model.manifest.contents:
        assert entry.local_path.startswith(str(out / "logs"))
        os.link(entry.local_path, tmp_path / "download" / entry.path)
    assert nerlift.load(tmp_path / "download").tag(["Zyxwald visits Quorbia"])[0][0].label == "PER"


def test_jobs_have_their_own_runs_and_a_failed_one_continues_its_run(tmp_path, key, server, caplog):
    def job(name, step, error=None):
        tracking = Tracking(settings_for(tmp_path, offline=True, group="mine"), tmp_path / name, True)
        with tracking.session():
            tracking.loggers()[1].log_metrics({"train/loss": 1.0}, step)
            if error:
                raise error

    with pytest.raises(SystemExit):
        job("a", 9, SystemExit(143))
    job("b", 1)
    job("a", 5)
    (failed, resumed), (other,) = attempts(tmp_path / "a"), attempts(tmp_path / "b")
    assert failed.run[0].run_id == resumed.run[0].run_id != other.run[0].run_id
    assert [
        (a.run[0].run_group, a.run[0].resume, a.exit[0].exit_code, values(a.history[0].item)["step"])
        for a in (failed, resumed, other)
    ] == [("mine", False, 1, 9), ("mine", True, 0, 5), ("mine", False, 0, 1)]
    assert sync_command(caplog)[2:] == [str(failed.folder), str(resumed.folder)]
    assert not server.requests


def test_with_a_key_the_run_goes_to_the_server(tmp_path, key, server):
    tracking = Tracking(settings_for(tmp_path), tmp_path / "job", True)
    with tracking.session():
        tracking.loggers()[1].log_metrics({"dev/f1": 0.25}, 3)
    streamed = [body for path, body in server.requests if path.endswith("file_stream")]
    (line,) = [
        line
        for body in streamed
        for line in body.get("files", {}).get("wandb-history.jsonl", {}).get("content", ())
    ]
    assert json.loads(line).items() >= {"dev/f1": 0.25, "step": 3}.items()
    assert streamed[-1]["exitcode"] == 0
    assert {path.rpartition("/")[2] for path, _ in server.requests} == {"graphql", "file_stream"}
    assert not attempts(tmp_path / "job")
    assert not [*(tmp_path / "home").rglob("*")]


@pytest.mark.parametrize("bad_key", ["1" * 40, "cut short"])
def test_a_run_whose_key_is_refused_is_kept_offline(tmp_path, server, caplog, monkeypatch, bad_key):
    monkeypatch.setenv("WANDB_API_KEY", bad_key)
    server.refuses = ""
    with Tracking(settings_for(tmp_path), tmp_path, True).session():
        pass
    assert attempts(tmp_path)[0].exit[0].exit_code == 0
    assert "did not take the run" in caplog.text


@pytest.mark.parametrize(("mode", "runs"), [("offline", 1), ("disabled", 0)])
def test_wandb_mode_is_obeyed(tmp_path, key, server, monkeypatch, mode, runs):
    monkeypatch.setenv("WANDB_MODE", mode)
    train(tmp_path, tmp_path / "out", log_model=True)
    assert len(attempts(tmp_path / "out")) == runs
    assert not server.requests


def test_nothing_is_written_before_the_session_or_by_other_processes(tmp_path):
    first, other = (
        Tracking(settings_for(tmp_path / "out"), tmp_path / "out", is_first) for is_first in (True, False)
    )
    assert len(first.loggers() + first.callbacks()) == 3
    with other.session():
        other.loggers()[0].log_metrics({"dev/f1": 1.0}, 0)
        assert [*tmp_path.rglob("*")] == [tmp_path / "home"]


@pytest.mark.parametrize(
    ("logger", "message"),
    [
        ({"kind": "mlflow"}, "logger.kind is 'mlflow'. Give logger=csv or logger=wandb"),
        ({"examples": -1}, "logger.examples is -1"),
        ({"project": "a/b"}, "project name 'a/b'"),
        ({"tags": ["x" * 65]}, "64 characters"),
    ],
)
def test_bad_settings_are_refused_before_any_work(tmp_path, logger, message):
    with pytest.raises(NerliftError, match=message):
        Tracking(settings_for(tmp_path, **logger), tmp_path, True)


def test_a_resumed_csv_keeps_the_rows_up_to_its_checkpoint(tmp_path):
    path = tmp_path / "logs" / "metrics.csv"
    killed = CsvLog(path)
    for step, row in ((1, {"loss": 3}), (2, {"é, f1": 0.5}), (3, {"loss": 2}), (40, {"loss": 1})):
        killed.log_metrics(row, step)
    path.write_bytes(path.read_bytes()[: -len(b"0,1,\r\n")])
    resumed = CsvLog(path)
    resumed.log_metrics({"loss": 2.5}, 3)
    resumed.log_metrics({"seconds": 7}, 4)
    assert path.read_text("utf-8") == 'step,loss,"é, f1",seconds\n1,3,,\n2,,0.5,\n3,2.5,,\n4,,,7\n'


def test_the_dashboard_is_saved_as_a_view_of_the_sweep(key, server, capsys):
    dashboard(group="runs/it's psi")
    (view,) = [body["variables"] for _, body in server.requests if "upsertView" in body["query"]]
    assert "/team/nerlift?nw=" in capsys.readouterr().out
    spec = json.loads(view["spec"])["section"]
    psi, size, method = (panel["config"] for panel in spec["panelBankConfig"]["sections"][1]["panels"])
    assert (psi["xAxis"], psi["yAxis"]) == ("config:method.value.psi", "summary:test/f1")
    assert (size["xAxis"], size["yAxis"]) == ("summary:train_sentences", "summary:test/f1")
    assert (method["groupBy"], method["metrics"]) == ("method.value.name", ["test/f1"])
    (only,) = spec["runSets"][0]["filters"]["filters"]
    assert (only["key"], only["value"]) == ({"section": "run", "name": "group"}, "runs/it's psi")


def test_a_dashboard_needs_a_key(server):
    with pytest.raises(NerliftError, match="needs a W&B key"):
        dashboard()
    assert not server.requests


@pytest.mark.parametrize("request_name", ["", "upsertView"])
def test_a_refused_dashboard_is_one_line(key, server, request_name):
    server.refuses = request_name
    with pytest.raises(NerliftError, match=r"^W&B did not save the dashboard in 'nerlift': .* Check the key"):
        dashboard()
