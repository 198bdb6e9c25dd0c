"""`nerlift curve`: whether more labels will help."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from nerlift.cli import options
from nerlift.cli.retraining import fit_for, is_training_file
from nerlift.formats.read_options import ReadOptions

log = logging.getLogger(__name__)

# A doubling of the labels that adds less F1 than this is seldom worth its work.
_WORTHWHILE = 0.01


@options.reads_corpora
def curve(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL",
            help="A run that was trained on GOLD, whose settings are then used, or a source model to adapt.",
        ),
    ],
    gold: Annotated[str, typer.Argument(metavar="GOLD", help=options.CORPUS_HELP)],
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the curve here.")] = None,
    folds: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=5,
            metavar="N",
            help="How many fifths of GOLD are held out in turn. By default 3, or 1 for a transformer.",
        ),
    ] = None,
    as_json: options.Json = False,
    *,
    given: ReadOptions,
) -> None:
    """Will more labels help? Train on growing parts of a labelled file, and show how F1 rises."""
    from nerlift.cli import output_files
    from nerlift.cli.tables import show, table
    from nerlift.formats.reading import read_records
    from nerlift.text.segmenting.pieces import training_sentences

    picture = output_files.picture_kind(plot)
    records = read_records(options.source(gold), given)
    from nerlift.formats.writing.plots import learning_curve_plot
    from nerlift.labelling.curve import FOLDS, learning_curve
    from nerlift.labelling.fitting import Adapting
    from nerlift.tagging.opening import load_model

    opened = load_model(model)
    if not opened.history.trained_on:
        log.info("Adapting %s. If it was trained on %s, name its run or its source instead.", model, gold)
    fit, source = fit_for(model, None) if is_training_file(opened, records) else (Adapting(opened), opened)
    result = learning_curve(
        fit,
        training_sentences(records),
        folds=folds or (FOLDS if opened.network.base.defaults.is_cheap else 1),
        seen=source.history.trained_on if source else frozenset(),
    )
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        rows = [
            (f"{p['sentences']:,}", f"{100 * p['f1']:.1f}", _range(p["interval"])) for p in result["points"]
        ]
        show(
            table("Learning curve", ["Sentences", "F1", "95% interval"], rows),
            *_verdict(result["last_doubling"]),
        )
    if plot:
        output_files.write_picture(plot, learning_curve_plot(result["points"], picture))


def _range(interval: list[float]) -> str:
    return " to ".join(f"{100 * end:.1f}" for end in interval)


def _verdict(doubling: Mapping[str, Any]) -> tuple[str, str]:
    low, high = doubling["interval"]
    if low > 0:
        advice = "More labels should help. The next doubling usually adds somewhat less than the last."
    elif high < _WORTHWHILE:
        advice = "More labels of this kind are unlikely to help. Look for wrong ones with `nerlift audit`."
    else:
        advice = "Too few entities were scored to tell whether more labels will help."
    gain = f"{100 * doubling['gain']:+.1f} (95% interval {_range(doubling['interval'])})"
    return f"The last doubling of the labels changed F1 by {gain}.", advice
