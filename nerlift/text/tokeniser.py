"""Raw text to tokens with exact offsets, cut much as the usual NER corpora cut them."""

from functools import lru_cache

import regex

from nerlift.text.sentence import Sentence

# Not those, such as "No." and "Sun.", that as often are a word at the end of a sentence.
_ABBREVIATIONS = """
    Mr Mrs Ms Messrs Dr Prof Rev Fr St Mt Ft Jr Sr Gen Gov Sen Rep Pres Lt Col Capt Sgt Maj Adm Hon
    Inc Corp Co Ltd Bros Dept Univ Ave Blvd Rd Jan Feb Aug Sep Sept Oct Nov Dec Calif Fla Conn Ariz
    Vol Op Fig Ph.D vs etc approx ft feat
""".split()  # noqa: SIM905

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰ"
_MARK = r"[\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007fﾞﾟ]"
_LETTER = rf"[[\p{{L}}\p{{N}}_]--[{_UNSPACED}]]"
_LETTERS = rf"{_LETTER}[{_LETTER}\p{{M}}]*+"
_INITIAL = r"[\p{Lu}&&[\p{Latin}\p{Cyrillic}\p{Greek}]]\p{M}?+"
_POSSESSIVE = rf"['’][sS](?!{_LETTER}|\p{{M}})"
_HOST_PART = r"[A-Za-z0-9\-]{1,63}+"
_PATH_CHARACTER = rf"[^\p{{C}}\p{{So}}<>\"“”‘’«»()\[\]…\u3000-\u303f\uff00-\uff65{_UNSPACED}]"
_PATH = rf"(?:[.,;:!?'*]*+(?:{_PATH_CHARACTER}|\({_PATH_CHARACTER}{{0,100}}+\)))*+"

# This stays linear: an attempt that fails has read a bounded way ahead, or a run that later tokens consume.
_TOKEN = regex.compile(
    rf"""
    (?: (?i:https?://|ftp://|www\.) {_LETTER} {_PATH}
      | {_LETTER} [\w.+\-]{{0,63}}+ @ {_HOST_PART} (?:\.{_HOST_PART})++           # e-mail address
      | (?:{_HOST_PART}\.){{1,4}} (?:com|org|net|edu|gov|io|[a-z]{{2}}(?=/\w)|co\.[a-z]{{2}})
        (?:\.[a-z]{{2}})? (?!{_LETTER}) (?:/{_PATH})?                             # link with no scheme
      | (?<!{_LETTER}) @ {_LETTERS} | \#\w++                                      # mention, hashtag
      | &(?:amp|lt|gt|quot); | \x1b\[[\d;]{{0,20}}+m                              # HTML and colour codes
      | (?: [:;=] ['’\-^o]? (?:\)++|\(++|[\]\[/\\|*]|[DPpOoSsXx]++) | (?<!\d):3 | </?3++
          | \^_*+\^ | [\-;>]_++[\-;<] | [oO0][._][oO] | ^\(-?: ) (?!{_LETTER}|/)  # emoticon
      | (?:\L<abbreviations> | (?!I\.){_INITIAL}) \. (?!\.|{_INITIAL}(?!\p{{Ll}}|['’]))
      | (?:{_INITIAL}\.){{1,8}} {_INITIAL} (?![{_LETTER}\p{{M}}]|['’]\p{{Lu}}) (?:\.(?!\.))?  # U.S.
      | (?:[a-z]\.){{2,8}}+ (?!{_LETTER})                                         # p.m.
      | [A-Z] (?:\+\+|\#) (?!{_LETTER})                                           # C++
      | {_POSSESSIVE}
      | {_LETTERS} (?: (?: [\-‐‑·\u00ad\u200c\u200d\u2060\u05f3\u05f4] \p{{M}}*+ | (?!{_POSSESSIVE})['’]
                         | (?<=\d)[.,:/](?=\d) | (?<=\p{{Lu}})&(?:amp;)?(?=\p{{Lu}}) ) {_LETTERS} )*+
      | \p{{Regional_Indicator}}{{2}}                                             # flag
      | \p{{Extended_Pictographic}} (?:{_MARK}*+ \u200d \p{{Extended_Pictographic}})*+
      | \.++ | [!?]++ | -++ | \*++ | `` | ''
      | [^\p{{Cc}}\p{{Default_Ignorable_Code_Point}}]
    ) {_MARK}*+
    """,
    regex.VERBOSE | regex.VERSION1,
    abbreviations=_ABBREVIATIONS,
)

_LONGEST_CACHED = 40


@lru_cache(maxsize=1 << 15)
def _cut_cached(word: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(word))


def cut(text: str) -> tuple[list[str], list[tuple[int, int]]]:
    """Return the tokens and their offsets. Only spaces and invisible characters lie between tokens."""
    tokens: list[str] = []
    for word in text.split():
        if word.isascii() and word.isalnum():
            tokens.append(word)
        else:
            tokens += _cut_cached(word) if len(word) <= _LONGEST_CACHED else _TOKEN.findall(word)
    offsets, end, find = [], 0, text.find
    for token in tokens:
        start = find(token, end)
        end = start + len(token)
        offsets.append((start, end))
    return tokens, offsets


def token_offsets(text: str) -> list[tuple[int, int]]:
    return cut(text)[1]


def tokenise(text: str) -> Sentence:
    tokens, offsets = cut(text)
    return Sentence(tokens, text=text, offsets=offsets)
