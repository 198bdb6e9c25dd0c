import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval.metrics import classification_report

from nerlift import SpanF1
from nerlift.text.schemes import spans_from_tags

tags = st.sampled_from(["O", "B-A", "I-A", "B-B", "I-B", "B-C"])
corpora = st.lists(st.lists(st.tuples(tags, tags), min_size=1, max_size=8), min_size=1, max_size=6)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(corpora)
def test_counts_summed_over_batches_agree_with_seqeval(corpus):
    predicted, gold = (
        [[pair[side] for pair in sentence] for sentence in corpus] + [["B-A"]] for side in (0, 1)
    )
    metric = SpanF1(["A", "B"])
    for pair in zip(predicted, gold, strict=True):
        metric.update(*([spans_from_tags(sentence)] for sentence in pair))
    scores = metric.compute()
    report = classification_report(gold, predicted, output_dict=True, zero_division=0)
    for theirs, ours in {"micro avg": "", "A": "A/", "B": "B/", "C": "(other)/"}.items():
        for name, expected in report.get(theirs, {}).items():
            assert scores[ours + name.removesuffix("-score")] == pytest.approx(expected)
