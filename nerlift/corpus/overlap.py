"""Telling which raw text is also among the sentences that a model will be scored on."""

from collections.abc import Iterable, Iterator

from nerlift.corpus.comparison import letters
from nerlift.text.sentence import Sentence
from nerlift.text.splitting import sentence_ranges, split_record

# A shorter sentence, such as "Thank you.", says nothing of the text around it.
_TELLING_LETTERS = 20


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
    for start, end in sentence_ranges(record.tokens, record.text, record.offsets):
        if len(key := letters("".join(record.tokens[start:end])).casefold()) >= _TELLING_LETTERS:
            yield key
