"""Tiny runs of `nerlift train` and `nerlift adapt`, in this process or in a real one."""

import json
import logging
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from pytorch_lightning import Callback

from nerlift.cli.main import main
from nerlift.experiments.loggers.tracking import Tracking

TINY = {
    "train": ["data=sample_news", "embeddings=none", "model.units=8", "model.char_units=4"],
    "adapt": ["data=sample_posts"],
}
SHORT = ["trainer.max_epochs=2", "optim.lr=0.05"]
NERLIFT = Path(sys.executable).with_name("nerlift")


class Runs:
    def __init__(self, monkeypatch, capfd):
        self._monkeypatch, self._capfd, self.processes = monkeypatch, capfd, []

    @staticmethod
    def arguments(*given, command="train"):
        keys = {argument.partition("=")[0] for argument in given}
        return [command, *(a for a in (*TINY[command], *SHORT) if a.partition("=")[0] not in keys), *given]

    def here(self, *given, command="train"):
        """Run the command in this process."""
        return self.command(*self.arguments(*given, command=command))

    def command(self, *arguments):
        self._capfd.readouterr()
        self._monkeypatch.setattr(sys, "argv", ["nerlift", *arguments])
        with pytest.raises(SystemExit) as end:
            main()
        out, err = self._capfd.readouterr()
        if isinstance(status := end.value.code, str):
            status, err = 1, f"{err}{status}\n"
        return subprocess.CompletedProcess(arguments, status, out, err)

    def start(self, *given, before=(), **options):
        process = subprocess.Popen(
            [*before, NERLIFT, *self.arguments(*given)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **options,
        )
        self.processes.append(process)
        return process

    @staticmethod
    def finish(process):
        out, err = process.communicate(timeout=600)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    @staticmethod
    def wait_for(pattern, process):
        while not (found := sorted(Path().glob(pattern))):
            assert process.poll() is None, process.communicate()
            time.sleep(0.005)
        return found[0]

    def at_step(self, step, action):
        """Call `action` once, during that step of the next run in this process."""
        pending, callbacks = [action], Tracking.callbacks

        class Once(Callback):
            def on_before_backward(self, trainer, *_):
                if trainer.global_step + 1 == step and pending:
                    pending.pop()()

        self._monkeypatch.setattr(Tracking, "callbacks", lambda self: [*callbacks(self), Once()])

    def stop_at(self, step, number=signal.SIGTERM):
        self.at_step(step, lambda: signal.raise_signal(number))

    @staticmethod
    def result(folder):
        """What two runs share if they are the same run."""
        metrics = json.loads(Path(folder, "metrics.json").read_text())
        weights = Path(folder, "model/weights.safetensors").read_bytes()
        last = torch.load(Path(folder, "checkpoints/last.ckpt"), weights_only=True)["state_dict"]
        every_weight = weights, *(tensor.numpy().tobytes() for tensor in last.values())
        return metrics["dev"], metrics["test"], metrics["steps"], hash(every_weight)

    @staticmethod
    def files(folder):
        return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def runs(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    for name, value in {
        "NERLIFT_CACHE": tmp_path / "cache",
        "OMP_NUM_THREADS": 1,
        "HYDRA_FULL_ERROR": 1,
    }.items():
        monkeypatch.setenv(name, str(value))
    log = logging.getLogger("nerlift")
    for name in ("handlers", "propagate"):  # The command sets these.
        monkeypatch.setattr(log, name, getattr(log, name))
    # A shell starts its background commands deaf to Ctrl-C.
    on_interrupt = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield (runs := Runs(monkeypatch, capfd))
    signal.signal(signal.SIGINT, on_interrupt)
    for process in runs.processes:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()
