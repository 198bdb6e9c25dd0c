import unicodedata

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from nerlift.text.segmenting.tokeniser import token_offsets, tokenise

TRICKY = st.sampled_from(
    [*"aA1.:'s-@#/() \n\u200d\u0301\ufe0f\u200b我👍🏽🇳", "http://", ".com", "Mr", "&amp;"]
)
TEXTS = st.text(st.characters()) | st.lists(TRICKY).map("".join)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Björk played in Oslo.", "Björk played in Oslo ."),
        ('"Go," she said (twice)...', '" Go , " she said ( twice ) ...'),
        ("Mr. O'Neil's U.S. trip", "Mr. O'Neil 's U.S. trip"),
        ("Oslo’s mayor isn't here", "Oslo ’s mayor isn't here"),
        ("J.K. Rowling, T.O'Gorman and I.", "J.K. Rowling , T. O'Gorman and I ."),
        ("Acme Inc., e.g. at 5 p.m.", "Acme Inc. , e.g. at 5 p.m."),
        ("$3,000.50 (12%) on 1/2/2020 at 10:30.", "$ 3,000.50 ( 12 % ) on 1/2/2020 at 10:30 ."),
        ("London-based AT&T uses C++ and C#", "London-based AT&T uses C++ and C#"),
        ("Paris/Rome,Oslo--Bergen", "Paris / Rome , Oslo -- Bergen"),
        ("RT @a_b: #Oslo2024#snø! #東京2020", "RT @a_b : #Oslo2024 #snø ! #東京2020"),
        ("(see https://x.org/a_(b)?q=1&r=2#c).", "( see https://x.org/a_(b)?q=1&r=2#c ) ."),
        ("www.bbc.co.uk, bit.ly/3x or Amazon.com's", "www.bbc.co.uk , bit.ly/3x or Amazon.com 's"),
        ("<ann.lee+news@mail.example.org>.", "< ann.lee+news@mail.example.org > ."),
        ("fun:) ;-P <3 ^_^ :'( Note:Paris", "fun :) ;-P <3 ^_^ :'( Note : Paris"),
        ("you &amp; me?!", "you &amp; me ?!"),
        ("\x1b[1;32mOslo\x1b[0m", "\x1b[1;32m Oslo \x1b[0m"),
        ("Oslo👨‍👩‍👧🇳🇴🇸🇪👍🏽❤️1️⃣", "Oslo 👨‍👩‍👧 🇳🇴 🇸🇪 👍🏽 ❤️ 1️⃣"),
        ("Jose\u0301 E\u0301. Nun\u0303ez.", "Jose\u0301 E\u0301. Nun\u0303ez ."),
        ("زار مُحَمَّد القاهرة، أمس؟", "زار مُحَمَّد القاهرة ، أمس ؟"),
        ("\u200fצה״ל בתל-אביב.", "צה״ל בתל-אביב ."),
        ("می\u200cخواهم", "می\u200cخواهم"),
        ("मोदी दिल्ली में हैं।", "मोदी दिल्ली में हैं ।"),
        ("我在北京用iPhone。", "我 在 北 京 用 iPhone 。"),
        ("東京タワーか\u3099", "東 京 タ ワ ー か\u3099"),
        ("서울에 갔다.", "서울에 갔다 ."),
        ("\ufeffNew\u00a0York\u200bCity\x00", "New York City"),
    ],
)
def test_tokens(text, tokens):
    assert list(tokenise(text).tokens) == tokens.split(" ")


@pytest.mark.parametrize("text", ["", " \t", "\u200b"])
def test_text_with_no_token_is_kept(text):
    sentence = tokenise(text)
    assert (sentence.tokens, sentence.text) == ((), text)


@settings(derandomize=True, max_examples=600)
@given(TEXTS)
def test_offsets_are_exact_and_nothing_visible_is_lost(text):
    sentence = tokenise(text)
    assert list(sentence.offsets) == token_offsets(text)
    between, position = "", 0
    for token, (start, end) in zip(sentence.tokens, sentence.offsets, strict=True):
        assert position <= start < end
        assert text[start:end] == token
        assert token.split() == [token]
        between += text[position:start]
        position = end
    assert regex.fullmatch(r"[\s\p{Cc}\p{Default_Ignorable_Code_Point}]*", between + text[position:])


@settings(derandomize=True, max_examples=300)
@given(st.lists(TRICKY | st.sampled_from("éÉñ\u0301")).map("".join))
def test_an_accent_stays_with_its_letter(text):
    text = unicodedata.normalize("NFD", text)
    for _, end in token_offsets(text):
        assert not (text[end - 1].isalpha() and unicodedata.combining(text[end : end + 1] or " "))
