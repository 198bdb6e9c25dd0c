"""Word vectors in use: looking words up, and the two files that hold a table."""

import json
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from xxhash import xxh3_64_intdigest

from nerlift.errors import NerliftError
from nerlift.lexicon.vectors.arrays import ArrayFile
from nerlift.lexicon.vectors.coverage import lettered, warn_if_unfit
from nerlift.lexicon.vectors.pieces import PieceCutter
from nerlift.storage import atomic

FORMAT = 1
TABLE_FILE = "vectors.safetensors"
MANIFEST_FILE = "vectors.json"
VECTOR_FILES = (MANIFEST_FILE, TABLE_FILE)


class WordVectors(ABC):
    """A frozen vector for each word. It never changes, so threads and forks can share it.

    Attributes:
        name: Where the vectors came from, without any local folder.
        fingerprint: A hash of the content.
    """

    kind: ClassVar[str]

    def __init__(self, file: ArrayFile, name: str, fingerprint: str) -> None:
        self.name, self.fingerprint = name, fingerprint
        self._file = file
        self._verify()
        self.table = file["table"]
        if self.table.dtype != np.float16 or self.table.ndim != 2:
            raise ValueError("the table is not a float16 matrix")
        self.dim: int = self.table.shape[1]

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        """Return float32 vectors `[len(words), dim]`, with zeros for a word that has none."""
        from nerlift.lexicon.vectors.pooling import pool  # An exported model has no Numba.

        return pool(self.table, *self.rows(words))

    def coverage(self, counts: Mapping[str, int]) -> str:
        """Say in one line how much of a corpus, given as word counts, has vectors."""
        frequencies = np.fromiter(counts.values(), np.float64, len(counts))
        shares = [
            f"{frequencies[chosen].sum() / max(frequencies.sum(), 1):.1%} of tokens and "
            f"{chosen.sum() / max(len(counts), 1):.1%} of distinct words {claim}"
            for claim, chosen in self._covered(list(counts)).items()
        ]
        return f"{self.name} ({self.dim} dimensions): {'; '.join(shares)}"

    def warn_if_unfit(self, counts: Mapping[str, int]) -> None:
        words = [*(counts := lettered(counts))]
        is_known = next(iter(self._covered(words).values()))
        warn_if_unfit(self.name, counts, is_known, self.rows(words)[1], len(self.table))

    @property
    def size(self) -> int:
        """The table's bytes on disk."""
        return len(self._file.content)

    def save(self, folder: str | PathLike[str]) -> None:
        """Put the two files into `folder`."""
        self._verify()
        with atomic(Path(folder, TABLE_FILE)) as draft:
            draft.write_bytes(self._file.content)
        _write_manifest(Path(folder), self.kind, self.name, self.fingerprint)

    @abstractmethod
    def ranked_words(self) -> list[str]:
        """Return the known words in the table's order: that of falling frequency, except in spaCy's."""

    @abstractmethod
    def rows(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the table rows that the words use, in order, and how many each word uses."""

    @abstractmethod
    def _covered(self, words: Sequence[str]) -> dict[str, np.ndarray]:
        """Return, for each claim that `coverage` makes, which words it holds for. The first: known."""

    def _verify(self) -> None:
        if self._file.digest() != self.fingerprint:
            raise _damaged(self._file.path.parent, f"{TABLE_FILE} does not match {MANIFEST_FILE}")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, dim={self.dim})"

    def __deepcopy__(self, memo: dict[int, Any]) -> WordVectors:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._file, self.name, self.fingerprint)


class WordTable(WordVectors):
    """A row for each listed word. Several words may share a row."""

    kind = "words"

    def __init__(self, file: ArrayFile, name: str, fingerprint: str) -> None:
        super().__init__(file, name, fingerprint)
        self._keys, self._key_rows = file["keys"], file["rows"]
        if self._keys.dtype != np.uint64 or self._key_rows.dtype != np.int32:
            raise ValueError("the word index has the wrong types")
        if self._keys.shape != self._key_rows.shape or self._keys.ndim != 1:
            raise ValueError("the word index has the wrong shape")
        if not 0 <= self._key_rows.min() <= self._key_rows.max() < len(self.table):
            raise ValueError("the word index points outside the table")

    @staticmethod
    def arrays(table: np.ndarray, row_of: Mapping[str, int]) -> dict[str, np.ndarray]:
        """Index the words by sorted 64-bit hashes, so that opening the table builds no dictionary."""
        keys = _hashes(row_of)
        order = keys.argsort(kind="stable")
        rows = np.fromiter(row_of.values(), np.int32)
        words = np.frombuffer(json.dumps(list(row_of), separators=(",", ":")).encode(), np.uint8)
        return {"table": table, "keys": keys[order], "rows": rows[order], "words": words}

    def ranked_words(self) -> list[str]:
        return json.loads(self._file["words"].tobytes())

    def _exact_rows(self, words: Iterable[str]) -> np.ndarray:
        keys = _hashes(words)
        places = self._keys.searchsorted(keys)
        rows = self._key_rows.take(places, mode="clip")
        rows[self._keys.take(places, mode="clip") != keys] = -1
        return rows

    def rows(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        rows = self._exact_rows(words)
        retries = [
            (index, spelling)
            for index in (rows < 0).nonzero()[0].tolist()
            for spelling in _other_spellings(words[index])
        ]
        if retries:
            retried = self._exact_rows([spelling for _, spelling in retries]).tolist()
            for (index, _), row in zip(reversed(retries), reversed(retried), strict=True):
                if row >= 0:
                    rows[index] = row
        found = rows >= 0
        return rows[found], found.astype(np.int64)

    def _covered(self, words: Sequence[str]) -> dict[str, np.ndarray]:
        return {"have a vector": self.rows(words)[1] > 0}


class SubwordTable(WordVectors):
    """An encoder's input vectors, pooled over the pieces of a word. The unknown piece's row is zero."""

    kind = "subword"

    def __init__(self, file: ArrayFile, name: str, fingerprint: str) -> None:
        super().__init__(file, name, fingerprint)
        self._cutter = PieceCutter(self.tokenizer_json)

    @property
    def tokenizer_json(self) -> str:
        return self._file["tokenizer"].tobytes().decode()

    @staticmethod
    def arrays(table: np.ndarray, tokenizer_json: str) -> dict[str, np.ndarray]:
        return {"table": table, "tokenizer": np.frombuffer(tokenizer_json.encode(), np.uint8)}

    def ranked_words(self) -> list[str]:
        vocabulary = self._cutter.vocabulary
        pieces = sorted(vocabulary, key=vocabulary.__getitem__)
        words = list(dict.fromkeys(piece.lstrip("Ġ▁") for piece in pieces))
        rows, sizes = self.rows(words)
        whole = np.flatnonzero(self._covered(words)["are one whole piece"])
        order = rows[sizes.cumsum()[whole] - 1].argsort(kind="stable")
        return [words[index] for index in whole[order]]

    def rows(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        rows, sizes = self._cutter.cut(words)
        if rows.view(np.uint32).max(initial=0) >= len(self.table):
            raise _damaged(self._file.path.parent, "the tokenizer has more pieces than the table")
        return rows, sizes

    def _covered(self, words: Sequence[str]) -> dict[str, np.ndarray]:
        rows, sizes = self.rows(words)
        known = sizes > 0
        is_unknown = self.table.view(np.uint16).max(axis=1) == 0
        known[np.repeat(np.arange(len(words)), sizes)[is_unknown[rows]]] = False
        return {"are spelled by known pieces": known, "are one whole piece": known & (sizes == 1)}


_KINDS: dict[str, type[WordVectors]] = {WordTable.kind: WordTable, SubwordTable.kind: SubwordTable}


def write_vectors(folder: Path, kind: str, name: str, arrays: dict[str, np.ndarray]) -> None:
    from safetensors.numpy import save_file

    folder.mkdir()
    save_file(arrays, folder / TABLE_FILE)
    _write_manifest(folder, kind, name, ArrayFile(folder / TABLE_FILE).digest())
    # safetensors makes its file private, which would keep a service's account from reading the model.
    (folder / TABLE_FILE).chmod((folder / MANIFEST_FILE).stat().st_mode)


def load_vectors(folder: str | PathLike[str], mapped: bool = False) -> WordVectors:
    """Open what `WordVectors.save` wrote, after checking it against its fingerprint.

    Only a file that nobody will write over, as in the cache, may be `mapped` and not read.
    """
    folder = Path(folder)
    for name in VECTOR_FILES:
        if (folder / name).is_symlink() or not (folder / name).is_file():
            raise _damaged(folder, f"{name} is missing or is not a regular file")
    try:
        manifest = json.loads((folder / MANIFEST_FILE).read_bytes())
        version, kind, name, fingerprint = (
            manifest[key] for key in ("format", "kind", "name", "fingerprint")
        )
    except ValueError, LookupError, TypeError, RecursionError:
        raise _damaged(folder, f"{MANIFEST_FILE} cannot be read") from None
    if version != FORMAT:
        raise NerliftError(f"{folder / MANIFEST_FILE} has format {version!r}, not {FORMAT}. Upgrade nerlift.")
    try:
        file = ArrayFile(path := folder / TABLE_FILE, None if mapped else path.read_bytes())
        return _KINDS[kind](file, str(name), fingerprint)
    except NerliftError, OSError, MemoryError, ImportError:
        raise
    except Exception as error:  # tokenizers raises a bare Exception
        raise _damaged(folder, f"{TABLE_FILE}: {error}") from None


def _write_manifest(folder: Path, kind: str, name: str, fingerprint: str) -> None:
    with atomic(folder / MANIFEST_FILE) as draft:
        manifest = {"format": FORMAT, "kind": kind, "name": name, "fingerprint": fingerprint}
        draft.write_text(json.dumps(manifest, indent=2) + "\n")


def _damaged(folder: Path, reason: str) -> NerliftError:
    return NerliftError(f"The vectors in {folder} are damaged ({reason}). Copy or train the model again.")


def _hashes(words: Iterable[str]) -> np.ndarray:
    return np.array([xxh3_64_intdigest(word.encode("utf-8", "surrogatepass")) for word in words], np.uint64)


def _other_spellings(word: str) -> list[str]:
    """Return what to try for an unlisted word, best first. The last are GloVe Twitter's placeholders."""
    spellings = [word.lower(), word.title()]
    if not word.isascii():
        spellings.insert(0, unicodedata.normalize("NFC", word))
    if word.startswith(("#", "@")) and (bare := word.lstrip("#@")):
        spellings += [bare, bare.lower(), bare.title(), "<user>" if word[0] == "@" else "<hashtag>"]
    elif word.startswith(("http://", "https://", "www.")):
        spellings.append("<url>")
    elif word[:1].isdigit() and word[-1].isdigit():
        spellings.append("<number>")
    return spellings
