"""What a run remembers of its training text. It gives that text away, so a model folder never holds it."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from nerlift.storage import atomic
from nerlift.text.sentence import Sentence
from nerlift.text.splits.fingerprints import fingerprints, name_fingerprints

log = logging.getLogger(__name__)

HISTORY = "history.json"
COUNTED_WORDS = 20_000


def word_counts(sentences: Iterable[Sentence]) -> Counter[str]:
    return Counter(token for sentence in sentences for token in sentence.tokens)


@dataclass(frozen=True)
class History:
    """It is empty for a model that was opened away from its run.

    Attributes:
        word_counts: The commonest words of its training text, without those seen once.
        trained_on: The `fingerprints` of what it and its sources were trained on.
        names: The `name_fingerprints` of its own training text. Runs of older versions kept none.
    """

    word_counts: Mapping[str, int] = field(default_factory=dict)
    trained_on: frozenset[int] = frozenset()
    names: frozenset[int] = frozenset()

    def followed_by(self, train: Sequence[Sentence], counts: Counter[str]) -> History:
        common = {word: count for word, count in counts.most_common(COUNTED_WORDS) if count > 1}
        trained_on = self.trained_on | fingerprints(train)
        return History(dict(sorted(common.items())), trained_on, name_fingerprints(train))

    def describe(self) -> dict[str, Any]:
        hashes = {"trained_on": _packed(self.trained_on), "names": _packed(self.names)}
        return {"word_counts": dict(self.word_counts), **hashes}

    @classmethod
    def restore(cls, description: Mapping[str, Any]) -> History:
        hashes = description["trained_on"], description.get("names", "")
        return cls(dict(description["word_counts"]), *map(_unpacked, hashes))

    def __deepcopy__(self, memo: object) -> History:
        return self


def _packed(hashes: frozenset[int]) -> str:
    return np.sort(np.fromiter(hashes, "<u8", len(hashes))).tobytes().hex()


def _unpacked(digits: str) -> frozenset[int]:
    return frozenset(np.frombuffer(bytes.fromhex(digits), "<u8").tolist())


def write_history(run: Path, checksum: str, parts: Sequence[History]) -> None:
    with atomic(run / HISTORY) as draft:
        draft.write_text(json.dumps({"model": checksum, "parts": [part.describe() for part in parts]}))


def read_history(run: Path, checksum: str) -> list[History]:
    """Return each part's, if this is the folder of the run that made the model with that checksum."""
    try:
        content = (run / HISTORY).read_bytes()
    except OSError:
        return []
    if checksum.encode() not in content[:100]:
        return []
    try:
        return [*map(History.restore, json.loads(content)["parts"])]
    except ValueError, LookupError, TypeError:
        log.warning("%s is damaged, so it is not known what the model was trained on.", run / HISTORY)
        return []
