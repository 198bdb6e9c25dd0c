"""The processes of a DDP run: those that torchrun or srun started, or else our own workers.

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
from typing import Any, NamedTuple

from nerlift.errors import NerliftError
from nerlift.experiments.config.settings import Settings
from nerlift.experiments.launch.signals import HeldSignals, exit_on
from nerlift.experiments.run import run_folder

_ALL_DEVICES = ("auto", -1, "-1")
_STRATEGIES = ("auto", "ddp", "ddp_find_unused_parameters_true", "ddp_find_unused_parameters_false")
_GRACE_SECONDS = 10


class Launch(NamedTuple):
    launcher: str
    rank: int
    processes: int
    nodes: int


def torchrun_launch() -> Launch | None:
    """Our own workers are given torchrun's variables too."""
    if not {"RANK", "LOCAL_RANK", "WORLD_SIZE"} <= os.environ.keys():
        return None
    processes = int(os.environ["WORLD_SIZE"])
    nodes = processes // int(os.environ.get("LOCAL_WORLD_SIZE", processes))
    return Launch("torchrun", int(os.environ["RANK"]), processes, nodes)


def outside_launch(trainer: dict[str, Any]) -> Launch | None:
    tasks = int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))
    if (launch := torchrun_launch()) or tasks == 1 or trainer.get("strategy", "auto") == "auto":
        return launch
    return Launch("srun", int(os.environ["SLURM_PROCID"]), tasks, int(os.environ["SLURM_STEP_NUM_NODES"]))


def uses_gpu(trainer: dict[str, Any]) -> bool:
    import torch

    return trainer.get("accelerator") != "cpu" and torch.cuda.is_available()


def rank(trainer: dict[str, Any]) -> int:
    """Return 0 in the process that answers for the run's folder."""
    if launch := outside_launch(trainer):
        return launch.rank
    return int(os.environ.get("NODE_RANK", 0)) if trainer.get("num_nodes", 1) > 1 else 0


def laid_out(trainer: dict[str, Any]) -> dict[str, Any]:
    """Return the Trainer's settings with the processes counted, since a run's result depends on that."""
    strategy, nodes = trainer.get("strategy", "auto"), trainer.get("num_nodes", 1)
    devices, launch = trainer.get("devices", "auto"), outside_launch(trainer)
    if strategy not in _STRATEGIES:
        raise NerliftError(f"trainer.strategy is {strategy}. Choose from {', '.join(_STRATEGIES)}.")
    if not isinstance(nodes, int) or nodes < 1:
        raise NerliftError(f"trainer.num_nodes is {nodes}. It must be a whole number, 1 or more.")
    if devices in _ALL_DEVICES and launch:
        devices = launch.processes // launch.nodes
    elif devices in _ALL_DEVICES:
        import torch

        gpus = 0 if trainer.get("accelerator") == "cpu" else torch.cuda.device_count()
        devices = gpus or (1 if strategy == "auto" else 2)
    if launch:
        nodes = launch.nodes if nodes == 1 else nodes
        if _count(devices) * nodes != launch.processes:
            raise NerliftError(
                f"{launch.launcher} started {launch.processes} processes, but trainer.devices is {devices} "
                f"on {nodes} node(s). Give trainer=ddp, and leave out trainer.devices and trainer.num_nodes."
            )
    if _count(devices) * nodes == 1:
        return {**trainer, "devices": devices, **({"strategy": "auto"} if "strategy" in trainer else {})}
    strategy = "ddp" if strategy == "auto" else strategy
    return {**trainer, "devices": devices, "num_nodes": nodes, "strategy": strategy}


def _count(devices: Any) -> int:
    if not (
        isinstance(devices, int | list)
        and (count := len(devices) if isinstance(devices, list) else devices) > 0
    ):
        raise NerliftError(f"trainer.devices is {devices}. Give a number, a list such as [0,2], or auto.")
    return count


def needs_workers(trainer: dict[str, Any]) -> bool:
    return trainer.get("strategy", "auto") != "auto" and not outside_launch(trainer)


def run_in_workers(settings: Settings, out: Path) -> None:
    """Start a process for each of this node's devices, and fail as the first of them does."""
    with HeldSignals() as signals:
        signals.hold()
        while stop := _supervise(settings, out, signals):
            signals.pass_on(stop)
            if (out / run_folder.METRICS).exists():
                break
            settings = replace(settings, resume=run_folder.has_checkpoint(out))


def _supervise(settings: Settings, out: Path, signals: HeldSignals) -> int:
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
            pickle.dump((settings, out, levels, error), worker.stdin)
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
    local, nodes, node = _count(trainer["devices"]), trainer["num_nodes"], rank(trainer)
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
