"""`nerlift compare`: is the difference between two files of predictions more than chance?"""

import json
from typing import Annotated

import typer

from nerlift.cli import options
from nerlift.formats.read_options import ReadOptions


@options.reads_corpora
def compare(
    gold: Annotated[str, typer.Argument(metavar="GOLD", help=options.CORPUS_HELP)],
    a: Annotated[str, typer.Argument(metavar="PREDICTED_A", help="The same text with one tagger's labels.")],
    b: Annotated[str, typer.Argument(metavar="PREDICTED_B", help="The same text with another's.")],
    as_json: options.Json = False,
    trials: Annotated[int, typer.Option(min=100, max=10**7, help="Shuffles, and resamples.")] = 10_000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    *,
    given: ReadOptions,
) -> None:
    """Test whether two taggers' F1 differ, by paired approximate randomization and a bootstrap."""
    from nerlift.cli.tables import show, table
    from nerlift.formats.comparison import line_up
    from nerlift.formats.reading import align_types, read_with_notes
    from nerlift.text.scoring.counts import score_records
    from nerlift.text.scoring.significance import compare_counts, record_counts

    files = [read_with_notes(options.source(gold), given)]
    files += [
        read_with_notes(options.source(name), ReadOptions(tag_names=given.tag_names)) for name in (a, b)
    ]
    for _, reading in files:
        reading.log_notes()
    wanted, *found = align_types([records for records, _ in files])
    lined_up = [
        line_up(wanted, records, files[0][1], file)
        for records, (_, file) in zip(found, files[1:], strict=True)
    ]
    scores = [score_records(wanted, predicted, gold_spans) for gold_spans, predicted in lined_up]
    counts = [record_counts(wanted, records) for records in found]
    result, records = compare_counts(counts[0], counts[1], trials, seed), len(counts[0])
    if as_json:
        summary = {
            "a": scores[0],
            "b": scores[1],
            "difference": result.difference,
            "p_value": result.p_value,
            "interval": [result.low, result.high],
            "records": records,
            "trials": trials,
        }
        print(json.dumps(summary, indent=2))
        return
    rows = [
        [name, *(f"{100 * each[key]:.2f}" for key in ("precision", "recall", "f1"))]
        for name, each in zip((f"A: {a}", f"B: {b}"), scores, strict=True)
    ]
    show(
        table("Scores", ["Predictions", "Precision", "Recall", "F1"], rows),
        f"F1 of B less A: {100 * result.difference:+.2f} "
        f"(95% interval {100 * result.low:+.2f} to {100 * result.high:+.2f})",
        f"p = {result.p_value:.2g}, two-sided, from {trials:,} shuffles of {records:,} records",
    )
