"""Word frequencies, from text or from a file of counts."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

from nerlift.errors import NerliftError
from nerlift.formats.decoding import read_lines
from nerlift.formats.raw_text import iter_documents
from nerlift.formats.read_options import brief
from nerlift.lexicon.vectors.cache import content_digest

log = logging.getLogger(__name__)

# Each separator, where None is any space, with the column of the counts.
_LAYOUTS = [(separator, column) for separator in ("\t", ";", ",", None) for column in (1, 0)]
_NUMBER = re.compile(r"[+-]?\d[\d\s.,]*([eE][+-]?\d+)?")
_COUNT = re.compile(r"(\d{1,18}|\d{1,3}(?:[,\s]\d{3}){1,5})(?:\.0)?")
_SAMPLE = 200
_LONGEST_LINE = 1000
_HEADING_LINES = 3


def tokenised(paths: Iterable[Path], lower: bool = False) -> Iterator[Sequence[str]]:
    """Yield the tokens of each document, of raw text or of a corpus in any format."""
    for path in paths:
        for record in iter_documents(path):
            yield [token.lower() for token in record.tokens] if lower else record.tokens


def count_words(paths: Sequence[Path], lower: bool = False) -> Counter[str]:
    counts: Counter[str] = Counter()
    for tokens in tokenised(paths, lower):
        counts.update(tokens)
    if not counts:
        raise NerliftError(f"There is no word in {', '.join(map(str, paths))}. Give a file of text.")
    return counts


def read_counts(path: Path) -> Mapping[str, int]:
    """Read a word and its count from each line, in either order. Any other file is text, and is counted."""
    return _read_counts(path, content_digest(path)) if path.is_file() else count_words([path])


@lru_cache(maxsize=4)
def _read_counts(path: Path, digest: str) -> Mapping[str, int]:
    sample = [text for _, text in islice(_filled_lines(path), _SAMPLE)]
    fits = [sum(bool(_NUMBER.fullmatch(_cut(text, *layout)[1])) for text in sample) for layout in _LAYOUTS]
    if 2 * max(fits) <= len(sample):
        log.info("Counting the words of %s.", path)
        return count_words([path])
    counts: Counter[str] = Counter()
    layout = _LAYOUTS[fits.index(max(fits))]
    for place, (line, text) in enumerate(_filled_lines(path)):
        word, number = _cut(text, *layout)
        if word and (whole := _COUNT.fullmatch(number)):
            counts[word] += int(re.sub(r"\D", "", whole[1]))
        elif not counts and place < _HEADING_LINES and not re.search(r"\d", number):
            log.info("%s, line %s: %s is taken for a heading.", path, line, brief(text))
        else:
            raise NerliftError.at(
                path,
                line,
                f"{brief(text)} is not a word and its count. Write a word, a tab and a whole number.",
            )
    return counts


def _cut(text: str, separator: str | None, column: int) -> tuple[str, str]:
    """Return the word and the number, or nothing. Only a table with the word first may have more columns."""
    if len(text) > _LONGEST_LINE:
        return "", ""
    if separator is None or (separator == "\t" and not text.endswith('"')):
        cells = text.split(separator)
    else:
        cells = next(csv.reader([text.rstrip(separator)], delimiter=separator, skipinitialspace=True), [])
    if len(cells) == 2 or (len(cells) > 2 and separator and column):
        return cells[1 - column].strip(), cells[column].strip()
    return "", ""


def _filled_lines(path: Path) -> Iterator[tuple[int, str]]:
    stripped = enumerate(map(str.strip, read_lines(path)), 1)
    return ((line, text) for line, text in stripped if text.strip(",;"))
