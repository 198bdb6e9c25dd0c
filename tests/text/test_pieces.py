import random
import textwrap
from dataclasses import replace
from itertools import groupby

import pytest

from nerlift.text.document import document_of
from nerlift.text.segmenting.breaks import MAX_WHOLE_TOKENS, UNFITTED
from nerlift.text.segmenting.pieces import split_record
from nerlift.text.segmenting.segmenter import Segmenter
from nerlift.text.segmenting.tokeniser import tokenise
from nerlift.text.segmenting.windows import MAX_SENTENCE_TOKENS, Window, merge_windows, windows
from nerlift.text.sentence import Sentence, Span


def runs_of_x(tokens):
    spans, start = [], 0
    for token, run in groupby(tokens):
        end = start + len(list(run))
        if token == "X":
            spans.append(Span(start, end, "X"))
        start = end
    return spans


def unbroken(seed, longest_entity):
    rng = random.Random(seed)
    tokens = []
    while len(tokens) < 2000:
        tokens += ["a"] * rng.randint(1, 9) + ["X"] * rng.randint(1, longest_entity)
    return Sentence(tokens, runs_of_x(tokens))


@pytest.mark.parametrize(
    "record",
    [
        tokenise("One. Two.\n" * (MAX_WHOLE_TOKENS // 4)),
        tokenise(" and," * (MAX_SENTENCE_TOKENS // 2)),
        Sentence(["One", "."] * (MAX_SENTENCE_TOKENS // 2)),
    ],
    ids=["post", "long sentence", "already in tokens"],
)
def test_a_record_of_ordinary_length_stays_whole(record):
    assert split_record(record) == [record]
    windows = Segmenter().segment(document_of(record)).windows
    assert [window[:2] for window in windows] in ([], [(0, len(record))])


@pytest.mark.parametrize(
    ("sentences", "gap"),
    [
        (["Mr. Lee of Acme Inc. saw No. 5.", 'He said "Go!"', "Panic! at the Disco played (twice.)"], " "),
        (["A headline", "Another one", "A third"], "\r\n"),
        (["他来了。", "“你好！”", "她走了？"], ""),
        (["هل زار القاهرة؟", "मोदी दिल्ली में हैं।"], " "),
    ],
)
def test_a_long_record_is_cut_into_its_sentences(sentences, gap):
    record = tokenise(gap.join(sentences * 50))
    assert [piece.text for piece in split_record(record)] == sentences * 50
    assert [
        record.tokens[w.start : w.end] for w in windows(record.tokens, record.text, record.offsets, UNFITTED)
    ] == [tokenise(sentence).tokens for sentence in sentences * 50]


def test_a_paragraph_is_cut_into_its_sentences():
    sentences = ["It rained all day in Oslo, as it often does."] * 6
    assert [piece.text for piece in split_record(tokenise(" ".join(sentences)))] == sentences


def test_text_wrapped_to_a_width_is_not_cut_at_every_line():
    sentence = "She flew from New York to the far north of the country and came back."
    record = tokenise("A headline\n\n" + textwrap.fill(" ".join([sentence] * 40), 19))
    assert "New\nYork" in record.text
    assert [" ".join(piece.text.split()) for piece in split_record(record)] == ["A headline"] + [
        sentence
    ] * 40


def test_a_sentence_end_inside_a_span_is_no_cut():
    record = replace(
        tokenise("We saw Mamma Mia! Here We Go Again. " * 40),
        spans=[Span(10 * index + 2, 10 * index + 9, "film") for index in range(40)],
    )
    assert [[entity.text for entity in piece.entities] for piece in split_record(record)] == [
        ["Mamma Mia! Here We Go Again"]
    ] * 40


@pytest.mark.parametrize(("seed", "longest_entity"), [(0, 3), (1, 30), (2, 600)])
def test_pieces_keep_every_token_span_and_column(seed, longest_entity):
    record = unbroken(seed, longest_entity)
    record = replace(record, columns={"number": [str(index) for index in range(len(record))]})
    pieces = split_record(record)
    assert [number for piece in pieces for number in piece.columns["number"]] == record.columns["number"]
    assert [e.text for piece in pieces for e in piece.entities] == [e.text for e in record.entities]
    assert all(list(piece.spans) == runs_of_x(piece.tokens) for piece in pieces)
    assert max(map(len, pieces)) <= MAX_SENTENCE_TOKENS + longest_entity


def test_pieces_share_a_document():
    first, second = ({piece.document for piece in split_record(unbroken(seed, 3))} for seed in (0, 1))
    assert len(first) == len(second) == 1
    assert first != second
    assert {piece.document for piece in split_record(replace(unbroken(0, 3), document="d"))} == {"d"}


@pytest.mark.parametrize("longest_entity", [1, 5, 40, 100, 600])
@pytest.mark.parametrize("seed", range(5))
def test_merged_windows_equal_the_whole_record(seed, longest_entity):
    record = unbroken(seed, longest_entity)
    parts = windows(record.tokens, record.text, record.offsets, UNFITTED)
    assert max(part.end - part.start for part in parts) <= MAX_SENTENCE_TOKENS
    found = [runs_of_x(record.tokens[part.start : part.end]) for part in parts]
    spans, scores = merge_windows(parts, found, [[0.5] * len(spans) for spans in found])
    assert spans == list(record.spans)
    assert scores == [0.5] * len(spans)


def test_where_windows_disagree_the_one_with_context_holds():
    parts = [Window(0, 15, 0, 10), Window(5, 20, 10, 20)]
    first = [Span(8, 11, "A"), Span(13, 15, "A")]
    second = [Span(0, 1, "B"), Span(5, 7, "B"), Span(8, 12, "B")]
    assert merge_windows(parts, [first, second], [[0.1, 0.2], [0.3, 0.4, 0.5]]) == (
        [Span(8, 11, "A"), Span(13, 17, "B")],
        [0.1, 0.5],
    )


def test_two_labellings_of_a_record_can_be_cut_alike():
    gold = unbroken(0, 30)
    other = replace(gold, spans=[Span(start, start + 10, "Y") for start in range(0, 1980, 11)])
    pieces, other_pieces = (
        split_record(gold, also_whole=other.spans),
        split_record(other, also_whole=gold.spans),
    )
    assert len(pieces) > 1
    assert [piece.tokens for piece in pieces] == [piece.tokens for piece in other_pieces]
