from random import Random

from nerlift import Sentence
from nerlift.text.segmenting.tokeniser import tokenise
from nerlift.training.sentences.gazetteer_sentences import (
    entry_rows,
    found_in_contexts,
    placed_in_contexts,
    typed_lists,
)

TYPED = {"LOC": ["New York", "York", "Paris", "Nice"], "PER": ["Ana", "Paris"]}


def named(sentences):
    return [[(entity.text, entity.label) for entity in sentence.entities] for sentence in sentences]


def test_a_list_takes_the_first_type_that_the_corpus_knows():
    lists = {"location": ["Oslo"], "per": ["Ana"], "first": ["Bo", "Ana"], "date": ["May"]}
    types = {"location": ["GPE", "loc"], "first": "PER"}
    assert typed_lists(lists, ["LOC", "PER"], types) == {"LOC": ["Oslo"], "PER": ["Ana", "Bo"]}


def test_a_row_is_an_entry_alone_with_the_papers_tags():
    [row] = entry_rows({"LOC": ["New York"]})
    assert row == Sentence(
        ["New", "York"], [(0, 2, "LOC")], columns={"pos": ["NNP"] * 2, "chunk": ["I-NP"] * 2}
    )


def test_entries_take_the_places_of_entities_of_their_type():
    host = Sentence(
        ["Acme", "left", "Oslo", "."], [(0, 1, "ORG"), (2, 3, "LOC")], columns={"pos": list("abcd")}
    )
    [placed] = placed_in_contexts({"LOC": ["New York"]}, [host, Sentence(["No"])], 1, Random(0))
    assert named([placed]) == [[("Acme", "ORG"), ("New York", "LOC")]]
    assert placed.columns["pos"] == ["a", "b", "NNP", "NNP", "d"]


def test_raw_sentences_are_taken_only_when_every_name_is_accounted_for():
    raw = ["We met Ana in New York", "We met Bo in York", "We love Paris", "Nice to be nice", "Bo Ana left"]
    assert named(found_in_contexts(TYPED, map(tokenise, raw), 9)) == [[("Ana", "PER"), ("New York", "LOC")]]
