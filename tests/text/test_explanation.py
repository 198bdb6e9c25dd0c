from random import Random

import pytest
from seqeval.metrics import f1_score

from nerlift.formats.writing.plots import min_score_plot
from nerlift.text.schemes import spans_from_tags, tags_from_spans
from nerlift.text.scoring.counts import score_records
from nerlift.text.scoring.errors import mismatches
from nerlift.text.scoring.explanation import Explanation
from nerlift.text.scoring.seqeval_report import SeqevalReport
from nerlift.text.segmenting.tokeniser import tokenise
from nerlift.text.sentence import Sentence, Span, spans_of

TYPES = ["A", "_$b^$^"]


@pytest.fixture(scope="module")
def pairs():
    random = Random(0)
    tags = ["O", "O", *(f"{prefix}-{label}" for prefix in "BI" for label in TYPES)]

    def labelled():
        spans = spans_from_tags(random.choices(tags, k=8))
        return Sentence([*"abcdefgh"], spans, scores=[random.randrange(101) / 100 for _ in spans])

    return [(labelled(), labelled()) for _ in range(200)]


@pytest.fixture(scope="module")
def scores(pairs):
    explanation = Explanation()
    for gold, predicted in pairs:
        explanation.add(gold, predicted.entities)
    return explanation.scores()


def test_each_kind_of_error():
    gold = [(0, 4, "A"), (5, 9, "A"), (10, 14, "A"), (15, 19, "A"), (20, 24, "A"), (30, 39, "A")]
    found = [
        (0, 4, "A"),
        (5, 7, "A"),
        (10, 14, "B"),
        (16, 19, "B"),
        (24, 26, "A"),
        (30, 36, "B"),
        (37, 39, "A"),
    ]
    errors = mismatches(map(Span._make, gold), map(Span._make, found))
    assert [(error.kind, error.span.start) for error in errors] == [
        ("boundary", 5),
        ("type", 10),
        ("boundary and type", 15),
        ("missed", 20),
        ("spurious", 24),
        ("spurious", 30),
        ("boundary", 30),
    ]


def test_every_wrong_span_is_in_one_error(pairs):
    for gold, predicted in pairs:
        errors = mismatches(gold.spans, predicted.spans)
        assert sorted(e.gold for e in errors if e.gold) == sorted({*gold.spans} - {*predicted.spans})
        assert sorted(e.predicted for e in errors if e.predicted) == sorted(
            {*predicted.spans} - {*gold.spans}
        )


def test_macro_is_seqevals(pairs, scores):
    sides = ([tags_from_spans(each.spans, 8) for each in side] for side in zip(*pairs, strict=True))
    assert scores["macro"]["f1"] == pytest.approx(f1_score(*sides, average="macro"))


def test_overlap_forgives_only_bounds():
    gold = Sentence([*"abcdef"], [(0, 2, "A"), (2, 4, "A"), (4, 6, "A")])
    (explanation := Explanation()).add(gold, Sentence([*"abcdef"], [(1, 3, "A"), (5, 6, "B")]).entities)
    assert explanation.scores()["overlap"] == {"precision": 1 / 2, "recall": 1 / 3, "f1": 2 / 5, "support": 3}


@pytest.mark.parametrize("step", [0, 29, 57, 99])
def test_the_curve_is_what_min_score_gives(pairs, scores, step):
    kept = [spans_of(e for e in found.entities if e.score >= step / 100) for _, found in pairs]
    expected, curves = score_records([gold for gold, _ in pairs], kept), scores["min_score"]
    for key in ("precision", "recall", "f1"):
        assert curves[key][step] == expected[key]
        assert curves["types"]["A"][key][step] == expected["types"]["A"][key]


def test_a_types_name_is_drawn_as_it_is(scores):
    assert TYPES[1].encode() in min_score_plot(scores, TYPES, "svg")


def test_a_file_with_no_entity_has_a_plot_and_a_report():
    assert min_score_plot(Explanation().scores(), TYPES).startswith(b"\x89PNG")
    assert "no entity" in SeqevalReport().text()


def test_seqeval_sees_a_prediction_that_ends_inside_a_gold_token():
    record = tokenise("Osloer Ann")
    record = Sentence(record.tokens, [(0, 1, "A"), (1, 2, "A")], record.text, record.offsets)
    (report := SeqevalReport()).add(record, [Span(0, 4, "A"), Span(7, 10, "A")])
    assert report.text().split("micro avg")[1].split()[:4] == ["0.5000"] * 3 + ["2"]
