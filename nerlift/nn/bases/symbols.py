"""From words and letters to the numbers of their rows. An exported model reads its text with this too."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from nerlift.nn.text import Text

# A longer word, such as a link, is spelled by its two ends.
LONGEST_SPELLING = 24


def numbered(symbols: Iterable[str]) -> dict[str, int]:
    """Row 0 serves all other symbols."""
    return {symbol: row for row, symbol in enumerate(symbols, 1)}


def rows_of(rows: Mapping[str, int], symbols: Iterable[str]) -> np.ndarray:
    return np.array([rows.get(symbol, 0) for symbol in symbols], np.int64)


class Alphabet:
    def __init__(self, letters: str) -> None:
        codes = _code_points(letters)
        self._rows = np.zeros(codes.max(initial=0) + 2, np.int64)
        self._rows[codes] = np.arange(1, len(codes) + 1)

    def read(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of all the words' characters, and each word's length."""
        end = LONGEST_SPELLING // 2
        spellings = [word if len(word) <= LONGEST_SPELLING else word[:end] + word[-end:] for word in words]
        rows = self._rows.take(_code_points("".join(spellings)), mode="clip")
        return rows, np.fromiter(map(len, spellings), np.int64, len(spellings))


def words_and_letters(
    text: Text, read_words: Callable[[Sequence[str]], np.ndarray], alphabet: Alphabet
) -> dict[str, np.ndarray]:
    """Return a BiLSTM base's inputs. `index` gives each token's place among the distinct words."""
    words, index = text.distinct_words()
    letters, word_lengths = alphabet.read(words)
    return {"words": read_words(words), "letters": letters, "word_lengths": word_lengths, "index": index}


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
