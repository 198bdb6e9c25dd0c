"""The corpora and vectors that a run's settings name."""

import logging
import os
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from operator import or_
from pathlib import Path
from typing import Any

from xxhash import xxh3_128_hexdigest

from nerlift.errors import NerliftError
from nerlift.experiments.config.corpora import locate
from nerlift.experiments.config.settings import Data, Embeddings
from nerlift.formats.checking import list_unknown_types, shared_sentences
from nerlift.formats.raw_text import iter_documents
from nerlift.formats.reading import ReadOptions, align_types, read_records
from nerlift.lexicon import vectors
from nerlift.lexicon.vectors.cache import content_digest
from nerlift.text.partial import with_own_types
from nerlift.text.segmenting.pieces import rejoined, training_sentences
from nerlift.text.sentence import Sentence
from nerlift.text.splits.fingerprints import count_seen, is_seen
from nerlift.text.splits.holdout import divided, folds_of, take_fraction
from nerlift.text.splits.unnamed_documents import with_documents

log = logging.getLogger(__name__)

_BRAT_PAIR = [".txt", ".ann"]
# In a list of this many files or more, each is taken for a document, as in a folder.
_DOCUMENT_FILES = 10


@dataclass
class Corpora:
    """Training sentences, and the dev and test records as `nerlift eval` would read them.

    Attributes:
        labelled: With no dev file, the training file's sentences.
        folds: The numbers of those that are held out as `dev`, and then of any other folds.
        is_dev_seen: The source model was trained on the held-out sentences, since the file has no others.
    """

    train: list[Sentence]
    dev: list[Sentence]
    test: list[Sentence]
    labelled: list[Sentence] = field(default_factory=list)
    folds: list[list[int]] = field(default_factory=list)
    is_dev_seen: bool = False

    def is_dev_partial(self, data: Data) -> bool:
        """Whether dev has mentions that are not marked, which makes its F1 no guide."""
        return bool(data.partial and self.folds) or any(r.partial and r.partial.skips for r in self.dev)


def paths(locations: Any, setting: str) -> list[Path]:
    """Return the files of a setting that holds one location, a list of them or none."""
    listed = locations if isinstance(locations, list) else [] if locations is None else [locations]
    return [locate(str(location), setting) for location in listed]


def digest(path: Path, out: Path | None = None) -> str:
    """Return a hash of what reading `path` reads: a file and its brat labels, or a folder less `out`."""
    if path.is_dir():
        found = [*(folder := path.resolve()).rglob("*")]
        own = out if out and folder in out.parents else None
        names = [file.relative_to(folder) for file in found if own not in file.parents]
        files = {name.as_posix(): path / name for name in names if "/." not in f"/{name.as_posix()}"}
    else:
        suffixes = _BRAT_PAIR if path.suffix in _BRAT_PAIR else [path.suffix]
        files = {suffix: path.with_suffix(suffix) for suffix in suffixes}
    contents = [(name, content_digest(file)) for name, file in sorted(files.items()) if file.is_file()]
    return xxh3_128_hexdigest(ascii(contents).encode())


def read(locations: Any, setting: str, options: ReadOptions | None = None) -> list[Sentence]:
    options = options or ReadOptions()
    names, others = options.tag_names, []
    if isinstance(names, list):
        options = replace(options, tag_names=tuple(names))
    elif isinstance(names, str) and os.path.isfile(names):  # noqa: PTH113 (Path raises on a long list)
        others = [Path(names)]
    files = paths(locations, setting)
    parts = [_read_once(path, options, *map(digest, [path, *others])) for path in files]
    if len(files) >= _DOCUMENT_FILES:
        return [
            record if record.document else replace(record, document=str(number))
            for number, records in enumerate(parts, 1)
            for record in records
        ]
    return with_own_types([*zip(map(str, files), align_types(parts), strict=True)])


@lru_cache(maxsize=32)
def _read_once(path: Path, options: ReadOptions, *_digests: str) -> list[Sentence]:
    """The jobs of a sweep share what the first has read, for as long as the files stay the same."""
    return read_records(path, options)


def read_corpora(data: Data, folds: int = 1, trained_on: Set[int] = frozenset()) -> Corpora:
    """`trained_on` holds the fingerprints of what the source model has seen, which is never held out."""
    options = ReadOptions(**{option.name: getattr(data, option.name) for option in fields(ReadOptions)})
    parts = [read(getattr(data, part), f"data.{part}", options) for part in ("train", "dev", "test")]
    records, dev, test = align_types(parts)
    train = training_sentences(records)
    if data.sentences and data.sentences < len(train):
        train = take_fraction(train, data.sentences / len(train))
    corpora = _held_out(train, test, folds, trained_on) if train and not dev else Corpora(train, dev, test)
    if train:  # Where to cut is learnt from what is trained on, and nothing else.
        corpora.train = training_sentences(take_fraction(corpora.train, data.fraction))
    scored = {"dev": training_sentences(corpora.dev), "test": training_sentences(test)}
    sizes = {"train": len(corpora.train), **{name: len(part) for name, part in scored.items()}}
    log.info("Sentences: %s", ", ".join(f"{size:,} {name}" for name, size in sizes.items() if size) or "none")
    for name, part in scored.items() if train else ():
        _warn_of_unfair_scores(corpora.train, part, name)
        if seen := count_seen(part, trained_on):
            log.warning(
                "The source model was trained on %s of the %s %s sentences.",
                f"{seen:,}",
                f"{len(part):,}",
                name,
            )
    return corpora


def _held_out(labelled: list[Sentence], test: list[Sentence], count: int, trained_on: Set[int]) -> Corpora:
    labelled = [*with_documents(labelled)]
    seen, folds = [is_seen(sentence, trained_on) for sentence in labelled], list[list[int]]()
    skips = [bool(sentence.partial and sentence.partial.skips) for sentence in labelled]
    if any(seen):
        log.info("The source model was trained on %s of these sentences already.", f"{sum(seen):,}")
    for unfit in ([*map(or_, seen, skips, strict=True)], seen):
        if any(unfit) and not folds:
            with suppress(NerliftError):
                folds = folds_of(labelled, count, unfit)
    is_dev_seen = any(seen) and not folds
    folds = folds or folds_of(labelled, 1 if is_dev_seen else count)
    train, dev = divided(labelled, folds[0])
    log.info(
        "There is no dev file, so %s of the %s sentences are held out.", f"{len(dev):,}", f"{len(labelled):,}"
    )
    return Corpora(train, rejoined(dev), test, labelled, folds, is_dev_seen)


def raw_records(data: Data, tokenised: bool = True) -> Iterator[Sentence]:
    for path in paths(data.unlabelled, "data.unlabelled"):
        column = data.unlabelled_column or (None if data.train else data.token_column)
        try:
            yield from iter_documents(path, ReadOptions(token_column=column), tokenised=tokenised)
        except NerliftError as error:
            raise NerliftError(str(error).replace("--token-column", "data.unlabelled_column")) from None


def _warn_of_unfair_scores(train: list[Sentence], scored: list[Sentence], name: str) -> None:
    if shared := shared_sentences(train, scored):
        log.warning("%s of the %s %s sentences are also trained on.", f"{shared:,}", f"{len(scored):,}", name)
    types = {span.label for sentence in train for span in sentence.spans}
    if listed := list_unknown_types(scored, types):
        log.warning("The %s set has types that training lacks, which count as missed: %s.", name, listed)


def open_vectors(embeddings: Embeddings) -> vectors.WordVectors | int | None:
    """Return the vectors, the width of those to learn, or `None` if the settings leave the choice open."""
    kind, path = embeddings.kind, embeddings.path
    if kind == "none":
        return embeddings.dim
    if kind == "auto":
        if embeddings == Embeddings():
            return None
        kind = "file" if path and Path(path).expanduser().is_file() else "subword"
    if kind == "file":
        return vectors.file_vectors(locate(str(path), "embeddings.path"), embeddings.dim)
    build: Any = {
        "subword": vectors.subword_vectors,
        "glove": vectors.glove_vectors,
        "spacy": vectors.spacy_vectors,
    }
    return build[kind](*([path] if path else []), dim=embeddings.dim)
