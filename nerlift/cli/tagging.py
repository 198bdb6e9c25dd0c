"""What `tag` and `eval` share: a model's arguments, and running it with a progress bar."""

import gc
import logging
import sys
import time
from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from nerlift.tagging.prediction import Tagged
    from nerlift.tagging.tagger import Tagger
    from nerlift.text.sentence import Sentence

log = logging.getLogger(__name__)

Model = Annotated[
    str, typer.Argument(metavar="MODEL", help="A model or run folder, nerlift:fast, or a hub id.")
]
Device = Annotated[str | None, typer.Option(metavar="NAME", help="Where the model runs: cpu, cuda, cuda:1.")]


def load_tagger(model: str, device: str | None) -> "Tagger":
    from nerlift.tagging.tagger import load

    tagger = load(model, device)
    # Otherwise the collector spends a fifth of a long run going over torch's objects.
    gc.freeze()
    return tagger


def tagged_chunks(
    tagger: "Tagger",
    records: Iterable["Sentence"],
    *,
    total: int | None = None,
    patience: float | None = None,
    quiet: bool = False,
    min_score: float = 0.0,
) -> Generator[tuple[list["Sentence"], list["Tagged"]]]:
    """Yield the records a chunk at a time, with what the model finds in them."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    from nerlift.formats.chunking import in_chunks
    from nerlift.progress import SECONDS_BETWEEN_LINES

    with Progress(
        "Tagging",
        BarColumn(),
        "{task.completed:,} records",
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=quiet or not sys.stderr.isatty(),
    ) as progress:
        task = progress.add_task("", total=total)
        done, last_line = 0, time.monotonic()
        for chunk in in_chunks(records, patience):
            yield chunk, [*tagger.predict(chunk, min_score)]
            # Whoever reads the output gets this chunk before the wait for the next.
            sys.stdout.flush()
            progress.update(task, completed=(done := done + len(chunk)))
            is_unseen = not (quiet or patience or sys.stderr.isatty())
            if is_unseen and (now := time.monotonic()) - last_line >= SECONDS_BETWEEN_LINES:
                last_line = now
                log.info("Tagging: %s records so far", f"{done:,}")
