import random

from nerlift.formats.checking import check_corpora, shared_sentences
from nerlift.formats.reading import ReadOptions, read_records
from nerlift.text.segmenting.diagnosis import is_within_reach, out_of_reach
from nerlift.text.segmenting.segmenter import Segmenter
from nerlift.text.sentence import Sentence
from nerlift.text.splits.fingerprints import count_seen, fingerprints


def test_sentences_are_shared_whatever_their_tokens_and_labels():
    train = [
        Sentence(["Zoë", "'s", "here"], [(0, 1, "PER")]),
        Sentence(["Bye"]),
        Sentence(["Bye"]),
        Sentence([]),
    ]
    test = [
        Sentence(["Zoe\u0308's", "here"]),
        Sentence(["Bye"]),
        Sentence(["Bye"]),
        Sentence(["New"]),
        Sentence([]),
    ]
    stored = fingerprints(train)
    assert len(stored) == 2
    assert shared_sentences(train, test) == count_seen(test, stored) == 3


def test_report(tmp_path):
    train, test = tmp_path / "train.conll", tmp_path / "test.jsonl"
    train.write_text("Oslo B-LOC\nwon O\n\nOslo B-ORG\nwon O\n\nAna B-PER\nLund I-PER\n! O\n\nHi O\n")
    test.write_text(
        '{"text": "Ana Lund!", "label": [[0, 8, "per"], [0, 3, "X"]]}\n'
        '{"text": "Hi", "label": [[0, 2, "NEW"]]}\n'
    )
    report = check_corpora([train, test], ReadOptions())
    first, second = report["files"]
    assert [first[key] for key in ("sentences", "tokens", "entities", "repeated_sentences")] == [4, 8, 3, 1]
    assert first["sentence_tokens"] == {"median": 2, "longest": 3}
    assert first["conflicts"] == [{"text": "Oslo won", "lines": [1, 4]}]
    assert first["names_with_several_types"] == {"Oslo": {"LOC": 1, "ORG": 1}}
    assert (second["types"], second["types_not_in_first_file"]) == ({"PER": 1, "NEW": 1}, ["NEW"])
    assert [(note["count"], note["lines"]) for note in second["notes"]] == [(1, [1])]
    [overlap] = report["overlap"]
    assert (overlap["shared_sentences"], overlap["labelled_differently"], overlap["lines"]) == (2, 2, [1, 2])


def test_records_that_check_passes_over_are_within_reach():
    rng, rows = random.Random(0), []
    for _ in range(600):
        parts = rng.choices(
            ["Al", "Bo Li", "7", "s", *[" "] * 6, *".,-'*[]\n:#@", ". ", ", "], k=rng.choice([6, 150])
        )
        at = rng.randrange(len(parts))
        start = len("".join(parts[:at]))
        rows.append({"text": "".join(parts), "label": [[start, start + len(parts[at]), "X"]]})
    records = read_records(rows)
    passed_over = [record for record in records if record.spans and is_within_reach(record)]
    assert len(passed_over) > 5
    for segmenter in (Segmenter(), Segmenter().fitted(records)):
        assert [lost for record in passed_over for lost in out_of_reach(segmenter, record)] == []
