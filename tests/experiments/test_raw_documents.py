"""The score that a run reports is that of `tag` on the bare texts."""

import json
import random
from pathlib import Path

import pytest
from pytorch_lightning import Trainer
from torch.utils.data import DataLoader

import nerlift
from nerlift.nn.calibration import fit_calibration

FILLER = "Nothing of note took place on that day. " * 5
KINDS = {
    "particles": ["나는 «{hangul}»에게 말했다.", "그가 «{hangul}»부터 불렀다."],
    "inside words": ["Two «{number}»kg sacks of «{name}»-grown rice."],
    "lines": ["Guests\n«{name}»\n«{name} {name}»", "Guests\n«{name} {name}»\n«{name}»"],
    "across cuts": [FILLER + "Write to «{name} Sp. Ltd\n{name}»\nToday. " + FILLER],
    "markup": ["Ask «{name} {name}» first."],
}
ONLY_IN_TEST = {
    "markup": [
        "Ask _«{name} {name}»_ first.",
        "Ask «{name} Ｄｏｇａ»[2] first.",
        "Ask «{name} Bo-\nga»³ first.",
    ]
}


def write(path, templates, count, seed):
    rng, records = random.Random(seed), []

    class Fields(dict):
        def __missing__(self, key):
            letters = {"hangul": "김이박민수영", "number": "123456", "name": "bdgoa"}[key]
            return "".join(rng.choices(letters, k=rng.randint(2, 5))).title()

    for _ in range(count):
        text, spans = "", []
        for number, part in enumerate(
            rng.choice(templates).format_map(Fields()).replace("»", "«").split("«")
        ):
            spans += [[len(text), len(text + part), "X"]] * (number % 2)
            text += part
        records.append({"text": text, "label": spans})
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))
    return records


def f1_of_tagging(tagged, records):
    found = {(n, *entity) for n, entities in enumerate(tagged) for entity in entities}
    gold = {(n, *span) for n, record in enumerate(records) for span in record["label"]}
    return 2 * len(found & gold) / (len(found) + len(gold))


def f1_of_the_command(runs, records):
    Path("bare.jsonl").write_text("".join(json.dumps({"text": record["text"]}) + "\n" for record in records))
    lines = runs.command("tag", "run", "bare.jsonl").stdout.splitlines()
    return f1_of_tagging(
        [[(e["start"], e["end"], e["label"]) for e in json.loads(x)["entities"]] for x in lines], records
    )


def train(runs, *settings):
    files = (
        "data.train=train.jsonl",
        "data.dev=null",
        "data.test=test.jsonl",
        "data.folds=1",
        "data.batch_size=8",
    )
    done = runs.here(*files, *settings, "out=run")
    assert not done.returncode, done.stderr
    return json.loads(Path("run/metrics.json").read_text())


@pytest.mark.parametrize("kind", KINDS)
def test_what_needs_a_fitted_segmenter_is_found(runs, kind):
    write("train.jsonl", KINDS[kind], 50, 0)
    test = write("test.jsonl", ONLY_IN_TEST.get(kind, KINDS[kind]), 20, 1)
    assert train(runs, "trainer.max_epochs=8")["test"]["f1"] == pytest.approx(f1_of_the_command(runs, test))
    assert f1_of_the_command(runs, test) >= 0.9


@pytest.mark.parametrize("seed", range(3))
def test_every_way_of_scoring_agrees_on_any_labels(runs, seed):
    templates = [template for group in (KINDS, ONLY_IN_TEST) for each in group.values() for template in each]
    write("train.jsonl", templates, 40, seed)
    test, rng = write("test.jsonl", templates, 40, 10 + seed), random.Random(seed)
    for record in test:  # These overlap the others, cut words and cross sentences.
        start, end = sorted(
            rng.sample([at for at, letter in enumerate(record["text"]) if letter.isalnum()], 2)
        )
        record["label"].append([start, end + 1, "X"])
    Path("test.jsonl").write_text("".join(json.dumps(record) + "\n" for record in test))
    reported = train(runs, "trainer.max_epochs=4")["test"]
    assert 0.1 < reported["f1"] == pytest.approx(f1_of_the_command(runs, test))
    assert json.loads(runs.command("eval", "run", "test.jsonl", "--json").stdout) == reported
    assert json.loads(runs.command("score", "test.jsonl", "run/test.conll", "--json").stdout) == reported

    module, sentences = (
        nerlift.SourceModule.load_from_checkpoint("run/checkpoints/best.ckpt"),
        nerlift.read_corpus("test.jsonl"),
    )
    for data in (
        DataLoader(sentences, 1000, collate_fn=module.collate),
        nerlift.NerDataModule(sentences, [], "test.jsonl"),
    ):
        [logged] = Trainer(logger=False, enable_progress_bar=False).test(module, data, verbose=False)
        assert logged["test/f1"] == pytest.approx(reported["f1"])


def test_partial_labels_give_no_estimate_and_only_the_usual_calibration(runs, news_model):
    given = f"source.model={news_model}", "data=sample_posts", "data.partial=0.5"
    done = runs.here(*given, "data.dev=null", "out=held", command="adapt")
    assert "only partly labelled" in done.stdout
    assert json.loads(Path("held/metrics.json").read_text())["estimate"] is None
    assert nerlift.load("held").model.network.head.calibration.tolist() == pytest.approx(fit_calibration([]))
    runs.here(*given, "out=whole", command="adapt")
    assert json.loads(Path("whole/metrics.json").read_text())["estimate"]["f1"] > 0
