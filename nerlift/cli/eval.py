"""`nerlift eval`: score a model on a labelled file."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nerlift.cli import options
from nerlift.cli.tagging import Device, Model, load_tagger, tagged_chunks
from nerlift.errors import NerliftError
from nerlift.formats.read_options import ReadOptions
from nerlift.text.scoring.counts import NO_ENTITY, Tally, count_confusions

if TYPE_CHECKING:
    from rich.table import Table

    from nerlift.tagging.prediction import Tagged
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
    from nerlift.formats.reading import open_corpus
    from nerlift.text.entity_types import respelled, respellings

    if html and (html.is_dir() or (html.exists() and html.suffix.lower() not in (".html", ".htm"))):
        raise NerliftError(
            f"--html would overwrite {html}, which is not a page. Give a name such as errors.html."
        )
    corpus = open_corpus(options.source(gold), given)
    examples, total = _an_example_of_each_type(corpus)
    corpus.reading.log_notes()
    tagger = load_tagger(model, device)
    spellings = respellings([examples], tagger.labels)
    known, tagger = tagger.labels, tagger.for_scoring([respelled(each, spellings) for each in examples])
    if unscored := [label for label in known if label not in tagger.labels]:
        log.info("%s labels none of the types %s, so they are not scored.", gold, ", ".join(unscored))

    results = _Results(tagger, keeps_records=bool(html))
    records = (respelled(record, spellings) for record in corpus) if spellings else corpus
    for chunk, found in tagged_chunks(tagger, records, total=total):
        results.add(chunk, found)
    results.warn_of_unfair_scores(gold)

    scores = results.tally.scores()
    tables = [score_table(scores, "Scores"), *_confusion_tables(results.confusions)]
    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        show(*tables, headline(scores))
    if html:
        title = f"Errors of {model} on {gold}"
        _write_errors(html, title, tables, headline(scores), results.gold, results.predicted)


def _an_example_of_each_type(records: Iterable["Sentence"]) -> tuple[list["Sentence"], int]:
    """Return those, and the number of all the records."""
    examples, total = {}, 0
    for record in records:
        total += 1
        for span in (*record.spans, *record.overlapped):
            examples[span.label] = record
    return [*examples.values()], total


class _Results:
    """All that is shown at the end, counted a chunk at a time."""

    def __init__(self, tagger: "Tagger", keeps_records: bool) -> None:
        self.tagger, self.keeps_records = tagger, keeps_records
        self.tally = Tally()
        self.confusions: Counter[tuple[str, str]] = Counter()
        self.types: Counter[str] = Counter()
        self.sentences = self.seen = 0
        self.gold: list[Sentence] = []
        self.predicted: list[Sentence] = []

    def add(self, records: list["Sentence"], found: list["Tagged"]) -> None:
        from nerlift.text.entity_types import count_types
        from nerlift.text.segmenting.pieces import training_sentences
        from nerlift.text.splits.fingerprints import count_seen

        wanted, predicted = [record.gold_spans for record in records], [each.spans for each in found]
        for each in zip(records, predicted, wanted, strict=True):
            self.tally.add(*each)
        self.confusions += count_confusions(wanted, predicted)
        self.types += count_types(records)
        sentences = training_sentences(records) if self.tagger.trained_on else ()
        self.sentences += len(sentences)
        self.seen += count_seen(sentences, self.tagger.trained_on)
        if self.keeps_records:
            self.gold += records
            self.predicted += [each.applied_to(record) for record, each in zip(records, found, strict=True)]

    def warn_of_unfair_scores(self, gold: str) -> None:
        from nerlift.formats.checking import list_unknown

        if lacking := list_unknown(self.types, self.tagger.labels):
            log.warning(
                "%s has types that the model lacks, which count as missed: %s. The model's types are %s.",
                gold,
                lacking,
                ", ".join(map(repr, self.tagger.labels)),
            )
        if self.seen:
            log.warning(
                "The model was trained on %s of the %s sentences of %s, so new text may score lower.",
                f"{self.seen:,}",
                f"{self.sentences:,}",
                gold,
            )


def _confusion_tables(confusions: Counter[tuple[str, str]]) -> list["Table"]:
    from nerlift.cli.tables import table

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
    from nerlift.formats.writing.html_pages import error_page, html_table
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
