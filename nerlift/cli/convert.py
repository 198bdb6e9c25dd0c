"""`nerlift convert`: write a corpus as JSON Lines or CoNLL."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from nerlift.cli import options
from nerlift.formats.read_options import ReadOptions


class Output(StrEnum):
    jsonl = "jsonl"
    conll = "conll"


@options.reads_corpora
def convert(
    file: Annotated[str, typer.Argument(metavar="FILE", help=options.CORPUS_HELP)],
    to: Annotated[Output, typer.Option(help="What to write to standard output.")] = Output.jsonl,
    *,
    given: ReadOptions,
) -> None:
    """Write a labelled corpus as JSON Lines or CoNLL."""
    from nerlift.formats.reading import open_corpus
    from nerlift.formats.writing import write_conll, write_jsonl

    corpus = open_corpus(options.source(file), given)
    # Neither format can say that a text's only label is a rejected one.
    records = (record for record in corpus if record.spans or not record.rejected)
    (write_jsonl if to is Output.jsonl else write_conll)(records, sys.stdout)
    sys.stdout.flush()
    corpus.reading.log_notes()
