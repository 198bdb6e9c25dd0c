import random

import pytest
from seqeval.metrics import classification_report

from nerlift.text.schemes import spans_from_tags
from nerlift.text.scoring.counts import NO_ENTITY, count_confusions, count_spans, scores_from_counts
from nerlift.text.sentence import Span

TAGS = ["O", "O", "B-PER", "I-PER", "B-geo-loc", "I-geo-loc"]


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_seqeval(seed):
    rng = random.Random(seed)
    gold = [rng.choices([*TAGS, "B-MISSED"], k=rng.randint(1, 12)) for _ in range(60)]
    predicted = [
        [tag if tag in TAGS and rng.random() < 0.7 else rng.choice([*TAGS, "B-EXTRA"]) for tag in tags]
        for tags in gold
    ]
    scores = scores_from_counts(count_spans(map(spans_from_tags, gold), map(spans_from_tags, predicted)))
    report = classification_report(gold, predicted, output_dict=True, zero_division=0)
    assert list(scores["types"]) == ["EXTRA", "MISSED", "PER", "geo-loc"]
    for name, row in {**scores["types"], "micro avg": scores}.items():
        ours = [row[key] for key in ("precision", "recall", "f1", "support")]
        assert ours == pytest.approx(
            [report[name][key] for key in ("precision", "recall", "f1-score", "support")]
        )


def test_no_entities_score_zero():
    expected = {"precision": 0.0, "recall": 0.0, "f1": 0.0, "support": 0, "types": {}}
    assert scores_from_counts({}) == scores_from_counts({"PER": (0, 0, 0)}) == expected


def test_unequal_numbers_of_sentences_are_not_cut_short():
    with pytest.raises(ValueError, match="shorter"):
        count_spans([[], []], [[]])


def test_confusions():
    gold = [[Span(0, 1, "PER"), Span(1, 2, "LOC"), Span(3, 5, "ORG")]]
    predicted = [[Span(0, 1, "PER"), Span(1, 2, "ORG"), Span(3, 4, "ORG")]]
    assert count_confusions(gold, predicted) == {
        ("LOC", "ORG"): 1,
        ("ORG", NO_ENTITY): 1,
        (NO_ENTITY, "ORG"): 1,
    }
