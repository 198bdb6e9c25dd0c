"""`nerlift tag`: find the entities in raw text or in a corpus."""

import sys
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import typer

from nerlift.cli import options
from nerlift.cli.tagged_output import Output, To, check_output, print_tagged
from nerlift.cli.tagging import Device, Model, load_tagger, tagged_chunks
from nerlift.formats.read_options import ReadOptions

# Seconds that a line from a pipe or a keyboard waits for others to share its batch.
_PATIENCE = 0.1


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
    to: To = Output.jsonl,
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

    check_output(to)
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
        print_tagged(results, to, tagger.labels, f"Entities in {source_name(source)}")
