"""The test F1, time and memory of `nerlift adapt`, on the targets by which the shipped sources are judged.

The targets that are not named corpora are 300 training sentences with no dev file, and 1,200 to test on.
Anything after the options goes to `nerlift adapt`, such as `source.model=nerlift:fast`.
With `--peer`, it goes to that program: the model and the epochs for transformers, or overrides for spaCy.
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

CONTENDERS = Path(__file__).parent / "contenders"
NAMED = [f"crossner/{domain}" for domain in ("ai", "literature", "music", "politics", "science")] + ["wnut17"]
SAMPLED = {
    "tweets": ("wnut16/train.txt", "wnut16/test.txt"),
    "biomedical": ("bc5cdr/train.txt.gz", "bc5cdr/test.txt.gz"),
    "legal": ("multileg/en/train", "multileg/en/test"),
    "polish": ("multileg/pl/train", "multileg/pl/test"),
    "finnish": ("multileg/fi/train", "multileg/fi/test"),
    "chinese": ("cluener/train.json.gz", "cluener/test.json.gz"),
}


def files_of(target, folder):
    if target in NAMED:
        return {part: locate(f"corpus:{target}/{part}.txt", target) for part in ("train", "dev", "test")}
    for part, name, size in zip(("train", "test"), SAMPLED[target], (300, 1200), strict=True):
        sentences = nerlift.read_corpus(locate(f"corpus:{name}", name))
        chosen = sorted(Random(0).sample(range(len(sentences)), min(size, len(sentences))))
        with (folder / f"{part}.jsonl").open("w", encoding="utf-8") as file:
            write_jsonl([sentences[number] for number in chosen], file)
    return {part: folder / f"{part}.jsonl" for part in ("train", "test")}


def command(peer, files, seed, settings, folder):
    if peer == "transformers":
        model, epochs = settings
        return [CONTENDERS / "fine_tuning.py", model, files["train"], files["test"], seed, epochs]
    if peer == "spacy":
        return [CONTENDERS / "spacy_training.py", files["train"], files["test"], seed, *settings]
    data = [f"data.{part}={path}" for part, path in files.items()]
    return ["-m", "nerlift", "adapt", *data, *settings, f"seed={seed}", f"out={folder}/run"]


def measure(peer, target, seed, settings):
    with TemporaryDirectory() as folder:
        arguments = command(peer, files_of(target, Path(folder)), seed, settings, folder)
        with (path := Path(folder, "log")).open("w") as log:
            started = time.perf_counter()
            process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(path.read_text())
        if peer:
            scores = {"test": float(path.read_text().split()[-1])}
        else:
            metrics = json.loads(Path(folder, "run/metrics.json").read_text())
            scores = {part: metrics[part]["f1"] for part in ("dev", "test")}
    cost = f"{time.perf_counter() - started:.0f} s, {usage.ru_maxrss / 2**20:.1f} GB"
    print(
        f"{target}, seed {seed}:",
        *(f"{part} {100 * f1:.1f}," for part, f1 in scores.items()),
        cost,
        flush=True,
    )
    return 100 * scores["test"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", default=",".join([*NAMED, *[*SAMPLED][:3]]))
    parser.add_argument("--seeds", default="0,1,2")
    parser.add_argument("--peer", choices=("spacy", "transformers"))
    options, settings = parser.parse_known_args()
    for target in options.targets.split(","):
        scores = [measure(options.peer, target, seed, settings) for seed in options.seeds.split(",")]
        if len(scores) > 1:
            print(f"{target}: {fmean(scores):.1f} ± {stdev(scores):.1f}", flush=True)
