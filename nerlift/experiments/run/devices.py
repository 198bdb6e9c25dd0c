"""How many processes a run has, who started them, and on which devices."""

import os
from typing import Any, NamedTuple

from nerlift.errors import NerliftError
from nerlift.experiments.config.settings import Settings

_ALL_DEVICES = ("auto", -1, "-1")
_STRATEGIES = ("auto", "ddp", "ddp_find_unused_parameters_true", "ddp_find_unused_parameters_false")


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
        if device_count(devices) * nodes != launch.processes:
            raise NerliftError(
                f"{launch.launcher} started {launch.processes} processes, but trainer.devices is {devices} "
                f"on {nodes} node(s). Give trainer=ddp, and leave out trainer.devices and trainer.num_nodes."
            )
    if device_count(devices) * nodes == 1:
        return {**trainer, "devices": devices, **({"strategy": "auto"} if "strategy" in trainer else {})}
    strategy = "ddp" if strategy == "auto" else strategy
    return {**trainer, "devices": devices, "num_nodes": nodes, "strategy": strategy}


def device_count(devices: Any) -> int:
    if not (
        isinstance(devices, int | list)
        and (count := len(devices) if isinstance(devices, list) else devices) > 0
    ):
        raise NerliftError(f"trainer.devices is {devices}. Give a number, a list such as [0,2], or auto.")
    return count


def needs_workers(trainer: dict[str, Any]) -> bool:
    return trainer.get("strategy", "auto") != "auto" and not outside_launch(trainer)


def whole_batch(settings: Settings) -> int:
    """Return the sentences in a step of all the processes together."""
    trainer = settings.trainer
    return settings.data.batch_size * device_count(trainer["devices"]) * trainer.get("num_nodes", 1)
