"""`nerlift eval`: score a model on a labelled file, and explain the score."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

import typer

from nerlift.cli import options
from nerlift.cli.tagging import Device, Model, load_tagger, tagged_chunks
from nerlift.errors import NerliftError
from nerlift.formats.read_options import ReadOptions

if TYPE_CHECKING:
    from rich.table import Table

    from nerlift.tagging.prediction import Tagged
    from nerlift.tagging.tagger import Tagger
    from nerlift.text.sentence import Sentence

log = logging.getLogger(__name__)

_CONFUSIONS_SHOWN, _STRINGS_SHOWN, _LONGEST_STRING = 15, 5, 40
_FIRST_BYTES_OF_ERRORS = b'{"kind": '


@options.reads_corpora
def evaluate(
    model: Model,
    gold: Annotated[str, typer.Argument(metavar="GOLD", help=options.CORPUS_HELP)],
    as_json: options.Json = False,
    full_json: Annotated[
        bool, typer.Option("--full-json", help="Print JSON with every figure, and not only the main scores.")
    ] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a page of the errors here.")
    ] = None,
    errors: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each error and its place here, as JSON Lines.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw precision and recall against --min-score here.")
    ] = None,
    train: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="The training file, for a model that is away from its run's folder."
        ),
    ] = None,
    seqeval: Annotated[
        bool,
        typer.Option("--seqeval", help="Print seqeval's report, default and strict, in place of tables."),
    ] = False,
    device: Device = None,
    *,
    given: ReadOptions,
) -> None:
    """Score a model on a labelled file, and show where it fails."""
    from nerlift.cli import output_files
    from nerlift.cli.tables import headline, score_table, show
    from nerlift.formats.reading import open_corpus, without_unlabelled_end
    from nerlift.text.entity_types import respelled, respellings
    from nerlift.text.partial import TELLING_COUNT
    from nerlift.text.splits.fingerprints import name_fingerprints

    output_files.check_page(html)
    picture = output_files.picture_kind(plot)
    _check_errors_file(errors)
    if seqeval and (as_json or full_json):
        raise NerliftError("--seqeval prints a report, not JSON. Give one or the other.")
    corpus = open_corpus(options.source(gold), given)
    examples, total, unmarked = _an_example_of_each_type(corpus)
    if unmarked >= TELLING_COUNT:  # Only then must all the records be in memory.
        total = len(without_unlabelled_end([*corpus], corpus.reading))
    corpus.reading.log_notes()
    names = name_fingerprints(open_corpus(options.located(train), given)) if train else None
    tagger = load_tagger(model, device)
    spellings = respellings([examples], tagger.labels)
    known, tagger = tagger.labels, tagger.for_scoring([respelled(each, spellings) for each in examples])
    if unscored := [label for label in known if label not in tagger.labels]:
        log.info("%s labels none of the types %s, so they are not scored.", gold, ", ".join(unscored))

    records = (respelled(each, spellings) if spellings else each for each in islice(corpus, total))
    with output_files.writing(errors, "The list of errors") if errors else nullcontext() as file:
        results = _Results(tagger, names, file, keeps_records=bool(html), keeps_tags=seqeval)
        for chunk, found in tagged_chunks(tagger, records, total=total):
            results.add(chunk, found)
    results.warn_of_unfair_scores(gold)

    scores = results.explanation.scores()
    tables = [
        score_table(scores, "Scores"),
        _other_scores(scores),
        *_error_tables(scores["errors"], results.explanation.confusions),
    ]
    if full_json or as_json:
        print(json.dumps(scores if full_json else results.explanation.tally.scores(), indent=2))
    elif results.seqeval:
        show(*results.seqeval.text().split("\n"))
    else:
        show(*tables, headline(scores))
        if not scores["seen"]:
            log.info("To score seen and unseen names apart, give the model's training file as --train.")
    if plot:
        from nerlift.formats.writing.plots import min_score_plot

        output_files.write_picture(plot, min_score_plot(scores, known, picture))
    if html:
        from nerlift.formats.writing.html_pages import error_page

        title, summary = f"Errors of {model} on {gold}", _summary(tables, scores, known)
        output_files.write_page(html, error_page(results.gold, results.predicted, title, summary, known))


def _check_errors_file(path: Path | None) -> None:
    """Labelled data is often JSON Lines too, so the name does not tell what may be replaced."""
    if not (path and path.exists()):
        return
    if path.is_file() and not path.is_symlink():
        with path.open("rb") as file:
            if file.read(len(_FIRST_BYTES_OF_ERRORS)) in (b"", _FIRST_BYTES_OF_ERRORS):
                return
    raise NerliftError(f"--errors would overwrite {path}, which is not a list of errors. Give another name.")


def _an_example_of_each_type(records: Iterable["Sentence"]) -> tuple[list["Sentence"], int, int]:
    """Return those, the number of all the records, and that of the records after the last label."""
    examples, total, last_marked = {}, 0, 0
    for total, record in enumerate(records, 1):
        for span in (*record.spans, *record.overlapped):
            examples[span.label], last_marked = record, total
    return [*examples.values()], total, total - last_marked


class _Results:
    """All that is shown at the end, counted a chunk at a time."""

    def __init__(
        self,
        tagger: "Tagger",
        names: frozenset[int] | None,
        errors: IO[bytes] | None,
        keeps_records: bool,
        keeps_tags: bool,
    ) -> None:
        from nerlift.text.scoring.explanation import Explanation
        from nerlift.text.scoring.seqeval_report import SeqevalReport

        self.tagger, self.errors, self.keeps_records = tagger, errors, keeps_records
        self.explanation = Explanation(tagger.model.history.names if names is None else names)
        self.seqeval = SeqevalReport() if keeps_tags else None
        self.types: Counter[str] = Counter()
        self.records = self.sentences = self.seen = 0
        self.gold: list[Sentence] = []
        self.predicted: list[Sentence] = []

    def add(self, records: list["Sentence"], found: list["Tagged"]) -> None:
        from nerlift.formats.writing.jsonl import json_bytes
        from nerlift.text.entity_types import count_types
        from nerlift.text.scoring.explanation import error_rows
        from nerlift.text.segmenting.pieces import training_sentences
        from nerlift.text.splits.fingerprints import count_seen

        for record, tagged in zip(records, found, strict=True):
            self.records += 1
            errors = self.explanation.add(record, tagged.entities)
            if self.errors:
                self.errors.writelines(
                    json_bytes(row) + b"\n" for row in error_rows(record, self.records, errors)
                )
            if self.seqeval:
                self.seqeval.add(record, tagged.spans)
            if self.keeps_records:
                self.gold.append(record)
                self.predicted.append(tagged.applied_to(record))
        self.types += count_types(records)
        sentences = training_sentences(records) if self.tagger.trained_on else ()
        self.sentences += len(sentences)
        self.seen += count_seen(sentences, self.tagger.trained_on)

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


def _other_scores(scores: Mapping[str, Any]) -> "Table":
    from nerlift.cli.tables import SCORE_HEADINGS, score_cells, table

    names = {
        "seen": "Names seen in training",
        "unseen": "New names",
        "macro": "Mean of the types (macro)",
        "overlap": "Any overlap, right type",
    }
    rows = [score_cells(name, scores[key]) for key, name in names.items() if scores[key]]
    return table("Other scores", ["Counting", *SCORE_HEADINGS], rows)


def _error_tables(errors: Mapping[str, Any], confusions: Counter[tuple[str, str]]) -> list["Table"]:
    from nerlift.cli.tables import table

    def commonest(strings: Mapping[str, int]) -> str:
        shown = [*strings.items()][:_STRINGS_SHOWN]
        return ", ".join(
            f"{text[:_LONGEST_STRING]}{'…' * (len(text) > _LONGEST_STRING)} ({count:,})"
            for text, count in shown
        )

    tables = []
    if kinds := [
        (k, f"{row['count']:,}", commonest(row["commonest"])) for k, row in errors.items() if row["count"]
    ]:
        tables.append(table("Errors", ["Kind", "Count", "Commonest"], kinds))
        tables[0].columns[-1].justify = "left"
    if rows := [(*types, f"{count:,}") for types, count in confusions.most_common()]:
        title = "Right words, wrong type"
        if len(rows) > _CONFUSIONS_SHOWN:
            title += f" (top {_CONFUSIONS_SHOWN} of {len(rows)})"
        tables.append(table(title, ["Gold", "Predicted", "Count"], rows[:_CONFUSIONS_SHOWN]))
    return tables


def _summary(tables: Sequence["Table"], scores: Mapping[str, Any], labels: Sequence[str]) -> str:
    from nerlift.cli.tables import headline
    from nerlift.formats.writing.html_pages import html_picture, html_table
    from nerlift.formats.writing.plots import min_score_plot

    shown = "".join(
        html_table(
            table.title,
            [column.header for column in table.columns],
            zip(*(column.cells for column in table.columns), strict=True),
            ends_in_prose=table.columns[-1].justify == "left",
        )
        for table in tables
    )
    picture = html_picture(min_score_plot(scores, labels), "Precision and recall against the minimum score")
    return f"{shown}<p>{headline(scores)}</p>\n{picture}"
