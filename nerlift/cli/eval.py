"""`nerlift eval`: score a model on a labelled file."""

import json
import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nerlift.cli import options
from nerlift.cli.tagging import Device, Model, load_tagger, tagged
from nerlift.errors import NerliftError
from nerlift.formats.read_options import ReadOptions

if TYPE_CHECKING:
    from rich.table import Table

    from nerlift.tagging.tagger import Tagger
    from nerlift.text.sentence import Sentence

log = logging.getLogger(__name__)

_CONFUSIONS_SHOWN = 15


@options.reads_corpora
def evaluate(
    model: Model,
    gold: Annotated[str, typer.Argument(metavar="GOLD", help=options.CORPUS_HELP)],
    as_json: options.Json = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a page of the errors here.")
    ] = None,
    device: Device = None,
    *,
    given: ReadOptions,
) -> None:
    """Score a model on a labelled file, and show which types it confuses."""
    from nerlift.cli.tables import headline, score_table, show
    from nerlift.formats.reading import align_types, read_records
    from nerlift.text.scoring.counts import count_confusions, score_records

    if html and (html.is_dir() or (html.exists() and html.suffix.lower() not in (".html", ".htm"))):
        raise NerliftError(
            f"--html would overwrite {html}, which is not a page. Give a name such as errors.html."
        )
    records = read_records(
        options.source(gold),
        given,
    )
    tagger = load_tagger(model, device)
    [records] = align_types([records], tagger.labels)
    known, tagger = tagger.labels, tagger.for_scoring(records)
    if unscored := [label for label in known if label not in tagger.labels]:
        log.info("%s labels none of the types %s, so they are not scored.", gold, ", ".join(unscored))
    predicted = [record for record, _ in tagged(tagger, records, total=len(records))]
    _warn_of_unfair_scores(tagger, records, gold)

    found = [record.character_spans for record in predicted]
    scores = score_records(records, found)
    confusions = count_confusions([record.gold_spans for record in records], found)
    tables = [score_table(scores, "Scores"), *_confusion_tables(confusions)]
    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        show(*tables, headline(scores))
    if html:
        _write_errors(html, f"Errors of {model} on {gold}", tables, headline(scores), records, predicted)


def _warn_of_unfair_scores(tagger: "Tagger", records: Sequence["Sentence"], gold: str) -> None:
    from nerlift.formats.checking import list_unknown_types
    from nerlift.text.segmenting.pieces import training_sentences
    from nerlift.text.splits.fingerprints import count_seen

    if lacking := list_unknown_types(records, tagger.labels):
        log.warning(
            "%s has types that the model lacks, which count as missed: %s. The model's types are %s.",
            gold,
            lacking,
            ", ".join(map(repr, tagger.labels)),
        )
    sentences = training_sentences(records)
    if seen := count_seen(sentences, tagger.trained_on):
        log.warning(
            "The model was trained on %s of the %s sentences of %s, so new text may score lower.",
            f"{seen:,}",
            f"{len(sentences):,}",
            gold,
        )


def _confusion_tables(confusions: Counter[tuple[str, str]]) -> list["Table"]:
    from nerlift.cli.tables import table
    from nerlift.text.scoring.counts import NO_ENTITY

    rows = [(*types, f"{count:,}") for types, count in confusions.most_common() if NO_ENTITY not in types]
    title = "Right words, wrong type"
    if len(rows) > _CONFUSIONS_SHOWN:
        title += f" (top {_CONFUSIONS_SHOWN} of {len(rows)})"
    return [table(title, ["Gold", "Predicted", "Count"], rows[:_CONFUSIONS_SHOWN])] if rows else []


def _write_errors(
    path: Path,
    title: str,
    tables: Sequence["Table"],
    line: str,
    gold: Sequence["Sentence"],
    predicted: Sequence["Sentence"],
) -> None:
    from nerlift.formats.html_pages import error_page, html_table
    from nerlift.storage import atomic

    summary = (
        "".join(
            html_table(
                table.title,
                [column.header for column in table.columns],
                zip(*(column.cells for column in table.columns), strict=True),
            )
            for table in tables
        )
        + f"<p>{line}</p>\n"
    )
    with atomic(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace") as page:
        page.writelines(error_page(gold, predicted, title, summary))
    log.info("The errors are in %s", path)
