"""nerlift beside the transformers library, with the same encoder: adapting, then tagging.

Each adaptation is a process of its own with an empty cache, timed from its start to its test score.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import nerlift
from nerlift.experiments.config.corpora import locate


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
    seconds, done = run(peer, model, files["train"], files["test"], seed)
    print(
        f"| Full fine-tuning, seed {seed} | {100 * float(done.stdout):.1f} F1 | {seconds:.0f} s |", flush=True
    )


def tag(model, student, sentences):
    from transformers import pipeline

    texts, tokens = [sentence.text for sentence in sentences], sum(map(len, sentences))
    peer = pipeline("token-classification", model, aggregation_strategy="first", device="cpu")
    taggers = {f"`pipeline`, batches of {n}": lambda texts, n=n: peer(texts, batch_size=n) for n in (1, 16)}
    taggers["nerlift, the same model"] = nerlift.load(model).tag
    if student:
        taggers["nerlift, the student"] = nerlift.load(student).tag
    for name, work in taggers.items():
        work(texts[:4])
        print(f"| {name} | {tokens / timed(work, texts)[0]:,.0f} tokens a second |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="dslim/bert-base-NER")
    parser.add_argument("--corpus", default="crossner/music")
    parser.add_argument("--student", help="A BiLSTM model's folder, to tag with too.")
    parser.add_argument("--works", nargs="+", choices=("adapt", "tag"), default=("adapt", "tag"))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    options = parser.parse_args()
    parts = ("train", "dev", "test")
    files = {part: locate(f"corpus:{options.corpus}/{part}.txt", "--corpus") for part in parts}
    for seed in options.seeds if "adapt" in options.works else ():
        adapt(options.model, files, seed)
    if "tag" in options.works:
        tag(options.model, options.student, nerlift.read_corpus(files["test"]))


if __name__ == "__main__":
    main()
