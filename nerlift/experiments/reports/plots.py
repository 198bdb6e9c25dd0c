"""A report's pictures. Each has a panel for each column of the table."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from textwrap import fill
from typing import Any

from nerlift.experiments.reports.results import Cell, Results, Run, best_on_dev, mean_score, on_shared_seeds
from nerlift.experiments.reports.summaries import Summary
from nerlift.formats.writing.plots import styled_figure
from nerlift.storage import atomic

_MARKERS = "osD^v<>PX"
_PANELS_ACROSS = 3


def draw_plots(results: Results, summaries: Sequence[Summary], folder: Path) -> Iterator[tuple[str, str]]:
    """Yield the name and caption of each picture that is written."""
    plots = _Plots(results, summaries, folder)
    if results.axis:
        yield plots.along_axis(results.axis), f"F1 by {results.axis}"
        return
    yield plots.scores(), "F1 of each seed, and the mean"
    for key in dict.fromkeys(key for cell in results.cells for key in cell.tuned):
        if any(_by_number(cell, key) for cell in results.cells):
            yield plots.tuning(key), f"Dev F1 by {key}"
    if any(run.curve for cell in results.cells for run in cell.runs):
        yield plots.curves("step", "Training steps"), "Dev F1 by step"
        yield plots.curves("seconds", "Seconds of training"), "Dev F1 by second"


class _Plots:
    def __init__(self, results: Results, summaries: Sequence[Summary], folder: Path) -> None:
        self.results, self.folder = results, folder
        self.rows = [*dict.fromkeys(cell.row for cell in results.cells)]
        self.columns = {name: [s for s in summaries if s.cell.column == name] for name in results.columns()}

    def scores(self) -> str:
        with self._panels(name := "f1.png", height=1.2 + 0.4 * len(self.rows)) as panels:
            for axes, column in panels:
                for place, each in enumerate(column):
                    scores = [mean_score([run], each.part) for run in each.cell.runs]
                    colour = self._look(each.cell.row)["color"]
                    axes.plot(scores, [place] * len(scores), "o", color=colour, alpha=0.45)
                    axes.plot(each.f1, place, "|", color=colour, markersize=16, markeredgewidth=2.5)
                axes.set_yticks(range(len(column)), [fill(each.cell.row, 32) for each in column])
                axes.set(xlabel=f"F1 on {column[0].part}: seeds and mean", ylim=(len(column) - 0.5, -0.5))
        return name

    def along_axis(self, axis: str) -> str:
        with self._panels(name := _file_name("f1", axis)) as panels:
            for axes, column in panels:
                for row in dict.fromkeys(each.cell.row for each in column):
                    line = [each for each in column if each.cell.row == row]
                    points, means = [self.results.point(e.cell) for e in line], [each.f1 for each in line]
                    axes.plot(points, means, **self._look(row))
                    spreads = [each.spread or 0 for each in line]
                    axes.errorbar(points, means, spreads, fmt="none", color=self._look(row)["color"])
                axes.set(xlabel=axis, ylabel=f"F1 on {column[0].part}")
        return name

    def tuning(self, key: str) -> str:
        with self._panels(name := _file_name("dev", key)) as panels:
            for axes, column in panels:
                for each in column:
                    if scores := _by_number(each.cell, key):
                        axes.plot([*scores], [*scores.values()], **self._look(each.cell.row))
                axes.set(xlabel=key, ylabel="F1 on dev")
        return name

    def curves(self, unit: str, label: str) -> str:
        with self._panels(name := _file_name("dev", unit)) as panels:
            for axes, column in panels:
                for each in column:
                    look = {**self._look(each.cell.row), "markersize": 3, "linewidth": 1, "alpha": 0.8}
                    for curve in (run.curve for run in each.cell.runs):
                        axes.plot([getattr(c, unit) for c in curve], [c.f1 for c in curve], **look)
                axes.set(xlabel=label, ylabel="F1 on dev, a line for each seed")
                axes.set_xlim(left=0)
        return name

    def _look(self, row: str) -> dict[str, str]:
        place = self.rows.index(row)
        return {"color": f"C{place % 10}", "marker": _MARKERS[place % len(_MARKERS)], "label": f" {row}"}

    @contextmanager
    def _panels(self, name: str, height: float = 4.0) -> Iterator[list[tuple[Any, list[Summary]]]]:
        across = min(len(self.columns), _PANELS_ACROSS)
        down = -(-len(self.columns) // across)
        with styled_figure(2.5 + 5 * across, height * down) as figure:
            panels = [
                (figure.add_subplot(down, across, place, title=fill(title, 50)), column)
                for place, (title, column) in enumerate(self.columns.items(), 1)
            ]
            yield panels
            lines = {
                label: line
                for axes, _ in panels
                for line, label in zip(*axes.get_legend_handles_labels(), strict=True)
            }
            if lines:
                figure.legend(lines.values(), [fill(label, 32) for label in lines], loc="outside right upper")
            with atomic(self.folder / name) as draft:
                figure.savefig(draft, format="png")


def _by_number(cell: Cell, key: str) -> dict[float, float]:
    """Return the best dev F1 at each value of a numeric setting, or nothing if it has just one."""
    groups: dict[float, list[Sequence[Run]]] = {}
    for runs in on_shared_seeds([cell.runs, *cell.others]):
        if isinstance(value := runs[0].settings.get(key), int | float):
            groups.setdefault(value, []).append(runs)
    best = {value: group[best_on_dev(group)] for value, group in sorted(groups.items())}
    return {value: mean_score(runs, "dev") for value, runs in best.items() if len(best) > 1}


def _file_name(score: str, key: str) -> str:
    return re.sub(r"\W+", "_", f"{score}_by_{key}", flags=re.ASCII) + ".png"
