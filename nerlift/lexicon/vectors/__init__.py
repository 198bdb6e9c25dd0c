"""The ways to get word vectors. Each builds its table once, and opens it from the cache afterwards."""

from os import PathLike
from pathlib import Path

import numpy as np
from xxhash import xxh3_128_hexdigest

from nerlift.errors import NerliftError
from nerlift.lexicon.hub import DEFAULT_ENCODER, SHIPPED, hub_file, model_config, model_folder
from nerlift.lexicon.vectors.cache import cached_vectors, content_digest
from nerlift.lexicon.vectors.encoders import encoder_arrays, encoder_files, piece_arrays
from nerlift.lexicon.vectors.files import read_vector_file
from nerlift.lexicon.vectors.reduction import reduce_table
from nerlift.lexicon.vectors.spacy_tables import VOCAB_FILES, spacy_arrays, vocab_folder
from nerlift.lexicon.vectors.tables import SubwordTable, WordTable, WordVectors, load_vectors

__all__ = ["WordVectors", "file_vectors", "glove_vectors", "load_vectors", "spacy_vectors", "subword_vectors"]

GLOVE_REPOSITORY = "stanfordnlp/glove"
GLOVE_ARCHIVES = {
    **{f"glove.6B.{width}d": "glove.6B.zip" for width in (50, 100, 200, 300)},
    **{f"glove.twitter.27B.{width}d": "glove.twitter.27B.zip" for width in (25, 50, 100, 200)},
    "glove.42B.300d": "glove.42B.300d.zip",
    "glove.840B.300d": "glove.840B.300d.zip",
}


def subword_vectors(model: str | PathLike[str] = DEFAULT_ENCODER, dim: int = 200) -> WordVectors:
    """The mean of an encoder's input vectors over a word's pieces. `model` is a hub id or a folder."""
    name = origin = location = str(model)
    if location.startswith(SHIPPED):
        if pinned := model_config(location).get("pinned"):
            return subword_vectors(pinned["repository"], dim)
        return _narrowed(load_vectors(model_folder(location)), dim)
    if Path(model).is_dir():
        name, origin = Path(model).resolve().name, " ".join(map(content_digest, encoder_files(location)))
    elif isinstance(model, PathLike) or location.startswith((".", "/", "~")):
        raise NerliftError(f"There is no folder {model}. Give a model's folder or its hub id.")
    return cached_vectors(SubwordTable.kind, name, origin, dim, lambda: encoder_arrays(location, dim))


def _narrowed(vectors: WordVectors, dim: int) -> WordVectors:
    if vectors.dim <= dim or not isinstance(vectors, SubwordTable):
        return vectors
    return piece_vectors(vectors.name, vectors.table, vectors.tokenizer_json, dim)


def piece_vectors(name: str, table: np.ndarray, tokenizer_json: str, dim: int) -> WordVectors:
    """`subword_vectors` of an encoder that is already in memory."""
    tokenizer = tokenizer_json.encode()
    origin = xxh3_128_hexdigest(table.data) + xxh3_128_hexdigest(tokenizer)
    return cached_vectors(
        SubwordTable.kind, name, origin, dim, lambda: piece_arrays(name, table, tokenizer, dim)
    )


def spacy_vectors(name_or_path: str | PathLike[str] = "en_core_web_lg", dim: int = 200) -> WordVectors:
    """The vectors of an installed spaCy pipeline, or of one in a folder. Only this call needs spaCy."""
    folder, name = vocab_folder(str(name_or_path)), Path(name_or_path).resolve().name
    origin = " ".join(content_digest(folder / file) for file in VOCAB_FILES)
    return cached_vectors(WordTable.kind, name, origin, dim, lambda: spacy_arrays(folder, name, dim))


def file_vectors(path: str | PathLike[str], dim: int = 200) -> WordVectors:
    """The vectors of a GloVe, word2vec or fastText `.vec` file, which may be gzipped or zipped."""
    path = Path(path)
    if not path.is_file():
        raise NerliftError(f"There is no vector file {path}. Give a GloVe, word2vec or fastText .vec file.")
    return cached_vectors(
        WordTable.kind, path.name, content_digest(path), dim, lambda: _file_arrays(path, dim)
    )


def glove_vectors(name: str = "glove.6B.100d", dim: int = 200) -> WordVectors:
    """One of Stanford's GloVe tables, downloaded from the hub. The name's `glove.` may be left out."""
    full_name = "glove." + name.removeprefix("glove.").removesuffix(".txt")
    if full_name not in GLOVE_ARCHIVES:
        raise NerliftError(f"Unknown GloVe table {name!r}. Choose one of {', '.join(GLOVE_ARCHIVES)}.")

    def build() -> dict[str, np.ndarray]:
        archive = hub_file(GLOVE_REPOSITORY, GLOVE_ARCHIVES[full_name])
        if archive is None:
            raise NerliftError(
                f"{GLOVE_REPOSITORY} on the hub has no {GLOVE_ARCHIVES[full_name]}. "
                "Download it from the GloVe project, and use it as a vector file."
            )
        return _file_arrays(archive, dim, f"{full_name}.txt")

    return cached_vectors(WordTable.kind, full_name, f"{GLOVE_REPOSITORY}/{full_name}", dim, build)


def _file_arrays(path: Path, dim: int, member: str | None = None) -> dict[str, np.ndarray]:
    file = read_vector_file(path, member)
    file.reading.log_notes()
    return WordTable.arrays(reduce_table(file.table, dim, str(path)), file.row_of)
