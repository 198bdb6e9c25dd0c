"""A sweep's jobs, wherever a launcher runs them, and what became of each."""

import json
import logging
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf, read_write

from nerlift.errors import NerliftError
from nerlift.experiments.config.overrides import typed_keys
from nerlift.experiments.config.settings import Typed
from nerlift.experiments.launch.jobs import Job
from nerlift.experiments.run.devices import torchrun_launch
from nerlift.storage import atomic

log = logging.getLogger(__name__)

TRAINED, SKIPPED, FAILED, STOPPED = "trained", "done before", "failed", "stopped"


@dataclass
class Outcome:
    """`folder` is empty for a job that was refused before it wrote anything."""

    overrides: list[str]
    status: str = STOPPED
    folder: str = ""
    f1: dict[str, float] = field(default_factory=dict)
    error: str = ""

    @property
    def settings(self) -> dict[str, str]:
        pairs = (override.lstrip("+").partition("=") for override in self.overrides)
        return {key: value.strip("'") for key, _, value in pairs}


class Sweep(Callback):
    """Hydra's hook in the process that starts a sweep. Its jobs leave their outcomes in `folder`."""

    folder: ClassVar[Path | None] = None

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        if (launch := torchrun_launch()) and launch.processes > 1:
            # Hydra would turn any other exception into a warning.
            raise SystemExit(
                "Error: -m does not run under torchrun. With trainer=ddp it starts its own processes."
            )
        Sweep.folder = Path(config.hydra.sweep.dir).absolute()
        if "optuna" in config.hydra.sweeper._target_:
            with read_write(config.hydra.sweeper) as sweeper:
                _prepare_optuna(sweeper)


def _prepare_optuna(sweeper: Any) -> None:
    sweeper.direction = "maximize"
    # Run again, a seeded search proposes the same trials, and those that finished are skipped.
    if sweeper.sampler.get("seed", 0) is None and sweeper.storage is None:
        sweeper.sampler.seed = 0
    # It would report a failed job a second time, as a value of the wrong type.
    logging.getLogger("hydra_plugins.hydra_optuna_sweeper._impl").setLevel(logging.CRITICAL)


def run_in_sweep(config: DictConfig) -> float | None:
    """Return dev F1, or `None` if the job failed: an exception would make a sweeper drop later jobs."""
    hydra = HydraConfig.get()
    # Hydra has resolved this folder already, and would take a `${` in its name for an interpolation again.
    runtime: Any = OmegaConf.to_container(hydra.runtime, resolve=False)
    outcome, job = Outcome([*hydra.overrides.task]), None

    def record() -> None:
        if job is None or job.is_first:
            outcome.folder = str(job.folder) if job and job.folder.exists() else ""
            with atomic(Path(runtime["output_dir"], "jobs", f"{hydra.job.num}.json")) as draft:
                draft.write_text(json.dumps(asdict(outcome)))

    try:
        job = Job(config, outcome.overrides, Typed(typed_keys(outcome.overrides), in_sweep=True))
        record()
        status = SKIPPED if job.is_finished else TRAINED
        metrics = job.run().metrics
        outcome.status = status
        outcome.f1 = {part: metrics[part]["f1"] for part in ("dev", "test") if part in metrics}
    except Exception as error:
        is_explained = isinstance(error, NerliftError | OSError)
        outcome.status = FAILED
        outcome.error = (
            str(error) if is_explained else f"{type(error).__name__}: {str(error).strip()}".splitlines()[0]
        )
        if not is_explained or (job and job.folder.exists()):
            log.error("The job failed: %s", outcome.error, exc_info=not is_explained)
    finally:
        record()
    return outcome.f1.get("dev")


def take_outcomes() -> list[Outcome]:
    """Return those of the sweep that has just ended. If every job was refused alike, raise that instead."""
    folder, Sweep.folder = Sweep.folder, None
    if folder is None:
        return []
    files = sorted(folder.glob("jobs/*.json"), key=lambda file: int(file.stem))
    outcomes = [Outcome(**json.loads(file.read_bytes())) for file in files]
    reasons = {outcome.error for outcome in outcomes}
    is_refused = len(reasons) == 1 and all(outcome.error and not outcome.folder for outcome in outcomes)
    never_launched = not outcomes and not (folder / ".submitit").exists()
    if (
        is_refused or never_launched
    ) and folder.parent.name == ".sweeps":  # Not a folder that the user chose.
        with suppress(OSError):
            shutil.rmtree(folder)
            folder.parent.rmdir()
            folder.parent.parent.rmdir()
    if is_refused:
        raise NerliftError(reasons.pop())
    return outcomes
