from random import Random
from string import ascii_lowercase

import pytest

import nerlift
from nerlift import NerliftError, Sentence
from nerlift.formats.raw_text import texts_to_tag
from nerlift.labelling.term_coverage import unlisted_rates
from nerlift.labelling.term_matching import mark_terms, with_abbreviations
from nerlift.text.segmenting.segmenter import Segmenter
from nerlift.training.sentences.teaching import raw_sentences


def found(terms, *texts):
    marked = mark_terms(terms, raw_sentences(texts_to_tag(texts), Segmenter()))
    return [(entity.text, entity.label) for sentence in marked for entity in sentence.entities]


def test_the_longest_term_wins_and_one_of_two_types_marks_nothing():
    terms = {"LOC": ["York", "New York", "Jordan"], "PER": ["Jordan", "Ann York"]}
    assert found(terms, "Ann York saw Jordan in New  York.") == [("Ann York", "PER"), ("New  York", "LOC")]


def test_case_counts_for_names_and_acronyms_and_not_for_common_nouns():
    terms = {"ORG": ["Apple", "Orange", "Google", "ASA"], "ILL": ["Headache", "Macular Edema", "Nausea"]}
    texts = (
        "An apple as a gift from Apple, Google and the ASA.",
        "Then Orange gave me headache and macular edema.",
    )
    assert [text for text, _ in found(terms, *texts)] == [
        *("Apple", "Google", "ASA", "Orange", "headache", "macular edema")
    ]


def test_a_term_is_found_beside_a_hyphen_but_not_inside_a_word():
    assert found({"DRUG": ["Selegiline", "Lead"]}, "Selegiline-induced, and Leader") == [
        ("Selegiline", "DRUG")
    ]


def test_a_short_form_in_brackets_joins_the_list():
    terms = {"ILL": ["atrial fibrillation", "asthma"]}
    marked = mark_terms(terms, raw_sentences(["atrial fibrillation (AF), asthma (RR)"], Segmenter()))
    assert with_abbreviations(terms, marked) == {"ILL": ["atrial fibrillation", "asthma", "AF"]}


def drug_reports(count, seed):
    """Return 200 names, and sentences of which about half have one."""
    random = Random(0)
    words = ["".join(random.choices(ascii_lowercase, k=6)) for _ in range(400)]
    names, random, sentences = [f"{word}amol" for word in words[:200]], Random(seed), []
    for _ in range(count):
        before, after = random.sample(words[200:], 2), random.sample(words[200:], 2)
        if random.random() < 0.5:
            sentences.append(Sentence([*before, "took", random.choice(names), *after], [(3, 4, "DRUG")]))
        else:
            sentences.append(Sentence([*before, "was", *after]))
    return names, sentences


@pytest.mark.parametrize("listed", [50, 140])
def test_what_the_list_misses_is_estimated_with_no_labels(listed):
    names, gold = drug_reports(600, 1)
    marked = mark_terms({"DRUG": names[:listed]}, gold)
    missed = sum(len(each.spans) for each in gold) - sum(len(each.spans) for each in marked)
    assert unlisted_rates(marked, 8)["DRUG"] * sum(map(len, gold)) == pytest.approx(missed, rel=0.4)


def test_a_list_and_raw_text_teach_names_that_the_list_lacks(fit):
    (names, raw), (_, test) = drug_reports(600, 1), drug_reports(200, 2)
    train = nerlift.label_with_terms({"DRUG": names[:60]}, [each.text for each in raw], vectors=8)
    module = nerlift.SourceModule.from_corpus(train, 8, base_settings={"units": 16})
    fit(module, train, 6)
    assert nerlift.evaluate(nerlift.Tagger(module.model), test)["f1"] > 0.75  # Matching scores 0.46.


def test_labels_beat_the_list_and_say_what_it_misses():
    (names, raw), (_, own) = drug_reports(300, 1), drug_reports(100, 2)
    train = nerlift.label_with_terms({"drug": [*names[:100], "was"]}, [each.text for each in raw], own)
    assert {(e.label, e.text[-4:]) for each in train for e in each.entities} == {("DRUG", "amol")}
    missed = sum(entity.text not in names[:100] for each in own for entity in each.entities)
    assert 0.5 <= train[-1].partial.rates["DRUG"] * sum(map(len, own)) / missed <= 1
    assert train[: len(own)] == own and train[0].partial is None
    with pytest.raises(NerliftError, match="What the terms call 'pills' is labelled 'DRUG'"):
        nerlift.label_with_terms({"pills": names}, [each.text for each in raw], own)


def test_with_no_raw_text_the_terms_take_the_places_of_labelled_names():
    _, own = drug_reports(40, 2)
    added = nerlift.label_with_terms({"DRUG": ["Zed Plus"]}, labelled=own)[len(own) :]
    assert len(added) == 40 and {e.text for each in added for e in each.entities} == {"Zed Plus"}


def test_a_list_that_hardly_occurs_is_refused():
    with pytest.raises(NerliftError, match="occur 1 times in the 2 raw sentences"):
        nerlift.label_with_terms({"DRUG": ["Aspirin"]}, ["Aspirin helps.", "So does sleep."])


def test_a_type_that_the_estimates_sample_lacks_is_taken_as_fully_listed(monkeypatch):
    monkeypatch.setattr("nerlift.labelling.term_coverage._MOST_SENTENCES", 50)
    names, raw = drug_reports(99, 1)
    texts = [raw[0].text, "We met in Oslo", *(each.text for each in raw[1:])]
    train = nerlift.label_with_terms({"DRUG": names, "CITY": ["Oslo"]}, texts, vectors=8)
    assert train[0].partial.rates["CITY"] == 0
