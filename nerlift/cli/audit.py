"""`nerlift audit`: rank a file's records by how likely they are to be mislabelled."""

import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from nerlift.cli import options
from nerlift.cli.retraining import Source, fit_for, is_training_file
from nerlift.cli.tagging import Device, Model
from nerlift.errors import NerliftError
from nerlift.formats.read_options import ReadOptions

log = logging.getLogger(__name__)


@options.reads_corpora
def audit(
    model: Model,
    gold: Annotated[str, typer.Argument(metavar="GOLD", help=options.CORPUS_HELP)],
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a page of the suspect records here.")
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Folds of cross-validation: by default 5 on the training file, and else 1 (none).",
        ),
    ] = None,
    source: Source = None,
    device: Device = None,
    *,
    given: ReadOptions,
) -> None:
    """Print a labelled file's records as JSON Lines, the likeliest mislabelled first."""
    from nerlift.cli import output_files
    from nerlift.formats.reading import read_records
    from nerlift.formats.writing.html_pages import audit_page
    from nerlift.formats.writing.jsonl import write_suspects

    output_files.check_page(html)
    if source and folds == 1:
        raise NerliftError(
            "--source is for cross-validation, which --folds 1 turns off. Give one or the other."
        )
    records = read_records(options.source(gold), given)
    from nerlift.labelling.audit import FOLDS
    from nerlift.labelling.audit import audit as rank
    from nerlift.tagging.tagger import load

    tagger = load(model, device)
    if folds is None and not source and not tagger.trained_on:
        log.info("It is not known what %s was trained on. If that was %s, give --source.", model, gold)
    folds = folds or (FOLDS if source or is_training_file(tagger.model, records) else 1)
    suspects = rank(tagger, records, fit=fit_for(model, source)[0] if folds > 1 else None, folds=folds)
    if html:
        output_files.write_page(html, audit_page(suspects, f"Audit of {gold}", tagger.labels))
    write_suspects(suspects, sys.stdout)
    sys.stdout.flush()
