"""Finished runs, and their places in a table."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import yaml

from nerlift.errors import NerliftError
from nerlift.experiments.run.identity import affects_result, flat
from nerlift.experiments.run.run_folder import CONFIG, LOGS, METRICS

_NOT_SHOWN = ("method.fixed.", "method.per_base.", "optim.per_base.")


class Check(NamedTuple):
    """A check of dev F1 during training."""

    step: int
    seconds: float
    f1: float


@dataclass(frozen=True)
class Run:
    """`settings` is flat, as in `{"method.psi": 0.6}`."""

    folder: Path
    settings: Mapping[str, Any]
    metrics: Mapping[str, Any]

    @classmethod
    def read(cls, folder: Path) -> Run:
        try:
            run = cls(
                folder,
                dict(flattened(yaml.safe_load((folder / CONFIG).read_bytes()))),
                json.loads((folder / METRICS).read_bytes()),
            )
            int(run.seed), run.settings["method.name"], mean_score([run], "dev")
        except ValueError, LookupError, TypeError, AttributeError, yaml.YAMLError:
            raise NerliftError(
                f"The {CONFIG} or {METRICS} in {folder} is damaged, or is not nerlift's. Move it away."
            ) from None
        return run

    @property
    def seed(self) -> int:
        return self.settings["seed"]

    @cached_property
    def curve(self) -> list[Check]:
        """Empty if the run's log is gone or cannot be read."""
        try:
            with (self.folder / LOGS / "metrics.csv").open(encoding="utf-8", newline="") as file:
                rows = [row for row in csv.DictReader(file) if row["dev/f1"]]
            return [Check(int(r["step"]) + 1, float(r["seconds"]), 100 * float(r["dev/f1"])) for r in rows]
        except OSError, ValueError, KeyError, csv.Error:
            return []


@dataclass(frozen=True)
class Cell:
    """A run for each seed at the chosen settings, and the runs of the `others` that lost on dev."""

    row: str
    column: str
    runs: Sequence[Run]
    others: Sequence[Sequence[Run]] = field(default_factory=list)
    paper: float | None = None

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.runs[0].settings

    @property
    def tuned(self) -> list[str]:
        """The settings that were chosen. The choice of a method stands for all that it brings."""
        settings = [runs[0].settings for runs in (self.runs, *self.others)]
        return telling_keys(settings, ["method.name", *differing(settings)])


@dataclass(frozen=True)
class Results:
    """The first row is the baseline. With an `axis`, a row has a cell for each value of that setting."""

    title: str
    cells: Sequence[Cell]
    axis: str | None = None

    def columns(self) -> dict[str, list[Cell]]:
        columns: dict[str, list[Cell]] = {}
        for cell in self.cells:
            columns.setdefault(cell.column, []).append(cell)
        return columns

    def point(self, cell: Cell) -> Any:
        return cell.settings.get(self.axis) if self.axis else None


def mean_score(runs: Iterable[Run], part: str, name: str = "f1") -> float:
    return 100 * fmean(run.metrics[part][name] for run in runs)


def on_shared_seeds(candidates: Sequence[Sequence[Run]]) -> list[list[Run]]:
    """Keep only the seeds that every candidate has, if there are any."""
    shared = set.intersection(*({run.seed for run in runs} for runs in candidates))
    return [[run for run in runs if run.seed in shared or not shared] for runs in candidates]


def best_on_dev(candidates: Sequence[Sequence[Run]]) -> int:
    means = [mean_score(runs, "dev") for runs in on_shared_seeds(candidates)]
    return means.index(max(means))


def describe(settings: Mapping[str, Any], keys: Iterable[str]) -> str:
    """Write settings much as the command line takes them."""

    def written(value: Any) -> str:
        if isinstance(value, tuple):
            return f"[{','.join(value)}]"
        return value if isinstance(value, str) else json.dumps(value)

    return " ".join(f"{key}={written(settings.get(key))}" for key in keys)


def telling_keys(
    settings: Sequence[Mapping[str, Any]], keys: Iterable[str], given: Sequence[str] = ()
) -> list[str]:
    """Return those of `keys` that tell apart settings which `given` and the keys before them do not."""

    def kinds(chosen: Sequence[str]) -> int:
        return len({tuple(each.get(key) for key in (*given, *chosen)) for each in settings})

    telling: list[str] = []
    for key in keys:
        if kinds([*telling, key]) > kinds(telling):
            telling.append(key)
    return telling


def differing(settings: Iterable[Mapping[str, Any]]) -> list[str]:
    """Return the keys, other than the seed, whose values are not all equal."""
    first, *rest = settings
    keys = dict.fromkeys(key for each in (first, *rest) for key in each)
    return [key for key in keys if key != "seed" and any(each.get(key) != first.get(key) for each in rest)]


def flattened(settings: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in flat(settings):
        if affects_result(key) and not f"{key}.".startswith(_NOT_SHOWN):
            yield key, tuple(map(str, value)) if isinstance(value, list) else value
