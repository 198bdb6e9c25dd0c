import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

from nerlift.errors import NerliftError
from nerlift.text.schemes import SCHEMES, spans_from_tags, tags_from_spans
from nerlift.text.sentence import Span

any_tags = st.lists(st.sampled_from(["O", *(f"{p}-{t}" for p in "BIES" for t in ("PER", "geo-loc"))]))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(any_tags)
def test_any_sequence_reads_as_seqeval_reads_it(tags):
    assert spans_from_tags(tags) == [(first, last + 1, label) for label, first, last in get_entities(tags)]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(any_tags, st.sampled_from(list(SCHEMES)))
def test_round_trip(tags, scheme):
    spans = spans_from_tags(tags)
    assert spans_from_tags(tags_from_spans(spans, len(tags), scheme)) == spans


@pytest.mark.parametrize(
    ("scheme", "prefixes"),
    [("iob1", "IIIBOI"), ("iob2", "BIIBOB"), ("iobes", "BIESOS"), ("bilou", "BILUOU"), ("bmes", "BMESOS")],
)
def test_each_scheme(scheme, prefixes):
    tags = tags_from_spans([Span(0, 3, "X"), Span(3, 4, "X"), Span(5, 6, "X")], 6, scheme)
    assert tags == [prefix if prefix == "O" else f"{prefix}-X" for prefix in prefixes]


@pytest.mark.parametrize("tag", ["B-", "PER", "", "X-PER"])
def test_malformed_tags_are_refused(tag):
    with pytest.raises(NerliftError, match="not a tag"):
        spans_from_tags([tag])
