import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import nerlift
from nerlift.cli.main import app
from nerlift.formats.reading import read_records


def with_mistakes(sentences):
    """One of each kind. Return the sentences, and the texts of those that are now wrong."""
    wrong = [
        n for n, each in enumerate(sentences) if each.spans and each.spans[0].end - each.spans[0].start > 1
    ][:3]
    changed = [*sentences]
    for kind, number in enumerate(wrong):
        first, *rest = sentences[number].spans
        other = "LOC" if first.label == "PER" else "PER"
        mistake = [[], [first._replace(label=other)], [first._replace(end=first.end - 1)]][kind]
        changed[number] = replace(sentences[number], spans=[*mistake, *rest])
    return changed, {sentences[number].text for number in wrong}


def test_mistakes_come_first_and_get_their_true_labels(tagger, news):
    gold, wrong = with_mistakes(news[:100])
    suspects = nerlift.audit(tagger, gold)
    assert sorted(each.record.line for each in suspects) == [each.line for each in gold]
    assert {each.record.text for each in suspects[:5]} >= wrong
    right = {each.text: each.spans for each in news}
    assert all(
        each.suggested.spans == right[each.record.text] for each in suspects if each.record.text in wrong
    )


def test_a_label_that_its_document_repeats_is_less_suspect(either_base):
    def score(other_label):
        others = [nerlift.Sentence(["Zanzibar", str(n)], [(0, 1, other_label)]) for n in range(5)]
        suspects = nerlift.audit(either_base, [nerlift.Sentence(["Zanzibar"], [(0, 1, "PER")]), *others])
        return next(each.score for each in suspects if len(each.record) == 1)

    assert 0 <= score("PER") < score("LOC") <= 1


def test_a_type_that_the_model_lacks_is_not_judged(tagger):
    [suspect] = nerlift.audit(tagger, [nerlift.Sentence(["Up"], [(0, 1, "film")])])
    assert suspect.score == 0


def test_no_record_is_judged_by_a_model_that_was_trained_on_its_document(tagger, news):
    gold, trained = [replace(each, document=str(n // 10)) for n, each in enumerate(news[:150])], []

    def fit(train):
        trained.append({each.document for each in train})
        return tagger.model

    assert len(nerlift.audit(tagger, gold, fit=fit)) == len(gold)
    documents = {each.document for each in gold}
    assert sorted(name for part in trained for name in documents - part) == sorted(documents)
    assert [len(part) for part in trained] == [12] * 5


def test_the_command_keeps_fields_and_its_output_is_a_corpus(news_model, news, tmp_path):
    gold, wrong = with_mistakes(news[:60])
    rows = [
        {"text": each.text, "label": each.character_spans, "id": n, "score": "mine"}
        for n, each in enumerate(gold)
    ]
    (file := tmp_path / "gold.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    arguments = ["audit", str(news_model), str(file), "--html", str(page := tmp_path / "audit.html")]
    output = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    found = [*map(json.loads, output.splitlines())]
    assert all(each["line"] == each["id"] + 1 and each["input_score"] == "mine" for each in found)
    assert [each["score"] for each in found] == sorted((each["score"] for each in found), reverse=True)
    assert found[0]["text"] in wrong
    assert f"line {found[0]['line']}<br>" in page.read_text().split("<section")[1]
    (file := tmp_path / "audited.jsonl").write_text(output)
    assert {each.fields["id"]: each.character_spans for each in read_records(file)} == {
        n: each.character_spans for n, each in enumerate(gold)
    }


def test_cross_validation_needs_a_run_or_a_source(news_model, news, tmp_path):
    with pytest.raises(nerlift.NerliftError, match="--source"):
        arguments = ["audit", str(news_model), "corpus:sample_news/dev.conll", "--folds", "3"]
        CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_a_type_that_the_model_always_gets_wrong_does_not_bury_a_slip(tagger, news):
    def muddled(each):
        return replace(each, spans=[s._replace(label="MISC") if s.label == "ORG" else s for s in each.spans])

    gold = [muddled(each) for each in news if all(s.label != "MISC" for s in each.spans)]
    slip = next(n for n, each in enumerate(gold) if {s.label for s in each.spans} == {"PER"})
    gold[slip] = replace(gold[slip], spans=[s._replace(label="LOC") for s in gold[slip].spans])
    assert gold[slip] in [each.record for each in nerlift.audit(tagger, gold)[:5]]
