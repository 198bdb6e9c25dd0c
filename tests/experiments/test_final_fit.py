import json
from pathlib import Path

import nerlift
from nerlift.experiments.config.corpora import locate
from nerlift.text.splits.fingerprints import count_seen


def test_the_held_out_sentences_are_scored_first_and_trained_on_last(runs, news_model):
    given = [f"source.model={news_model}", "data.dev=null", "trainer.max_epochs=5"]
    shown = runs.here(*given, "out=with", command="adapt").stdout
    runs.here(*given, "method.final_fit=false", "out=without", command="adapt")
    fitted, plain = (json.loads(Path(run, "metrics.json").read_text()) for run in ("with", "without"))
    assert fitted["dev"]["types"] == plain["dev"]["types"] and "trained on all" in shown
    assert runs.result("with")[-1] != runs.result("without")[-1]
    train = nerlift.read_corpus(locate("corpus:sample_posts/train.conll", ""))
    assert count_seen(train, nerlift.load("without").trained_on) == plain["train_sentences"] < len(train)
    assert count_seen(train, nerlift.load("with").trained_on) == len(train)

    runs.stop_at(9)
    assert runs.here(*given, "out=stopped", command="adapt").returncode
    runs.here(*given, "out=stopped", "resume=true", command="adapt")
    assert runs.result("stopped") == runs.result("with")


def test_a_dev_file_is_never_trained_on(runs, news_model):
    runs.here(f"source.model={news_model}", "out=run", command="adapt")
    dev = nerlift.read_corpus(locate("corpus:sample_posts/dev.conll", ""))
    assert not count_seen(dev, nerlift.load("run").trained_on)
