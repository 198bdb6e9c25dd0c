"""The test F1, time and memory of `nerlift adapt`, on the targets by which the shipped sources are judged.

The targets that are not named corpora are 300 training sentences with no dev file, and 1,200 to test on.
Anything after the options goes to `nerlift adapt`, such as `source.model=nerlift:fast`.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from random import Random
from statistics import fmean, stdev
from tempfile import TemporaryDirectory

import nerlift
from nerlift.experiments.config.corpora import locate
from nerlift.formats.writing import write_jsonl

NAMED = [f"crossner/{domain}" for domain in ("ai", "literature", "music", "politics", "science")] + ["wnut17"]
SAMPLED = {
    "tweets": ("wnut16/train.txt", "wnut16/test.txt"),
    "biomedical": ("bc5cdr/train.txt.gz", "bc5cdr/test.txt.gz"),
    "legal": ("multileg/en/train", "multileg/en/test"),
    "polish": ("multileg/pl/train", "multileg/pl/test"),
    "finnish": ("multileg/fi/train", "multileg/fi/test"),
    "chinese": ("cluener/train.json.gz", "cluener/test.json.gz"),
}


def data_settings(target, folder):
    if target in NAMED:
        return [f"data={target}"]
    for part, name, size in zip(("train", "test"), SAMPLED[target], (300, 1200), strict=True):
        sentences = nerlift.read_corpus(locate(f"corpus:{name}", name))
        chosen = sorted(Random(0).sample(range(len(sentences)), min(size, len(sentences))))
        with (folder / f"{part}.jsonl").open("w", encoding="utf-8") as file:
            write_jsonl([sentences[number] for number in chosen], file)
    return [f"data.{part}={folder / part}.jsonl" for part in ("train", "test")]


def adapt(target, seed, settings):
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "nerlift", "adapt", *data_settings(target, Path(folder)), *settings]
        with Path(folder, "log").open("w") as log:
            started = time.perf_counter()
            process = subprocess.Popen(
                [*command, f"seed={seed}", f"out={folder}/run"], stdout=log, stderr=log
            )
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(Path(folder, "log").read_text())
        metrics = json.loads(Path(folder, "run/metrics.json").read_text())
    seconds, scores = time.perf_counter() - started, [100 * metrics[part]["f1"] for part in ("dev", "test")]
    cost = f"{seconds:.0f} s, {usage.ru_maxrss / 2**20:.1f} GB"
    print(f"{target}, seed {seed}: dev {scores[0]:.1f}, test {scores[1]:.1f}, {cost}", flush=True)
    return scores[1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", default=",".join([*NAMED, *[*SAMPLED][:3]]))
    parser.add_argument("--seeds", default="0,1,2")
    options, settings = parser.parse_known_args()
    for target in options.targets.split(","):
        scores = [adapt(target, seed, settings) for seed in options.seeds.split(",")]
        if len(scores) > 1:
            print(f"{target}: {fmean(scores):.1f} ± {stdev(scores):.1f}", flush=True)
