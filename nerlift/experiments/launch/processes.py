"""Our own workers for a DDP run that neither torchrun nor srun has started.

Lightning would start its workers by running the command line again, which in a sweep means other settings.
"""

import logging
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nerlift.errors import NerliftError
from nerlift.experiments.config.settings import Settings, Typed
from nerlift.experiments.run import run_folder
from nerlift.experiments.run.devices import device_count, rank
from nerlift.experiments.run.signals import HeldSignals, exit_on

_GRACE_SECONDS = 10


def run_in_workers(settings: Settings, out: Path, typed: Typed) -> None:
    """Start a process for each of this node's devices, and fail as the first of them does."""
    with HeldSignals() as signals:
        signals.hold()
        while stop := _supervise(settings, out, typed, signals):
            signals.pass_on(stop)
            if (out / run_folder.METRICS).exists():
                break
            settings = replace(settings, resume=run_folder.has_checkpoint(out))


def _supervise(settings: Settings, out: Path, typed: Typed, signals: HeldSignals) -> int:
    """Return the number of the signal that stopped the workers, or 0."""
    loggers = logging.root.manager.loggerDict.items()
    levels = {name: logger.level for name, logger in loggers if isinstance(logger, logging.Logger)}
    with TemporaryDirectory() as folder, ExitStack() as stack:
        workers, environments = [], _environments(settings.trainer)
        errors = [Path(folder, str(number)) for number in range(len(environments))]
        for environment, error in zip(environments, errors, strict=True):
            command = [sys.executable, "-P", "-m", "nerlift.experiments.launch.worker"]
            worker = stack.enter_context(subprocess.Popen(command, 0, stdin=subprocess.PIPE, env=environment))
            stack.callback(worker.kill)
            assert worker.stdin
            pickle.dump((settings, out, typed, levels, error), worker.stdin)
            workers.append(worker)
        failed = _wait(workers, signals)
        if failed is None or signals.received:
            return signals.received
        status = workers[failed].returncode
        if status == 128 + signal.SIGTERM:
            exit_on(signal.SIGTERM)
        # One failure brings the others down, so the first that can be explained is the cause.
        reasons = [pickle.loads(error.read_bytes()) for error in (errors[failed], *errors) if error.exists()]
        killed = [worker.returncode for worker in workers if (worker.returncode or 0) < 0]
        for reason in reasons:
            if isinstance(reason, NerliftError):
                raise reason
        if reasons and not killed:
            raise reasons[0]
        raise NerliftError(
            f"A training process ended with status {[*killed, status][0]}, perhaps for lack of memory. "
            "To go on, give the same command with resume=true."
        )


def _wait(workers: list[subprocess.Popen[bytes]], signals: HeldSignals) -> int | None:
    """Return the first worker that failed, once the others have ended or have had the time to."""
    failed, deadline, is_stopping = None, float("inf"), False
    while True:
        statuses = [worker.poll() for worker in workers]
        if failed is None and any(statuses):
            failed = next(number for number, status in enumerate(statuses) if status)
            deadline = time.monotonic() + _GRACE_SECONDS
        if None not in statuses or time.monotonic() > deadline:
            return failed
        if signals.received and not is_stopping:
            is_stopping = True
            for worker in workers:
                worker.terminate()
        time.sleep(0.05)


def _environments(trainer: dict[str, Any]) -> list[dict[str, str]]:
    local, nodes, node = device_count(trainer["devices"]), trainer["num_nodes"], rank(trainer)
    shared: dict[str, object] = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    if nodes == 1:
        with socket.create_server(("127.0.0.1", 0)) as free:
            shared.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=free.getsockname()[1])
    elif not {"MASTER_ADDR", "MASTER_PORT", "NODE_RANK"} <= os.environ.keys():
        raise NerliftError(
            f"trainer.num_nodes is {nodes}. Start the run with torchrun or srun, or set MASTER_ADDR, "
            "MASTER_PORT and NODE_RANK on each node."
        )
    shared.update(WORLD_SIZE=local * nodes, LOCAL_WORLD_SIZE=local, GROUP_RANK=node)
    places = [{**shared, "LOCAL_RANK": number, "RANK": node * local + number} for number in range(local)]
    return [{name: str(value) for name, value in place.items()} for place in places]
