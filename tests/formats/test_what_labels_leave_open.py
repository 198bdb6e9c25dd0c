import json
import pickle
from random import Random

import pytest

import nerlift
from nerlift import Sentence, Span
from nerlift.formats.checking import check_corpora
from nerlift.formats.reading import ReadOptions, read_records
from nerlift.text.partial import with_own_types
from nerlift.text.scoring.counts import score_records
from nerlift.text.segmenting.pieces import rejoined, training_sentences
from nerlift.text.segmenting.segmenter import Segmenter


def written(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def question(text, name, label, answer, time=0):
    span = {"start": text.index(name), "end": text.index(name) + len(name), "label": label}
    return {"text": text, "spans": [span], "answer": answer, "_view_id": "ner", "_timestamp": time}


def test_prodigys_answers_are_kept_and_the_rest_is_unknown(tmp_path):
    text = "Ada  Vale left Lisbon for Cork."
    first, second = read_records(
        written(
            tmp_path / "teach.jsonl",
            [
                question(text, "Ada  Vale", "PER", "accept"),
                question(text, "Lisbon", "PER", "accept", 1),
                question(text, "Lisbon", "PER", "reject", 2),
                question(text, "Cork", "PER", "ignore"),
                question("May it rain.", "May", "PER", "reject"),
            ],
        )
    )
    assert first.character_spans == [(0, 9, "PER")] and first.rejected == [(15, 21, "PER")]
    assert not second.spans and second.rejected == [(0, 3, "PER")]
    found = [Span(0, 9, "PER"), Span(15, 21, "PER"), Span(26, 30, "LOC")]
    assert score_records([first], [found])["precision"] == 0.5
    example = Segmenter().example(first)
    assert [example.text[start:end] for start, end, _ in example.rejected] == ["Lisbon"]
    assert pickle.loads(pickle.dumps(example)).partial == example.partial


def test_a_rejected_span_follows_its_words_into_a_piece_and_back(tmp_path):
    text = "It rained all day. " * 100 + "May it stop."
    [record] = read_records(written(tmp_path / "long.jsonl", [question(text, "May", "PER", "reject")]))
    pieces = training_sentences([record])
    assert len(pieces) > 1 and all(piece.partial.skips for piece in pieces)
    assert [piece.text[start:end] for piece in pieces for start, end, _ in piece.rejected] == ["May"]
    assert rejoined(pieces)[0].rejected == record.rejected


def test_a_type_that_a_file_never_marks_is_unknown_there():
    def file(*labels, size=40):
        return [Sentence(["a", "b"], [(0, 1, labels[number % len(labels)])]) for number in range(size)]

    files = [
        ("a", file("PER")),
        ("b", file("PER", "LOC")),
        ("c", file("LOC", size=3)),
        ("d", [Sentence(["x"])] * 50),
    ]
    joined = with_own_types(files)
    assert [each.partial and each.partial.types for each in joined] == [{"PER"}] * 40 + [None] * 93
    assert (
        not joined[0].judges(2, 3, "LOC") and joined[0].judges(2, 3, "PER") and joined[0].judges(0, 3, "LOC")
    )


@pytest.mark.parametrize(("ending", "kept"), [("unlabelled", 90), ("no names", 150), ("short", 93)])
def test_records_that_nobody_reached_are_not_trained_on(tmp_path, caplog, ending, kept):
    names = Random(0).choices([f"Name{number}" for number in range(25)], k=93 if ending == "short" else 150)
    records = [
        {"text": f"{name} came {n}.", "label": [[0, len(name), "PER"]]} for n, name in enumerate(names)
    ]
    for number, record in enumerate(records[90:]):
        record.update(label=[], text=f"Nobody came {number}." if ending == "no names" else record["text"])
    path = written(tmp_path / "export.jsonl", records)
    assert len(nerlift.read_corpus(path)) == kept
    [file] = check_corpora([path], ReadOptions())["files"]
    assert file["sentences"] == kept
    assert ("never to have been labelled, left out: 60 (lines 91, 92" in caplog.text) == (kept == 90)
