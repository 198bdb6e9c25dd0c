"""The corpora and vectors that a run's settings name."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from xxhash import xxh3_128_hexdigest

from nerlift.corpus.checking import list_unknown_types, shared_sentences
from nerlift.corpus.holdout import hold_out, take_fraction
from nerlift.corpus.raw_text import iter_documents
from nerlift.corpus.reading import ReadOptions, align_types, read_records, training_sentences
from nerlift.experiments.corpora import locate
from nerlift.experiments.settings import Data, Embeddings
from nerlift.lexicon import vectors
from nerlift.lexicon.vector_cache import content_digest
from nerlift.text.sentence import Sentence

log = logging.getLogger(__name__)

_BRAT_PAIR = [".txt", ".ann"]


@dataclass
class Corpora:
    """Training sentences, and the dev and test records as `nerlift eval` would read them."""

    train: list[Sentence]
    dev: list[Sentence]
    test: list[Sentence]
    is_dev_held_out: bool = False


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
    return [
        record
        for path in paths(locations, setting)
        for record in _read_once(path, options, *map(digest, [path, *others]))
    ]


@lru_cache(maxsize=32)
def _read_once(path: Path, options: ReadOptions, *_digests: str) -> list[Sentence]:
    """The jobs of a sweep share what the first has read, for as long as the files stay the same."""
    return read_records(path, options)


def read_corpora(data: Data) -> Corpora:
    options = ReadOptions(**{option.name: getattr(data, option.name) for option in fields(ReadOptions)})
    parts = [read(getattr(data, part), f"data.{part}", options) for part in ("train", "dev", "test")]
    records, dev, test = align_types(parts)
    train = training_sentences(records)
    if data.sentences and data.sentences < len(train):
        train = take_fraction(train, data.sentences / len(train))
    if is_dev_held_out := bool(train and not dev):
        train, dev = hold_out(train)
        log.info("There is no dev file, so %s of the training sentences are held out.", f"{len(dev):,}")
    corpora = Corpora(train and take_fraction(train, data.fraction), dev, test, is_dev_held_out)
    sizes = {"train": len(corpora.train), "dev": len(dev), "test": len(test)}
    log.info("Sentences: %s", ", ".join(f"{size:,} {name}" for name, size in sizes.items() if size) or "none")
    for name, part in (("dev", dev), ("test", test)) if train else ():
        _warn_of_unfair_scores(corpora.train, training_sentences(part), name)
    return corpora


def raw_records(data: Data) -> Iterator[Sentence]:
    for path in paths(data.unlabelled, "data.unlabelled"):
        yield from iter_documents(path)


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
