from random import Random

from nerlift import Sentence
from nerlift.training.sentences.augmentation import collect_mentions, recase, replace_mentions


def test_replacement_keeps_the_context_and_the_types_and_draws_from_the_corpus(posts):
    def context(sentence):
        inside = {token for span in sentence.spans for token in range(span.start, span.end)}
        return [token for place, token in enumerate(sentence.tokens) if place not in inside]

    mentions, random = collect_mentions(posts), Random(0)
    known = {(entity.text, entity.label) for sentence in posts for entity in sentence.entities}
    variants = [replace_mentions(sentence, mentions, random) for sentence in posts]
    for sentence, variant in zip(posts, variants, strict=True):
        assert context(variant) == context(sentence)
        assert [span.label for span in variant.spans] == [span.label for span in sentence.spans]
        assert {(entity.text, entity.label) for entity in variant.entities} <= known
    assert sum(map(Sentence.__ne__, posts, variants, strict=True)) > 180


def test_recasing_keeps_the_spans():
    sentence, random = Sentence(["in", "New", "York"], [(1, 3, "LOC")]), Random(0)
    variants = {recase(sentence, random) for _ in range(30)}
    assert {variant.text for variant in variants} == {"in new york", "IN NEW YORK", "In New York"}
    assert all(variant.spans == sentence.spans for variant in variants)
