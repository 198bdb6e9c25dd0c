"""`nerlift score`: compare a file of predictions with the right answers."""

import json
import logging
from typing import Annotated

import typer

from nerlift.cli import options
from nerlift.formats.read_options import ReadOptions

log = logging.getLogger(__name__)


@options.reads_corpora
def score(
    gold: Annotated[str, typer.Argument(metavar="GOLD", help=options.CORPUS_HELP)],
    predicted: Annotated[
        str, typer.Argument(metavar="PREDICTED", help="The same text with predicted labels.")
    ],
    as_json: options.Json = False,
    predicted_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="What --tag-column is for GOLD, for PREDICTED.")
    ] = None,
    *,
    given: ReadOptions,
) -> None:
    """Score predicted labels against the right ones. The options for ambiguous files describe GOLD."""
    from nerlift.cli.tables import headline, score_table, show
    from nerlift.formats.comparison import line_up
    from nerlift.formats.reading import align_types, read_with_notes
    from nerlift.text.entity_types import count_types
    from nerlift.text.scoring.counts import score_records

    wanted, gold_file = read_with_notes(options.source(gold), given)
    found, predicted_file = read_with_notes(
        options.source(predicted), ReadOptions(tag_column=predicted_column, tag_names=given.tag_names)
    )
    gold_file.log_notes()
    predicted_file.log_notes()
    wanted, found = align_types([wanted, found])
    gold_spans, predicted_spans = line_up(wanted, found, gold_file, predicted_file)
    scores = score_records(wanted, predicted_spans, gold_spans)
    if missed := sorted(scores["types"].keys() - count_types(found).keys()):
        log.warning("%s has no entity of these types, so all are missed: %s.", predicted, str(missed)[1:-1])
    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        show(score_table(scores, "Scores"), headline(scores))
