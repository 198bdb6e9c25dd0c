"""The table that a folder of runs implies."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from nerlift.errors import NerliftError
from nerlift.experiments.config.validation import unknown_setting
from nerlift.experiments.reports.results import (
    Cell,
    Results,
    Run,
    best_on_dev,
    describe,
    differing,
    telling_keys,
)
from nerlift.experiments.run.run_folder import CONFIG, IDENTITY, METRICS

log = logging.getLogger(__name__)

_AXIS = "data.fraction"


def group_runs(folder: Path, tuned: Sequence[str], baseline: str | None = None) -> Results:
    """Make a column of each scored corpus, and a row of each choice of the settings that are not `tuned`."""
    runs = _with_versions(_find_runs(folder))
    known = {key for run in runs for key in run.settings}
    for name in tuned:
        if not any(_is_under(key, [name]) for key in known):
            raise unknown_setting(name, known)
    columns = _grouped(sorted(runs, key=_plainest_first), _scored_corpus)
    varied = dict.fromkeys(key for part in columns.values() for key in differing(r.settings for r in part))
    tuned_keys = [key for key in varied if _is_under(key, tuned)]
    axis = _AXIS if _AXIS in varied and _AXIS not in tuned_keys else None
    naming = {
        method: telling_keys(
            [{**run.settings, "column": _scored_corpus(run)} for run in members],
            [key for key in varied if key not in (axis, *tuned_keys)],
            given=["column"],
        )
        for method, members in _grouped(runs, lambda run: run.settings["method.name"]).items()
    }

    def row_name(run: Run) -> str:
        method = run.settings["method.name"]
        return f"{method} {describe(run.settings, naming[method])}".strip()

    if baseline is not None and baseline not in (names := sorted({*map(row_name, runs)})):
        raise NerliftError(f"There is no row {baseline!r}. Choose from {', '.join(map(repr, names))}.")
    cells = []
    for column, members in columns.items():
        members.sort(key=lambda run: row_name(run) != baseline)
        for row, in_row in _grouped(members, row_name).items():
            for _, at_point in sorted(_grouped(in_row, lambda run: run.settings.get(axis or "")).items()):
                by_setting = _grouped(at_point, lambda run: _values(run, tuned_keys))
                candidates = [*map(_one_for_each_seed, by_setting.values())]
                cells.append(Cell(row, column, candidates.pop(best_on_dev(candidates)), candidates))
    return Results(f"Runs in {folder.resolve().name}", cells, axis)


def _find_runs(folder: Path) -> list[Run]:
    begun = sorted(path.parent for path in folder.rglob(CONFIG))
    finished = [job for job in begun if (job / METRICS).is_file()]
    if unfinished := [job for job in begun if job not in finished and (job / IDENTITY).exists()]:
        log.warning("Left out, as they have not finished: %s", ", ".join(map(str, unfinished)))
    if not finished:
        raise NerliftError(
            f"There is no finished run in {folder}. Give the out= of `train -m` or `adapt -m`."
        )
    return [*map(Run.read, finished)]


def _with_versions(runs: Sequence[Run]) -> list[Run]:
    """Tell apart the runs between which an input file changed, as they are no repeats of each other."""
    contents: list[dict[str, str]] = [{} for _ in runs]
    versions = defaultdict(set)
    for run, content in zip(runs, contents, strict=True):
        with suppress(OSError, ValueError):
            for key, value in json.loads((run.folder / IDENTITY).read_bytes()).items():
                if isinstance(value, dict) and key in run.settings:
                    content[key] = "".join(digest[:6] for digest in value["content"])
                    versions[key, run.settings[key]].add(content[key])
    return [
        replace(
            run,
            settings={
                key: f"{value} (version {content[key]})"
                if key in content and len(versions[key, value]) > 1
                else value
                for key, value in run.settings.items()
            },
        )
        for run, content in zip(runs, contents, strict=True)
    ]


def _scored_corpus(run: Run) -> str:
    scored = run.settings.get("data.test") or run.settings.get("data.dev") or run.settings["data.train"]
    return ", ".join(scored) if isinstance(scored, tuple) else str(scored)


def _plainest_first(run: Run) -> list[bool]:
    return [bool(run.settings.get(key)) for key in ("method.from_source", "method.lam", "gazetteer.path")]


def _one_for_each_seed(runs: Sequence[Run]) -> list[Run]:
    by_seed = _grouped(runs, lambda run: run.seed)
    for first, *copies in by_seed.values():
        for copy in copies:
            log.warning("%s is left out, as it has the settings and seed of %s.", copy.folder, first.folder)
    return [by_seed[seed][0] for seed in sorted(by_seed)]


def _is_under(key: str, sections: Iterable[str]) -> bool:
    return any(f"{key}.".startswith(f"{section}.") for section in sections)


def _values(run: Run, keys: Iterable[str]) -> tuple[Any, ...]:
    return tuple(run.settings.get(key) for key in keys)


def _grouped(runs: Iterable[Run], key: Callable[[Run], Hashable]) -> dict[Any, list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return groups
