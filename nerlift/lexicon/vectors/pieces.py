"""Cutting words into an encoder's pieces, with either generation of the tokenizers library."""

import sys
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any, cast

import numpy as np

MAX_WORD_LENGTH = 100
REMEMBERED_WORDS = 200_000


class PieceCutter:
    """Cuts each word as it would be cut inside a sentence. `[SEP]` is text like any other.

    With `respell`, a word that is no piece itself is respelled first, since `RUSSIA`, `russia` and `#Russia`
    would fall into fragments that say nothing of Russia. The character layer still sees it as written.

    It never calls `encode_batch`, whose thread pool does not survive a fork.
    """

    def __init__(self, tokenizer_json: str, respell: bool = True) -> None:
        from tokenizers import Tokenizer

        self._arguments = tokenizer_json, respell
        tokenizer: Any = Tokenizer.from_str(tokenizer_json)
        # Version 1 encodes through a compiled object. The transformers library still needs version 0.
        if hasattr(tokenizer, "compile"):
            tokenizer, self._encode = tokenizer.compile(), self._encode_each
        else:
            tokenizer.encode_special_tokens, self._encode = True, self._encode_together
        self._tokenizer = tokenizer
        # Byte-level pieces carry the space before a word; the other kinds mark a word's start themselves.
        alone, twice = (self._encode([text])[0].tolist() for text in ("a", "a a"))
        self._prefix = "" if twice == alone * 2 else " "
        self._respell, self._whole = respell, _whole_words(self.vocabulary) if respell else {}
        self._remembered = dict(self._whole)

    def __reduce__(self) -> tuple[Any, ...]:
        # Not the words that it remembers, which are the user's text.
        return type(self), self._arguments

    def __deepcopy__(self, memo: object) -> PieceCutter:
        return self

    @property
    def vocabulary(self) -> dict[str, int]:
        return self._tokenizer.get_vocab()

    def ranked_words(self) -> list[str]:
        """Return the pieces that are words, in the vocabulary's order. Single letters come first in any."""
        whole = _whole_words(dict(sorted(self.vocabulary.items(), key=lambda item: item[1])))
        return [word for word in whole if len(word) > 1]

    def cut(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids of all the words' pieces in order, and how many each word has."""
        known = self._remembered
        cuts = list(map(known.get, words))
        if new := [place for place, cut in enumerate(cuts) if cut is None]:
            new_words = [words[place][:MAX_WORD_LENGTH] for place in new]
            new_cuts = self._cut_new(new_words)
            for place, cut in zip(new, new_cuts, strict=True):
                cuts[place] = cut
            if len(known) > len(self._whole) + REMEMBERED_WORDS:
                self._remembered = known = dict(self._whole)
            known.update(zip(new_words, new_cuts, strict=True))
        found = cast(list[bytes], cuts)
        return np.frombuffer(bytearray().join(found), np.int32), np.fromiter(map(len, found), np.int64) // 4

    def _cut_new(self, words: list[str]) -> list[bytes]:
        whole, prefix = self._whole.get, self._prefix
        bare = [word.lstrip("#@") or word for word in words] if self._respell else words
        cuts = [whole(word) or whole(word.lower()) or whole(word.title()) or b"" for word in bare]
        places = [place for place, cut in enumerate(cuts) if not cut and bare[place]]
        texts = [
            prefix + (word.title() if self._respell and word.isupper() else word)
            for word in map(bare.__getitem__, places)
        ]
        try:
            "".join(texts).encode()
        except UnicodeEncodeError:
            texts = [text.encode(errors="replace").decode() for text in texts]
        ids, sizes = self._encode(texts)
        content = ids.tobytes()
        for place, (start, end) in zip(places, pairwise([0, *(4 * sizes.cumsum()).tolist()]), strict=True):
            cuts[place] = content[start:end]
        return cuts

    def _encode_each(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        encode = self._tokenizer.encode
        ids = [encode(text, add_special_tokens=False, encode_special_tokens=True).ids for text in texts]
        return np.fromiter(chain.from_iterable(ids), np.int32), np.fromiter(map(len, ids), np.int64, len(ids))

    def _encode_together(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        encoding = self._tokenizer.encode(texts, is_pretokenized=True, add_special_tokens=False)
        owners = np.array(encoding.word_ids, np.int64)
        return np.array(encoding.ids, np.int32), np.bincount(owners, minlength=len(texts))


def _whole_words(vocabulary: dict[str, int]) -> dict[str, bytes]:
    """Return the id of each piece that is a word, as four bytes."""
    mark = next(
        (mark for mark in "Ġ▁" if any(piece.startswith(mark) and piece != mark for piece in vocabulary)), ""
    )
    words = ((piece[len(mark) :], number) for piece, number in vocabulary.items() if piece.startswith(mark))
    # Past ASCII, a byte-level piece is written in an alphabet of its own.
    return {w: n.to_bytes(4, sys.byteorder) for w, n in words if w.isalnum() and (mark != "Ġ" or w.isascii())}
