import json
import pickle
import random
import textwrap
from dataclasses import replace
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nerlift.text.alignment import covering_tokens, cut_to_fit
from nerlift.text.document import Document, document_of
from nerlift.text.segmenting.breaks import BreakRules
from nerlift.text.segmenting.diagnosis import ACROSS_A_CUT, INSIDE_A_WORD, out_of_reach
from nerlift.text.segmenting.pieces import rejoined, training_sentences
from nerlift.text.segmenting.segmenter import Segmenter
from nerlift.text.segmenting.tokeniser import token_ranges, tokenise
from nerlift.text.segmenting.word_rules import WordRules, rule_at
from nerlift.text.segmenting.wrapping import is_wrapped_prose
from nerlift.text.sentence import Sentence, Span

FILLER = "Nothing of note took place on that evening. " * 9
BUSY = Segmenter(
    WordRules(frozenset({"0|a", "L|-L", "L-|L"}), frozenset({"L|/L", "L/|L"}), frozenset({"A|(s)", "(a)|a"})),
    BreakRules(frozenset({"line"}), frozenset({"line", "tab"})),
)


def raw(marked):
    """`«Oslo»-based` is a record with a label on `Oslo`."""
    text, spans = "", []
    for number, part in enumerate(marked.replace("»", "«").split("«")):
        spans += [Span(len(text), len(text + part), "X")] * (number % 2)
        text += part
    record = cut_to_fit(tokenise(text), spans)
    return replace(record, spans=covering_tokens(record.offsets, spans))


def names(count, letters="bdgklmoa"):
    rng = random.Random(0)
    return ["".join(rng.choices(letters, k=rng.randint(2, 6))).title() for _ in range(count)]


def words(segmenter, text):
    return " ".join(segmenter.segment(Document(text)).words)


def unreachable(segmenter, record):
    return [reason for _, reason in out_of_reach(segmenter, record)]


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("Ｏｓｌｏ and the Ｕ．Ｓ． ﬁnal", "Oslo and the U.S. final"),
        ("Man\u00adches\u00adter’s “fans”", 'Manchester \'s " fans "'),
        (
            "in Man-\nchester, by Rolls-\r\n  Royce, in Lon\u00ad\ndon",
            "in Manchester , by Rolls-Royce , in London",
        ),
        ("_Ann Lee_, **Bo**, __Cy__ and *Di*.", "Ann Lee , Bo , Cy and Di ."),
        ("Ann Lee² and Bo Ek[3][14] met Cy†.¹,²", "Ann Lee and Bo Ek met Cy ."),
        ("my_file_name, 2 * 3 * 4, @_ann_ -_-", "my_file_name , 2 * 3 * 4 , @_ann_ -_-"),
        ("5 km² [1] a - \nb", "5 km 2 [ 1 ] a - b"),
    ],
)
def test_the_network_reads_plain_words(text, read):
    assert words(Segmenter(), text) == read


def test_offsets_point_into_the_users_own_text():
    segmented = Segmenter().segment(Document("To **Ｎｅｗ Man-\nchester**² now"))
    assert [e.text for e in segmented.entities([Span(1, 3, "X")], [1.0])] == ["Ｎｅｗ Man-\nchester"]


@pytest.mark.parametrize(
    ("template", "letters", "text", "read"),
    [
        ("Give «25»«mg» to «{}»-born staff", "bdgo", "3ml for Oslo-based", "3 ml for Oslo - based"),
        ("그는 «{}»에서 왔다", "강남산해", "부산에서 강남", "부산 에서 강남"),
        ("הוא גר ב«{}»", "גדלמר", "בחיפה גדל", "ב חיפה גדל"),
        ("Vi så «{}»s hus", "bdgo", "Oslos hus", "Oslo s hus"),
        ("see #«{}» now", "bdgo", "#Oslo", "# Oslo"),
        ("call «__{}__» now", "bdgo", "__init__", "__ init __"),
    ],
)
def test_words_are_cut_where_labels_end(template, letters, text, read):
    train = [raw(template.format(name)) for name in names(30, letters)]
    segmenter = Segmenter().fitted(train)
    assert INSIDE_A_WORD in unreachable(Segmenter(), train[0]) and words(segmenter, text) == read
    assert not any(unreachable(segmenter, record) for record in train)


def test_slips_of_the_mouse_and_rare_endings_make_no_rule():
    train = [raw(f"The «{name}» cats and Dogs sat.") for name in names(400)]
    train += [raw("The «Osl»o cat."), raw("Two «Dane»s."), raw("Two «Finn»s."), raw("Two «Scot»s.")]
    assert Segmenter().fitted(train) == Segmenter()


def test_where_affixes_are_too_many_to_list_each_syllable_is_a_token():
    pairs = zip(names(60, "강남산해"), names(60, "가나다라마바사아자차"), strict=True)
    segmenter = Segmenter().fitted([raw(f"그는 «{name}»{ending} 왔다") for name, ending in pairs])
    assert words(segmenter, "부산까지") == "부 산 까 지"


@pytest.mark.parametrize(
    ("tokens", "text", "read"),
    [
        ("à l' {} ici", "vers l'Isère", "vers l' Isère"),
        ("the {} - born man", "Oslo-based", "Oslo - based"),
        ("se {}:n talo", "EU:n", "EU:n"),
        ("hi @ {} !", "hi @ann", "hi @ ann"),
    ],
)
def test_raw_text_is_cut_as_a_column_file_was(tokens, text, read):
    train = [Sentence(tokens.format(name).split()) for name in names(20)]
    assert words(Segmenter(), text) != words(Segmenter().fitted(train), text) == read


def test_a_column_file_of_morphemes_or_of_chinese_words_is_read_as_raw_text_will_be():
    korean = [
        Sentence(["그", "는", name, "에서", "왔", "다"], [(2, 3, "X")]) for name in names(20, "강남산해")
    ]
    assert words(Segmenter().fitted(korean), "부산에서") == "부산 에서"
    chinese = Sentence(["我", "在", "北京"], [(2, 3, "X")])
    assert Segmenter().example(chinese) == Sentence([*"我在北京"], [(2, 4, "X")])
    [entity] = Segmenter().segment(document_of(chinese)).entities([Span(2, 3, "X")], [1.0])
    assert entity.text == "北京"


@pytest.mark.parametrize("entity", ["{}\nHigh Road\nLeeds", "{} Sp. Zoo", "{}\n\nLeeds"])
def test_text_is_not_cut_where_entities_run_across(entity):
    train = [raw(f"{FILLER}Ask «{entity.format(name)}» Now. {FILLER}") for name in names(12)]
    pieces = training_sentences(train)
    assert unreachable(Segmenter(), train[0]) == [ACROSS_A_CUT] and len(pieces) > 10 * len(train)
    segmenter = Segmenter().fitted(pieces)
    assert not unreachable(segmenter, train[0]) and bool(segmenter.breaks.shown) == ("\n" in entity)


def test_line_breaks_and_tabs_are_read_once_training_has_them():
    segmenter = Segmenter().fitted([raw(f"Name\t«{name}»\n«{name}»") for name in names(12)])
    assert (
        words(Segmenter(), "A\tB\r\nC") == "A B C"
        and words(segmenter, "\nA\tB\r\nC    D\n") == "A → B ¶ C → D"
    )
    found = segmenter.segment(Document("A\tB\nC")).entities([Span(1, 2, "X"), Span(2, 4, "Y")], [1.0, 1.0])
    assert [(entity.text, entity.label) for entity in found] == [("B", "Y")]


def test_the_breaks_of_wrapped_prose_are_only_spaces():
    prose = " ".join(
        f"It was {'so ' * (len(name) % 5)}that «{name}» had {name.lower() * 2} by then."
        for name in names(200)
    )
    assert not Segmenter().fitted([raw(textwrap.fill(prose, 47))]).breaks.shown


def test_a_form_is_tagged_some_lines_at_a_time():
    segmented = BUSY.segment(Document("Name\tAnn Lee\n" * 200))
    owned = [word for part in segmented.windows for word in segmented.words[part.own_start : part.own_end]]
    assert owned == segmented.words and 8 < len(segmented.windows) < 20


PARTS = st.sampled_from([*"aA1.'s-_*/[]²† \n\t\u00ad\u0301\u200bＡﬁ我에", "Oslo", "25mg", "-\n", FILLER])


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(PARTS, max_size=30).map("".join), st.randoms(use_true_random=False), st.booleans())
def test_labels_never_change_the_cut_and_reachable_ones_come_back_exactly(text, rng, is_busy):
    segmenter, record = BUSY if is_busy else Segmenter(), tokenise(text)
    inner = sorted({at for start, end in record.offsets for at in range(start, end + 1)})
    edges = sorted(rng.sample(inner, min(len(inner), 6)))
    spans = [Span(a, b, "X") for a, b in zip(edges[::2], edges[1::2], strict=False)]
    record = cut_to_fit(record, spans)
    record = replace(record, spans=covering_tokens(record.offsets, spans))
    segmented, example = segmenter.segment(Document(text)), segmenter.example(record)
    assert [*example.tokens] == segmented.words and all(segmented.words)
    assert [text[start:end] for start, end in segmented.token_offsets] == segmented.tokens
    if INSIDE_A_WORD not in unreachable(segmenter, record):
        found = segmented.entities(example.spans, [1.0] * len(example.spans))
        assert [entity[:4] for entity in found] == [entity[:4] for entity in record.entities]


def test_pieces_join_into_their_record_again_and_only_if_they_stood_together():
    record = raw(f"{FILLER}\n\nAsk «Ann Lee».  {FILLER.strip()}")
    record = replace(record, overlapped=[Span(at := record.text.index("Lee"), at + 3, "Y")])
    pieces = training_sentences([record])
    [whole] = rejoined(pieces)
    assert len(pieces) == 19 and whole == record and whole.gold_spans == record.gold_spans
    assert [len(each) for each in rejoined(pieces[:2] + pieces[3:5])] == [18, 18]


def test_a_segmenter_is_stored_without_the_words_that_it_has_cut():
    words(BUSY, "Zanzibar-born")
    assert Segmenter.restore(json.loads(json.dumps(BUSY.describe()))) == BUSY
    assert pickle.loads(stored := pickle.dumps(BUSY)) == BUSY and b"Zanzibar" not in stored


def test_wrapped_prose_is_told_from_a_text_on_each_line(news, posts):
    prose = "\n\n".join(textwrap.fill(" ".join(s.text for s in news[n : n + 4]), 72) for n in range(0, 40, 4))
    assert is_wrapped_prose(prose.splitlines()) and is_wrapped_prose(prose.replace("\n\n", "\n").splitlines())
    queries = [f"play the song {name.lower()} on my phone" for name in names(50)]
    log = [f"2024-01-01 Job {name:7} failed. Trying again" for name in names(50)]
    for lines in (queries, log, *([each.text for each in part] for part in (news, posts))):
        assert not is_wrapped_prose(lines)


def test_a_rule_that_a_word_shows_changes_how_that_word_is_cut():
    rng = random.Random(0)
    for _ in range(2000):
        word = "".join(rng.choices("aB7-|.'\\[", k=rng.randint(2, 6)))
        at = rng.randrange(1, len(word))
        start, end = next((start, end) for start, end in token_ranges(word) if start <= at < end)
        is_cut = start == at
        rule = rule_at(word, at) if is_cut else rule_at(word[start:end], at - start)
        rules = WordRules(**{"joins" if is_cut else "cuts": frozenset({rule})})
        assert (at in accumulate(map(len, rules.tokens(word)))) != is_cut, (word, at)
