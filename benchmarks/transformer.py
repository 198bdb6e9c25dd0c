"""nerlift beside its peers, with the same encoder: adapting, then tagging.

Each adaptation is a process of its own with an empty cache, timed from its start to its test score.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import nerlift
from nerlift.experiments.config.corpora import locate
from nerlift.text.scoring.counts import count_spans, scores_from_counts
from nerlift.text.sentence import Sentence, Span, spans_of

PART, PEER_EPOCHS = 200, 15


def timed(work, *arguments, **options):
    start = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - start, result


def run(*command, **environment):
    options = {"check": True, "stdout": subprocess.PIPE, "env": {**os.environ, **environment}}
    return timed(subprocess.run, [sys.executable, *map(str, command)], **options)


def adapt(model, files, seed):
    with TemporaryDirectory() as folder:
        settings = [f"data.{part}={path}" for part, path in files.items()]
        settings += [f"source.model={model}", f"seed={seed}", f"out={folder}/run"]
        program = "-c", "from nerlift.cli.main import main; main()"
        seconds, _ = run(*program, "adapt", *settings, NERLIFT_CACHE=f"{folder}/cache")
        f1 = json.loads(Path(folder, "run/metrics.json").read_text())["test"]["f1"]
    print(f"| `nerlift adapt`, seed {seed} | {100 * f1:.1f} F1 | {seconds:.0f} s |", flush=True)
    peer = Path(__file__).parent / "contenders" / "fine_tuning.py"
    seconds, done = run(peer, model, files["train"], files["test"], seed, PEER_EPOCHS)
    print(
        f"| Full fine-tuning, seed {seed} | {100 * float(done.stdout):.1f} F1 | {seconds:.0f} s |", flush=True
    )


def exported(model, folder):
    from nerlift.serving.runtime import Tagger

    shutil.unpack_archive(nerlift.export(model, "small", folder, int8=True), folder, "zip")
    return Tagger(Path(folder, "small/model"))


def tag(model, student, sentences, count):
    """All get the corpus's words. They take turns on parts of it, so that a busy spell slows each alike."""
    from contenders.runtimes import runtimes
    from transformers import pipeline

    def by_pipeline(part):
        found = peer([" ".join(words) for words in part], batch_size=16)
        return [[(e["start"], e["end"], e["entity_group"]) for e in entities] for entities in found]

    def by_words(work, part):
        return [Sentence(*pair).character_spans for pair in zip(part, work(part), strict=True)]

    def by_nerlift(tagger, part):
        return [*map(spans_of, tagger.tag(part))]

    peer = pipeline("token-classification", model, aggregation_strategy="first", device="cpu")
    with TemporaryDirectory() as folder:
        taggers = {name: partial(by_words, work) for name, work in runtimes(model, folder).items()}
        taggers["`pipeline`"] = by_pipeline
        ours = {"nerlift": nerlift.load(model), "nerlift, exported with `--int8`": exported(model, folder)}
        ours |= {"nerlift, the student": nerlift.load(student)} if student else {}
    taggers |= {name: partial(by_nerlift, tagger) for name, tagger in ours.items()}
    sentences = sentences[:: max(1, len(sentences) // count)]
    seconds, found = dict.fromkeys(taggers, 0.0), {name: [] for name in taggers}
    for start in range(0, len(sentences), PART):
        part = [list(sentence.tokens) for sentence in sentences[start : start + PART]]
        for name, work in taggers.items():
            work(part[:2])
            spent, spans = timed(work, part)
            seconds[name] += spent
            found[name] += spans
    gold = [Sentence(sentence.tokens, sentence.spans).character_spans for sentence in sentences]
    for name in taggers:
        f1 = scores_from_counts(count_spans(gold, [[*map(Span._make, each)] for each in found[name]]))["f1"]
        rate = sum(map(len, sentences)) / seconds[name]
        print(f"| {name} | {rate:,.0f} tokens a second | {100 * f1:.1f} F1 |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="dslim/bert-base-NER")
    parser.add_argument("--corpus", default="crossner/music")
    parser.add_argument(
        "--tagged", default="corpus:conll2003/test.txt", help="A corpus with the model's types."
    )
    parser.add_argument("--sentences", type=int, default=400, help="About how many of it to tag.")
    parser.add_argument("--student", help="A BiLSTM model's folder, to tag with too.")
    parser.add_argument("--works", nargs="+", choices=("adapt", "tag"), default=("adapt", "tag"))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    options = parser.parse_args()
    parts = ("train", "dev", "test")
    files = {part: locate(f"corpus:{options.corpus}/{part}.txt", "--corpus") for part in parts}
    for seed in options.seeds if "adapt" in options.works else ():
        adapt(options.model, files, seed)
    if "tag" in options.works:
        tag(
            options.model,
            options.student,
            nerlift.read_corpus(locate(options.tagged, "--tagged")),
            options.sentences,
        )


if __name__ == "__main__":
    main()
