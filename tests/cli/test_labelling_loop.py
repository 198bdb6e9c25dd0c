"""Tag, correct, export and train. Label Studio's own SDK checks the tasks and writes the exports."""

import json

import pytest
from label_studio_sdk.converter import Converter
from label_studio_sdk.label_interface import LabelInterface
from typer.testing import CliRunner

import nerlift
from nerlift.cli.main import app
from nerlift.formats.reading import read_records


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def configuration(labels):
    choices = "".join(f'<Label value="{label}"/>' for label in labels)
    return (
        f'<View><Labels name="label" toName="text">{choices}</Labels><Text name="text" value="$text"/></View>'
    )


def corrections(sentence):
    """The person keeps only the last entity, under a type of their own."""
    return [(entity.start, entity.end, entity.text, "Job Title") for entity in sentence.entities[-1:]]


def annotated(task, number, spans):
    results = [
        {"from_name": "label", "to_name": "text", "type": "labels", "value": value}
        for value in ({"start": a, "end": b, "text": text, "labels": [label]} for a, b, text, label in spans)
    ]
    when = "2031-01-01T10:00:00Z"
    annotation = {"id": number, "result": results, "completed_by": 1, "created_at": when, "updated_at": when}
    return {**task, "id": number, "annotations": [annotation]}


@pytest.fixture(scope="module")
def sentences(news):
    return [*news[:30], nerlift.Sentence(news[30].tokens)]


@pytest.fixture(scope="module", params=["label-studio", "jsonl"])
def project(request, sentences, news_model, tmp_path_factory):
    """The tasks after correction. The last one was never opened."""
    folder = tmp_path_factory.mktemp("project")
    (folder / "raw.txt").write_text("".join(f"{each.text}\n" for each in [*sentences, sentences[0]]), "utf-8")
    output = run("tag", news_model, folder / "raw.txt", "--format", "lines", "--to", request.param)
    if request.param == "jsonl":
        tasks = [{"data": json.loads(line)} for line in output.splitlines()]
        assert tasks[-2]["data"]["entities"]
    else:
        tasks, interface = json.loads(output), LabelInterface(configuration(nerlift.load(news_model).labels))
        assert all(interface.validate_prediction(task["predictions"][0]) for task in tasks)
    done = [annotated(tasks[at], at + 1, corrections(each)) for at, each in enumerate(sentences)]
    (folder / "tasks.json").write_text(json.dumps([*done, {**tasks[-1], "id": 99, "annotations": []}]))
    return folder


def export(project, kind):
    converter = Converter(configuration(["Job Title"]), str(project), download_resources=False)
    converter.convert(str(project / "tasks.json"), str(project / kind), kind, is_dir=False)
    [path] = (project / kind).iterdir()
    return path


@pytest.mark.parametrize("kind", ["JSON", "JSON_MIN", "CSV", "TSV", "CONLL2003"])
def test_every_export_holds_the_corrections_alone(project, kind, sentences):
    found = [
        [(entity.text, entity.label) for entity in each.entities]
        for each in read_records(export(project, kind))
    ]
    expected = [[span[2:] for span in corrections(each)] for each in sentences]
    # CoNLL cannot say that a task was never opened.
    assert found == expected + [[]] * (kind == "CONLL2003")


@pytest.mark.parametrize("project", ["jsonl"], indirect=True)
def test_the_next_model_learns_the_corrections(project, sentences, small_vectors, fit):
    train = nerlift.read_corpus(export(project, "JSON_MIN"))
    settings = {"units": 24, "char_dim": 8, "char_units": 8, "dropout": 0.0}
    module = nerlift.SourceModule.from_corpus(train, small_vectors, base_settings=settings, lr=0.03)
    fit(module, train, epochs=40)
    module.save_model(project / "run" / "model")
    scores = json.loads(run("eval", project / "run", export(project, "CSV"), "--json"))
    assert [*scores["types"]] == ["Job Title"] and scores["f1"] > 0.7
