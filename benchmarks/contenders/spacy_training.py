"""`spacy train`, on the config that `spacy init config --optimize accuracy` writes for an English NER.

It takes TRAIN TEST SEED, then overrides such as `training.patience=400`, and prints the test F1. It needs
`en_core_web_lg`, whose vectors that config reads. spaCy asks for a dev file, so a sixth is held out.
"""

import json
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import spacy
from spacy.cli.init_config import init_config
from spacy.cli.train import train as spacy_train
from spacy.tokens import Doc, DocBin
from spacy.tokens import Span as SpacySpan

from nerlift import Span, read_corpus
from nerlift.text.scoring.counts import count_spans, scores_from_counts

train, test, seed = read_corpus(sys.argv[1]), read_corpus(sys.argv[2]), int(sys.argv[3])
overrides = {key: json.loads(value) for key, value in (each.split("=") for each in sys.argv[4:])}
vocabulary = spacy.blank("en").vocab


def labelled(sentence):
    document = Doc(vocabulary, [*sentence.tokens])
    document.ents = [SpacySpan(document, *span) for span in sentence.spans]
    return document


with TemporaryDirectory() as name:
    folder, held = Path(name), len(train) // 6
    Random(seed).shuffle(train)
    for part, sentences in (("train", train[held:]), ("dev", train[:held])):
        DocBin(docs=map(labelled, sentences)).to_disk(folder / f"{part}.spacy")
        overrides[f"paths.{part}"] = str(folder / f"{part}.spacy")
    init_config(lang="en", pipeline=["ner"], optimize="accuracy").to_disk(folder / "config.cfg")
    # The model gets the corpus's own tokens, in training as in the test.
    overrides |= {"system.seed": seed, "corpora.train.gold_preproc": True, "corpora.dev.gold_preproc": True}
    spacy_train(folder / "config.cfg", folder, overrides=overrides)
    pipeline = spacy.load(folder / "model-best")

documents = pipeline.pipe(Doc(pipeline.vocab, [*sentence.tokens]) for sentence in test)
found = [[Span(each.start, each.end, each.label_) for each in document.ents] for document in documents]
print(scores_from_counts(count_spans([sentence.spans for sentence in test], found))["f1"])
