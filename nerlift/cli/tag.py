"""`nerlift tag`: find the entities in raw text or in a corpus."""

import io
import sys
from contextlib import closing
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import typer

from nerlift.cli import options
from nerlift.cli.tagging import Device, Model, load_tagger, tagged_chunks
from nerlift.errors import NerliftError
from nerlift.formats.read_options import ReadOptions

# Seconds that a line from a pipe or a keyboard waits for others to share its batch.
_PATIENCE = 0.1


class Output(StrEnum):
    jsonl = "jsonl"
    conll = "conll"
    csv = "csv"
    parquet = "parquet"
    html = "html"
    label_studio = "label-studio"


@options.reads_corpora
def tag(
    model: Model,
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="Raw text, a table of texts, a folder of documents, or a corpus in any format. "
            "- is standard input. "
            "Raw text is read a line at a time, or by paragraph if it is a file of wrapped prose. "
            "--format text, lines or paragraphs says that a file is raw text, whatever it looks like.",
        ),
    ] = "-",
    to: Annotated[
        Output,
        typer.Option(
            metavar="FORMAT", help="jsonl, conll, html, label-studio, or a row for each entity: csv, parquet."
        ),
    ] = Output.jsonl,
    min_score: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out entities scored below this.")
    ] = 0.0,
    device: Device = None,
    *,
    given: ReadOptions,
) -> None:
    """Find the entities in raw text, or in the text of a corpus."""
    from nerlift.formats.decoding import source_name
    from nerlift.formats.raw_text import iter_documents
    from nerlift.formats.writing import write_conll, write_jsonl
    from nerlift.formats.writing.entity_tables import write_csv, write_parquet
    from nerlift.formats.writing.html_pages import entity_page
    from nerlift.formats.writing.label_studio import label_studio_tasks

    if to is Output.parquet and sys.stdout.isatty():
        raise NerliftError("Parquet is not text. Send it to a file: --to parquet > entities.parquet")
    file = options.located(file)
    # Python aborts at exit if a thread still waits on the buffered standard input, so read beneath it.
    source = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer) if file == "-" else file
    documents = iter_documents(source, given, tokenised=False)
    live = file == "-" or Path(file).is_fifo() or Path(file).is_char_device()
    if not live:
        # Report a bad file now, not after the seconds that the model takes to load.
        documents = chain(list(islice(documents, 1)), documents)
    tagger = load_tagger(model, device)
    typing = file == "-" and sys.stdin.isatty()
    if typing:
        print("Type a document on each line. Ctrl-D ends.", file=sys.stderr)

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    quiet = typing or sys.stdout.isatty()
    with closing(
        tagged_chunks(
            tagger, documents, patience=_PATIENCE if live else None, quiet=quiet, min_score=min_score
        )
    ) as chunks:
        results = (
            (found.applied_to(record), found.confidence)
            for chunk in chunks
            for record, found in zip(*chunk, strict=True)
        )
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
                sys.stdout.writelines(
                    entity_page(records, tagger.labels, f"Entities in {source_name(source)}")
                )
            case Output.label_studio:
                sys.stdout.writelines(label_studio_tasks(results))
    # A closed pipe or a full disk must show here, where it is handled, and not at exit.
    sys.stdout.flush()
