"""Raw text to tokens with exact offsets, cut much as the usual NER corpora cut them."""

from collections.abc import Callable, Sequence
from itertools import chain

import regex

from nerlift.text.sentence import Sentence

# Not those, such as "No." and "Sun.", that as often are a word at the end of a sentence.
_ABBREVIATIONS = """
    Mr Mrs Ms Messrs Dr Prof Rev Fr St Mt Ft Jr Sr Gen Gov Sen Rep Pres Lt Col Capt Sgt Maj Adm Hon
    Inc Corp Co Ltd Bros Dept Univ Ave Blvd Rd Jan Feb Aug Sep Sept Oct Nov Dec Calif Fla Conn Ariz
    Vol Op Fig Ph.D vs etc approx ft feat
""".split()  # noqa: SIM905

SUPERSCRIPTS = "¹²³⁰⁴-⁹"
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰ"
_MARK = r"[\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007fﾞﾟ]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}{SUPERSCRIPTS}]]"
_LETTERS = rf"{_LETTER}[{_LETTER}\p{{M}}]*+"
_INITIAL = r"[\p{Lu}&&[\p{Latin}\p{Cyrillic}\p{Greek}]]\p{M}?+"
_POSSESSIVE = rf"['’][sS](?!{_LETTER}|\p{{M}})"
_HOST_PART = r"[A-Za-z0-9\-]{1,63}+"
_PATH_CHARACTER = rf"[^\p{{C}}\p{{So}}<>\"“”‘’«»()\[\]…\u3000-\u303f\uff00-\uff65{UNSPACED}]"
_PATH = rf"(?:[.,;:!?'*]*+(?:{_PATH_CHARACTER}|\({_PATH_CHARACTER}{{0,100}}+\)))*+"

# This stays linear: an attempt that fails has read a bounded way ahead, or a run that later tokens consume.
_TOKEN = regex.compile(
    rf"""
    (?: (?i:https?://|ftp://|www\.) {_LETTER} {_PATH}
      | {_LETTER} [\w.+\-]{{0,63}}+ @ {_HOST_PART} (?:\.{_HOST_PART})++           # e-mail address
      | (?:{_HOST_PART}\.){{1,4}} (?:com|org|net|edu|gov|io|[a-z]{{2}}(?=/\w)|co\.[a-z]{{2}})
        (?:\.[a-z]{{2}})? (?!{_LETTER}) (?:/{_PATH})?                             # link with no scheme
      | (?<!{_LETTER}) @ (?:_|{_LETTERS})++ | \#\w++                              # mention, hashtag
      | &(?:amp|lt|gt|quot); | \x1b\[[\d;]{{0,20}}+m                              # HTML and colour codes
      | (?: [:;=] ['’\-^o]? (?:\)++|\(++|[\]\[/\\|*]|[DPpOoSsXx]++) | (?<!\d):3 | </?3++
          | \^_*+\^ | [\-;>]_++[\-;<] | [oO0][._][oO] | ^\(-?: ) (?!{_LETTER}|/)  # emoticon
      | (?:\L<abbreviations> | (?!I\.){_INITIAL}) \. (?!\.|{_INITIAL}(?!\p{{Ll}}|['’]))
      | (?:{_INITIAL}\.){{1,8}} {_INITIAL} (?![{_LETTER}\p{{M}}]|['’]\p{{Lu}}) (?:\.(?!\.))?  # U.S.
      | (?:[a-z]\.){{2,8}}+ (?!{_LETTER})                                         # p.m.
      | [A-Z] (?:\+\+|\#) (?!{_LETTER})                                           # C++
      | {_POSSESSIVE}
      | {_LETTERS} (?: (?: [\-‐‑·\u00ad\u200c\u200d\u2060\u05f3\u05f4] \p{{M}}*+ | _++ | (?!{_POSSESSIVE})['’]
                         | (?<=\d)[.,:/](?=\d) | (?<=\p{{Lu}})&(?:amp;)?(?=\p{{Lu}}) ) {_LETTERS} )*+
      | \p{{Regional_Indicator}}{{2}}                                             # flag
      | \p{{Extended_Pictographic}} (?:{_MARK}*+ \u200d \p{{Extended_Pictographic}})*+
      | \.++ | [!?]++ | -++ | \*++ | _++ | [{SUPERSCRIPTS}]++ | `` | ''
      | [^\p{{Cc}}\p{{Default_Ignorable_Code_Point}}]
    ) {_MARK}*+
    """,
    regex.VERBOSE | regex.VERSION1,
    abbreviations=_ABBREVIATIONS,
)

_WIDE_LETTER = regex.compile("[Ａ-Ｚａ-ｚ０-９]")
_UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")
_NARROWED = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_LONGEST_REMEMBERED, _MOST_REMEMBERED = 40, 1 << 16


def token_ranges(word: str) -> list[tuple[int, int]]:
    """Return the tokens' places in a text that holds no space."""
    if word.isascii():
        if word.isalnum():
            return [(0, len(word))]
    elif _WIDE_LETTER.search(word) and not _UNSPACED_LETTER.search(word):
        word = word.translate(_NARROWED)
    return [match.span() for match in _TOKEN.finditer(word)]


def general_tokens(word: str) -> tuple[str, ...]:
    if word.isascii():
        return (word,) if word.isalnum() else tuple(_TOKEN.findall(word))
    return tuple([word[start:end] for start, end in token_ranges(word)])


class Tokeniser(dict[str, Sequence[str]]):
    """Cuts a text at its spaces, and then each word with `cut_word`. It remembers the recent words."""

    def __init__(self, cut_word: Callable[[str], Sequence[str]] = general_tokens) -> None:
        self._cut_word = cut_word

    def __missing__(self, word: str) -> Sequence[str]:
        tokens = self._cut_word(word)
        if len(word) <= _LONGEST_REMEMBERED:
            if len(self) >= _MOST_REMEMBERED:
                self.clear()
            self[word] = tokens
        return tokens

    def cut(self, text: str) -> tuple[list[str], list[tuple[int, int]]]:
        """Return the tokens and their offsets. Only spaces and invisible characters lie between tokens."""
        tokens = [*chain.from_iterable(map(self.__getitem__, text.split()))]
        offsets, end, find = [], 0, text.find
        for token in tokens:
            start = find(token, end)
            end = start + len(token)
            offsets.append((start, end))
        return tokens, offsets


cut = Tokeniser().cut


def token_offsets(text: str) -> list[tuple[int, int]]:
    return cut(text)[1]


def tokenise(text: str) -> Sentence:
    tokens, offsets = cut(text)
    return Sentence(tokens, text=text, offsets=offsets, is_raw=True)
