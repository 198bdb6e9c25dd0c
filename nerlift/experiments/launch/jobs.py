"""A composed config as a job: its folder, and whether it has run already."""

import logging
import os
import re
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from omegaconf import DictConfig

from nerlift.errors import NerliftError
from nerlift.experiments.config.overrides import PATH_SETTINGS
from nerlift.experiments.config.settings import Typed
from nerlift.experiments.config.unused import refuse_unused, unused
from nerlift.experiments.config.validation import validated
from nerlift.experiments.launch import processes
from nerlift.experiments.run import devices, run_folder
from nerlift.experiments.run.identity import affects_result, identity_of, short_hash

log = logging.getLogger(__name__)


class Finished(NamedTuple):
    """`metrics` is empty in all but the first process of a run that torchrun or srun started."""

    folder: Path
    metrics: dict[str, Any]


def run_job(config: DictConfig, overrides: list[str] | None = None, typed: Typed | None = None) -> Finished:
    """Run in `out`. A sweep's job passes the `overrides` that name its own folder there."""
    return Job(config, overrides, typed).run()


class Job:
    def __init__(
        self, config: DictConfig, overrides: list[str] | None = None, typed: Typed | None = None
    ) -> None:
        self.settings, self._typed = (settings := validated(config)), typed or Typed()
        refuse_unused(self._typed, unused(settings))
        settings.trainer = devices.laid_out(settings.trainer)
        self.is_first = devices.rank(settings.trainer) == 0
        self._identity, self._in_sweep = identity_of(settings), overrides is not None
        self.folder = Path(settings.out).expanduser()
        if overrides is not None:
            if devices.needs_workers(settings.trainer) and settings.trainer["num_nodes"] > 1:
                raise NerliftError("A sweep's jobs span nodes only under hydra/launcher=submitit_slurm.")
            ending = short_hash(self._identity)
            earlier = sorted(
                self.folder.glob(f"*-{ending}"), key=lambda job: not (job / run_folder.METRICS).exists()
            )
            self.folder = earlier[0] if earlier else self.folder / f"{_name(overrides)}-{ending}"
        self._may_resume = (
            settings.resume or self._in_sweep or int(os.environ.get("SLURM_RESTART_COUNT", 0)) > 0
        )
        run_folder.check_usable(self.folder, self._identity, self._may_resume)

    @property
    def is_finished(self) -> bool:
        return (self.folder / run_folder.METRICS).exists()

    def run(self) -> Finished:
        if not self.is_finished:
            with run_folder.locked(self.folder, self._in_sweep) if self.is_first else nullcontext():
                # Another process may have had the folder in the meantime.
                run_folder.check_usable(self.folder, self._identity, self._may_resume)
                if not self.is_finished:
                    self._train()
                    if self._in_sweep and self.is_first:
                        run_folder.share_vectors(self.folder)
        elif self.is_first:
            log.info("%s has finished already.", self.folder)
        return Finished(self.folder, run_folder.read_metrics(self.folder) if self.is_first else {})

    def _train(self) -> None:
        settings, can_resume = self.settings, run_folder.has_checkpoint(self.folder)
        if self.is_first and self._in_sweep:
            log.info("Job %s", self.folder)
        elif self.is_first and settings.resume and not can_resume:
            log.info("%s holds no checkpoint, so the run starts from the beginning.", self.folder)
        settings.resume = can_resume
        if devices.needs_workers(settings.trainer):
            processes.run_in_workers(settings, self.folder, self._typed)
        else:
            from nerlift.experiments.run.main import run  # Seconds of imports, which a refused job is spared.

            run(settings, self.folder, self._typed)


def _name(overrides: list[str]) -> str:
    parts = []
    for key, _, value in sorted(override.lstrip("+").partition("=") for override in overrides):
        if affects_result(key) and not key.startswith("source."):
            parts.append(f"{key}={Path(value).stem if key in PATH_SETTINGS else value}")
    return re.sub(r"[^\w.,=-]+", "_", ",".join(parts).replace("'", ""), flags=re.ASCII)[:150] or "job"
