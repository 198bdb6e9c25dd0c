"""The pictures of `eval` and `curve`, as the bytes of a file."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from nerlift.formats.writing.colours import colour, colour_numbers

_STYLE: Any = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
}
_MOST_TYPES = 8


def min_score_plot(scores: Mapping[str, Any], labels: Sequence[str], kind: str = "png") -> bytes:
    """Draw precision and recall against `--min-score`, overall and for the commonest types."""
    curves, types = scores["min_score"], scores["types"]
    numbers = colour_numbers(labels)
    shown = sorted(types.keys() & numbers, key=lambda label: (-types[label]["support"], label))[:_MOST_TYPES]

    def draw(axes: Any, values: Sequence[float | None], **look: Any) -> None:
        axes.plot(curves["values"], 100 * np.array(values, float), **look)

    with _figure(file := io.BytesIO(), kind, width=11) as figure:
        overall, *by_type = figure.subplots(1, 3, sharey=True)
        for name, style in (("Precision", "--"), ("Recall", ":"), ("F1", "-")):
            draw(overall, curves[name.lower()], color="#222", linestyle=style, label=name)
        overall.set(title="All types", ylabel="Percent", ylim=(0, 102))
        overall.legend(loc="lower left")
        for axes, name in zip(by_type, ("Precision", "Recall"), strict=True):
            for label in shown:
                # Matplotlib hides a label that starts with an underscore.
                look = {"color": colour(numbers[label], is_line=True), "label": f" {label[:30]}"}
                draw(axes, curves["types"][label][name.lower()], **look)
            axes.set(title=f"{name} by type")
        if shown:
            figure.legend(*by_type[0].get_legend_handles_labels(), loc="outside right upper")
        for axes in figure.axes:
            axes.set(xlabel="--min-score", xlim=(0, 1))
    return file.getvalue()


def learning_curve_plot(points: Sequence[Mapping[str, Any]], kind: str = "png") -> bytes:
    sizes = [point["sentences"] for point in points]
    low, high = 100 * np.array([point["interval"] for point in points]).T
    with _figure(file := io.BytesIO(), kind, width=6.5) as figure:
        axes = figure.subplots()
        axes.fill_between(sizes, low, high, alpha=0.15, linewidth=0, label="95% interval")
        axes.plot(sizes, [100 * point["f1"] for point in points], "o-", label="F1")
        axes.set_xscale("log")
        axes.minorticks_off()
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.set(xlabel="Training sentences", ylabel="F1 on held-out sentences", title="Learning curve")
        axes.legend(loc="lower right")
    return file.getvalue()


@contextmanager
def styled_figure(width: float, height: float) -> Iterator[Figure]:
    """Draw and save the figure inside this block, where the style holds."""
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure((width, height), dpi=110, layout="constrained")


@contextmanager
def _figure(file: io.BytesIO, kind: str, width: float) -> Iterator[Figure]:
    with styled_figure(width, 3.8) as figure:
        yield figure
        figure.savefig(file, format=kind)
