"""Telling which raw text is also among the sentences that a model will be scored on."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from nerlift.text.scoring.letters import letters
from nerlift.text.segmenting.breaks import find_breaks
from nerlift.text.segmenting.pieces import split_record
from nerlift.text.sentence import Sentence
from nerlift.text.splits.fingerprints import TELLING_LETTERS


class ScoredText:
    """Holds a record if it or one of its sentences is here, whatever its case and its tokens."""

    def __init__(self, records: Iterable[Sentence]) -> None:
        self._keys = {
            key for record in records for part in (record, *split_record(record)) for key in _keys(part)
        }

    def __contains__(self, record: Sentence) -> bool:
        return bool(self._keys) and not self._keys.isdisjoint(_keys(record))


def _keys(record: Sentence) -> Iterator[str]:
    yield letters("".join(record.tokens)).casefold()
    starts = [index for index, _ in find_breaks(record.tokens, record.text, record.offsets)]
    for start, end in pairwise([0, *starts, len(record)]):
        if len(key := letters("".join(record.tokens[start:end])).casefold()) >= TELLING_LETTERS:
            yield key
