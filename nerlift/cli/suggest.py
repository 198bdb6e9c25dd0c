"""`nerlift suggest`: choose the passages to label next."""

import logging
from itertools import chain, islice
from typing import Annotated

import typer

from nerlift.cli import options
from nerlift.cli.tagged_output import Output, To, check_output, print_tagged
from nerlift.cli.tagging import Device, Model, load_tagger
from nerlift.formats.read_options import ReadOptions

log = logging.getLogger(__name__)


@options.reads_corpora
def suggest(
    model: Model,
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="Text to choose from: anything that `nerlift tag` reads.")
    ],
    count: Annotated[int, typer.Option(min=1, metavar="N", help="How many passages to choose.")] = 100,
    to: To = Output.jsonl,
    labelled: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Leave out this file's text. It may be given several times."),
    ] = None,
    device: Device = None,
    *,
    given: ReadOptions,
) -> None:
    """Choose the passages that are most worth labelling next, and print them as `tag` does."""
    from nerlift.formats.decoding import source_name
    from nerlift.formats.raw_text import iter_documents
    from nerlift.labelling.suggest import suggest as choose

    check_output(to)
    documents = iter_documents(source := options.source(file), given, tokenised=False)
    # Report a bad file now, not after the seconds that the model takes to load.
    first = [*islice(documents, 1)]
    done = [record for path in labelled or () for record in iter_documents(options.located(path))]
    tagger = load_tagger(model, device)
    passages = choose(tagger, chain(first, documents) if first else [], count, labelled=done)
    results = [
        (found.applied_to(passage), found.confidence)
        for passage, found in zip(passages, tagger.predict(passages), strict=True)
    ]
    log.info(
        "Chosen: %s passages, of %s tokens.", f"{len(results):,}", f"{sum(len(r) for r, _ in results):,}"
    )
    print_tagged(results, to, tagger.labels, f"Passages to label in {source_name(source)}")
