"""Each cell's figures: means over seeds, and the difference from the baseline with its p-value."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from math import floor, isclose
from statistics import fmean, stdev

import numpy as np

from nerlift.errors import NerliftError
from nerlift.experiments.reports.results import Cell, Results, Run, mean_score
from nerlift.experiments.run.inputs import read
from nerlift.experiments.run.run_folder import PREDICTIONS
from nerlift.formats.reading import ReadOptions, align_types, read_with_notes
from nerlift.text.scoring.significance import compare_counts, f1, record_counts

log = logging.getLogger(__name__)


@dataclass
class Summary:
    """Scores are percentages, on the `part` test, or on dev where a run has no test set.

    Attributes:
        spread: The sample standard deviation of F1 over seeds.
        low, high: The ends of the difference's 95% interval.
        level: The highest whole dev F1 that every run of the column reached.
    """

    cell: Cell
    part: str
    precision: float
    recall: float
    f1: float
    dev_f1: float
    spread: float | None
    difference: float | None = None
    p_value: float | None = None
    low: float | None = None
    high: float | None = None
    level: int | None = None
    steps_to_level: float | None = None
    seconds_to_level: float | None = None


def summarise(results: Results) -> list[Summary]:
    summaries, warn_once = [], cache(log.warning)
    for cells in results.columns().values():
        part = "test" if all("test" in run.metrics for cell in cells for run in cell.runs) else "dev"
        column = [_means(cell, part) for cell in cells]
        baselines = {results.point(each.cell): each for each in column if each.cell.row == cells[0].row}
        for each in column:
            baseline = baselines.get(results.point(each.cell), each)
            if baseline is each:
                continue
            each.difference = each.f1 - baseline.f1
            try:
                if part == "test":
                    tested = compare_counts(_mean_counts(baseline.cell.runs), _mean_counts(each.cell.runs))
                    each.p_value, each.low, each.high = tested.p_value, 100 * tested.low, 100 * tested.high
            except (NerliftError, OSError) as error:
                warn_once("A p-value is left out: %s", str(error))
        if not results.axis:
            _add_speed(column)
        summaries += column
    return summaries


def _means(cell: Cell, part: str) -> Summary:
    scores = [100 * run.metrics[part]["f1"] for run in cell.runs]
    precision, recall = (mean_score(cell.runs, part, name) for name in ("precision", "recall"))
    spread = stdev(scores) if scores[1:] else None
    return Summary(cell, part, precision, recall, fmean(scores), mean_score(cell.runs, "dev"), spread)


def _mean_counts(runs: Sequence[Run]) -> np.ndarray:
    """A record's counts are averaged over seeds, so that a shuffle swaps all its predictions together."""
    return np.mean([_counts(run) for run in runs], axis=0)


def _counts(run: Run) -> np.ndarray:
    options = ReadOptions(
        **{each.name: run.settings.get(f"data.{each.name}", each.default) for each in fields(ReadOptions)}
    )
    test = run.settings["data.test"]
    gold = read([*test] if isinstance(test, tuple) else test, "data.test", options)
    predicted, _ = read_with_notes(run.folder / PREDICTIONS, ReadOptions(format="conll"))
    counts = record_counts(*align_types([gold, predicted]))
    if not isclose(f1(counts.sum(axis=0)), run.metrics["test"]["f1"], abs_tol=1e-6):
        raise NerliftError(f"{test} no longer gives the score of {run.folder}. Put the earlier file back.")
    return counts


def _add_speed(column: Sequence[Summary]) -> None:
    curves = [[run.curve for run in each.cell.runs] for each in column]
    if not all(map(all, curves)):
        return
    level = floor(min(max(check.f1 for check in curve) for cell in curves for curve in cell))
    for each, cell in zip(column, curves, strict=True):
        firsts = [next(check for check in curve if check.f1 >= level) for curve in cell]
        each.level = level
        each.steps_to_level = fmean(check.step for check in firsts)
        each.seconds_to_level = fmean(check.seconds for check in firsts)
