"""The formats in which `tag` and `suggest` print tagged records."""

import io
import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Annotated

import typer

from nerlift.errors import NerliftError
from nerlift.text.sentence import Sentence


class Output(StrEnum):
    jsonl = "jsonl"
    conll = "conll"
    csv = "csv"
    parquet = "parquet"
    html = "html"
    label_studio = "label-studio"


To = Annotated[
    Output,
    typer.Option(
        metavar="FORMAT", help="jsonl, conll, html, label-studio, or a row for each entity: csv, parquet."
    ),
]


def check_output(to: Output) -> None:
    if to is Output.parquet and sys.stdout.isatty():
        raise NerliftError("Parquet is not text. Send it to a file: --to parquet > entities.parquet")


def print_tagged(
    results: Iterable[tuple[Sentence, float]], to: Output, labels: Sequence[str], title: str
) -> None:
    """`results` are the records, each with the model's confidence in it."""
    from nerlift.formats.writing import write_conll, write_jsonl
    from nerlift.formats.writing.entity_tables import write_csv, write_parquet
    from nerlift.formats.writing.html_pages import entity_page
    from nerlift.formats.writing.label_studio import label_studio_tasks

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    records = (record for record, _ in results)
    match to:
        case Output.jsonl:
            write_jsonl(records, sys.stdout)
        case Output.conll:
            write_conll(records, sys.stdout)
        case Output.csv:
            write_csv(records, sys.stdout)
        case Output.parquet:
            write_parquet(records, sys.stdout)
        case Output.html:
            sys.stdout.writelines(entity_page(records, labels, title))
        case Output.label_studio:
            sys.stdout.writelines(label_studio_tasks(results))
    # A closed pipe or a full disk must show here, where it is handled, and not at exit.
    sys.stdout.flush()
