"""`nerlift vectors`: train a domain's vectors, count words, and fit and inspect Z."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nerlift.cli.options import located
from nerlift.errors import NerliftError

if TYPE_CHECKING:
    from collections.abc import Mapping

    from nerlift.lexicon.vectors.tables import WordVectors

vectors = typer.Typer(
    help="Train a domain's vectors, count words, and fit and inspect Z.", no_args_is_help=True
)

Texts = Annotated[
    list[Path], typer.Argument(metavar="TEXT...", help="Raw text, a document a line; a folder; or a corpus.")
]
Counts = Annotated[Path | None, typer.Option(metavar="FILE", help="That domain's raw text, or its counts.")]
_YANG = "Yang, Lu & Zheng (2017)"


@vectors.command()
def train(
    texts: Texts,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A word2vec file: text, or binary if it is .bin.")
    ],
    dim: Annotated[int | None, typer.Option(help="By default 100, or that of --towards.")] = None,
    window: int = 5,
    min_count: Annotated[int, typer.Option(help="Rarer words get no vector.")] = 3,
    epochs: int = 5,
    lower: Annotated[bool, typer.Option("--lower/--cased")] = True,
    seed: int = 0,
    workers: Annotated[int, typer.Option(help="With more than one, no two runs give the same vectors.")] = 1,
    towards: Annotated[
        Path | None, typer.Option(metavar="VECTORS", help="The source's vector file.", rich_help_panel=_YANG)
    ] = None,
    source_counts: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The source's raw text or counts. By default, the order of its vectors.",
            rich_help_panel=_YANG,
        ),
    ] = None,
    pull: Annotated[
        float | None, typer.Option(help="Their lambda, by default 10.", rich_help_panel=_YANG)
    ] = None,
) -> None:
    """Train skip-gram vectors. With --towards, words frequent in both domains are pulled to the source's."""
    from nerlift.cli.tables import show
    from nerlift.lexicon.counts import read_counts
    from nerlift.lexicon.pivots import rank_counts
    from nerlift.lexicon.vectors import file_vectors
    from nerlift.lexicon.vectors.files import MAX_WIDTH
    from nerlift.lexicon.vectors.skip_gram import Pull, SkipGram, train_vectors

    _check_new(out)
    options, pulled = (
        SkipGram(100 if dim is None else dim, window, min_count, epochs, lower, seed, workers),
        None,
    )
    if towards:
        [towards] = _paths([towards])
        source = file_vectors(towards, MAX_WIDTH)
        if dim not in (None, source.dim):
            raise NerliftError(f"{towards} has {source.dim} dimensions, not {dim}. Leave out --dim.")
        counts = read_counts(*_paths([source_counts])) if source_counts else rank_counts(source)
        pulled = Pull(towards, counts, Pull.strength if pull is None else pull)
    elif source_counts or pull is not None:
        raise NerliftError("--source-counts and --pull need the source's vectors. Give --towards FILE.")
    show(f"The vectors of {train_vectors(_paths(texts), out, options, pulled):,} words are in {out}")


@vectors.command()
def count(
    texts: Texts,
    lower: Annotated[bool, typer.Option("--lower/--cased")] = False,
    top: Annotated[int | None, typer.Option(min=1, help="Print only this many words.")] = None,
) -> None:
    """Print each word, a tab and its count, the most frequent first."""
    from nerlift.lexicon.counts import count_words

    for word, times in count_words(_paths(texts), lower).most_common(top):
        sys.stdout.buffer.write(f"{' '.join(word.split())}\t{times}\n".encode(errors="replace"))


@vectors.command()
def fit(
    source: Annotated[
        Path, typer.Argument(metavar="SOURCE", help="A vector file, or a model or run folder.")
    ],
    target: Annotated[
        Path, typer.Argument(metavar="TARGET", help="A vector file, or a model or run folder.")
    ],
    source_counts: Counts = None,
    target_counts: Counts = None,
    pairs: Annotated[
        Path | None, typer.Option(metavar="FILE", help="More pivots: a target word, a tab, a source word.")
    ] = None,
    top_k: Annotated[int, typer.Option(min=0, help="Pivots are among this many frequent words.")] = 5000,
    confidence: Annotated[bool, typer.Option(help="Weigh each pivot by its Dice confidence.")] = True,
    orthogonal: Annotated[bool, typer.Option(help="Keep lengths and angles.")] = False,
    dim: Annotated[int, typer.Option(help="As embeddings.dim: a wider file is reduced to this.")] = 200,
    word: Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="Show where this target word lands. Repeatable.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save Z, in NumPy's .npy format.")] = None,
) -> None:
    """Fit the word adapter Z, and show its pivots, held-out retrieval and nearest neighbours."""
    import numpy as np

    from nerlift.cli.tables import show
    from nerlift.lexicon import projection
    from nerlift.lexicon.pivots import read_pairs
    from nerlift.lexicon.vectors.neighbours import nearest_words
    from nerlift.storage import atomic

    if out:
        _check_new(out)
    (old, old_counts), (new, new_counts) = (
        _open(source, source_counts, dim),
        _open(target, target_counts, dim),
    )
    # What a training run only logs is this command's result.
    handler, logger = _Show(), projection.log
    logger.addHandler(handler)
    logger.propagate = False
    try:
        listed = read_pairs(*_paths([pairs])) if pairs else ()
        z = projection.fit_projection(old, new, old_counts, new_counts, listed, top_k, confidence, orthogonal)
    finally:
        logger.removeHandler(handler)
        logger.propagate = True
    words = word or []
    for each, nearest in zip(words, nearest_words(new.lookup(words) @ z, old), strict=True):
        show(f"  {each!r} lands near {str(nearest)[1:-1]}" if nearest else f"  {each!r} has no vector")
    if out:
        with atomic(out) as draft, draft.open("wb") as file:
            np.save(file, z)
        show(f"Z, {z.shape[0]} by {z.shape[1]}, is in {out}")


class _Show(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from nerlift.cli.tables import show

        show(record.getMessage())


def _open(path: Path, counts: Path | None, dim: int) -> "tuple[WordVectors, Mapping[str, int]]":
    from nerlift.lexicon.counts import read_counts
    from nerlift.lexicon.hub import model_folder
    from nerlift.lexicon.vectors import file_vectors, load_vectors

    [path] = _paths([path])
    table = load_vectors(model_folder(path)) if path.is_dir() else file_vectors(path, dim)
    return table, read_counts(*_paths([counts])) if counts else {}


def _paths(files: list[Path]) -> list[Path]:
    return [Path(located(file)) for file in files]


def _check_new(out: Path) -> None:
    if out.exists():
        raise NerliftError(f"{out} exists already. Give another --out, or delete it first.")
