"""The Hydra application behind `nerlift train` and `nerlift adapt`."""

import os
import re
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import Any
from unittest.mock import patch

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from nerlift.errors import NerliftError
from nerlift.experiments.config.overrides import for_hydra, typed_keys
from nerlift.experiments.config.plans import shipped_names
from nerlift.experiments.config.settings import Settings, Typed
from nerlift.experiments.config.validation import explained, unknown_setting
from nerlift.experiments.launch.jobs import Finished, run_job
from nerlift.experiments.run.signals import exit_on
from nerlift.experiments.sweeps import Outcome, run_in_sweep, take_outcomes

CONFIG_PATH = "pkg://nerlift.conf"
# What Optuna raises after the last trial, if all of them have failed, or the last of a grid has.
_ENDS_OF_A_SEARCH = ("No trials are completed", "`Study.stop` is supposed")


def register_settings() -> None:
    ConfigStore.instance().store("settings", Settings)


def main(
    command: str,
    arguments: Sequence[str],
    start_job: Callable[[], None],
    show_run: Callable[[Finished], None],
    show_sweep: Callable[[list[Outcome]], None],
) -> None:
    """Compose `conf/COMMAND.yaml` with the arguments, and run the job, or each job of a sweep.

    Args:
        start_job: Called before each job, in the process that a launcher runs it in.
    """
    for name in shipped_names():
        if {f"experiment={name}", f"+experiment={name}"} & {*arguments}:
            raise NerliftError(f"{name} is a table of many runs. Give `nerlift reproduce {name}`.")
    register_settings()
    # Otherwise Hydra prints its own many lines, and exits.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    sys.argv = [f"nerlift {command}", *for_hydra(arguments)]
    single: list[tuple[DictConfig, Any]] = []

    def task(config: DictConfig) -> float | None:
        if HydraConfig.get().mode == RunMode.MULTIRUN:
            start_job()
            return run_in_sweep(config)
        single.append((config, HydraConfig.instance().cfg))
        return None

    # By unwinding, a sweep takes its launcher's processes with it.
    handler = signal.signal(signal.SIGTERM, exit_on)
    try:
        _run_hydra(command, task, show_sweep)
        # A single job runs outside Hydra, which would add a line of its own to any error.
        for config, hydra_config in single:
            HydraConfig.instance().cfg = hydra_config
            show_run(run_job(config, typed=Typed(typed_keys(arguments))))
    finally:
        signal.signal(signal.SIGTERM, handler)


def _run_hydra(
    command: str, task: Callable[[DictConfig], float | None], show_sweep: Callable[[list[Outcome]], None]
) -> None:
    try:
        # argparse refuses the help text of one of Hydra's options.
        with patch.object(ArgumentParser, "_check_help", lambda *_: None):
            hydra.main(CONFIG_PATH, command, version_base="1.3")(task)()
    except HydraException as error:
        raise hydra_error(error) from None
    except OmegaConfBaseException as error:
        raise explained(error) from None
    except (ValueError, RuntimeError) as error:
        if type(error).__module__.startswith(("joblib.", "submitit.")):
            reason = str(error).strip().splitlines()[0]
            raise NerliftError(f"The launcher lost a job: {reason} Give the same command to go on.") from None
        if not str(error).startswith(_ENDS_OF_A_SEARCH):
            raise
    finally:
        if outcomes := take_outcomes():
            show_sweep(outcomes)
    if failed := sum(not outcome.f1 for outcome in outcomes):
        raise NerliftError(
            f"{failed} of {len(outcomes)} jobs failed. Put that right; the same command then runs only those."
        )


def hydra_error(error: HydraException) -> NerliftError:
    message = " ".join(str(error).split("\n\n")[0].split())
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.partition("/")
        close = get_close_matches(name, error.options, n=1)
        advice = f"Did you mean {group}={close[0]}?" if close else f"Choose from {', '.join(error.options)}."
        own = " For a file of your own, give data.train=FILE." if group == "data" else ""
        return NerliftError(f"There is no {group}={name}. {advice}{own}")
    if isinstance(error, OverrideParseException):
        return NerliftError(f"{error.override!r} is not a setting. Write KEY=VALUE, and quote an odd value.")
    if match := re.match(r"Could not override '([^']+)'", message):
        return unknown_setting(match[1])
    if match := re.match(r"Ambiguous value for argument '\+*([^']+)'", message):
        return NerliftError(f"{match[1]} has several values. Add -m to run each of them.")
    if isinstance(error.__cause__, OmegaConfBaseException):
        return explained(error.__cause__)
    return NerliftError(message)
