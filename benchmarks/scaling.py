"""How time and memory grow with the job. Each row is a command, run at a usual size and at ten times that."""

import argparse
import os
import random
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nerlift import read_corpus
from nerlift.experiments.config.corpora import locate
from nerlift.formats.writing import write_conll

NERLIFT = Path(sys.executable).with_name("nerlift")


def measure(title, *command):
    start = time.perf_counter()
    process = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(map(str, command))}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"| {title} | {time.perf_counter() - start:.1f} | {megabytes:,.0f} |", flush=True)


def train(title, sentences, name):
    for part, content in (("train", sentences), ("dev", sentences[:300])):
        with Path(f"{part}.conll").open("wb") as file:
            write_conll(content, file)
    files = "data.train=train.conll", "data.dev=dev.conll"
    measure(title, NERLIFT, "train", *files, "trainer.max_epochs=1", f"out={name}")


def repeated_text(sentences, tokens, separator):
    copies = -(-tokens // sum(map(len, sentences)))
    with Path("raw.txt").open("w", encoding="utf-8") as file:
        for sentence in sentences * copies:
            if tokens <= 0:
                break
            file.write(sentence.text + separator)
            tokens -= len(sentence)
    return "raw.txt"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", default="corpus:conll2003/train.txt")
    sentences = read_corpus(locate(parser.parse_args().corpus, "corpus"))
    print("| Command, start to end | Seconds | Peak MB |\n|---|---|---|")
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        for copies in (1, 10):
            train(
                f"`train`, one epoch of {copies * len(sentences):,} sentences",
                sentences * copies,
                f"x{copies}",
            )
        draw = random.Random(0)
        many = [
            replace(s, spans=[(a, b, f"T{draw.randrange(100)}") for a, b, _ in s.spans]) for s in sentences
        ]
        train(f"`train`, one epoch of {len(many):,} sentences with 100 types", many, "many")
        for tokens in (1_000_000, 10_000_000):
            measure(f"`tag`, {tokens:,} tokens", NERLIFT, "tag", "x1", repeated_text(sentences, tokens, "\n"))
        measure(
            "`tag`, 1,000,000 tokens with 100 types",
            NERLIFT,
            "tag",
            "many",
            repeated_text(sentences, 10**6, "\n"),
        )
        for tokens in (20_000, 200_000):
            measure(
                f"`tag`, one line of {tokens:,} tokens",
                NERLIFT,
                "tag",
                "x1",
                repeated_text(sentences, tokens, " "),
            )
        rows = [
            " ".join(row) for row in np.random.default_rng(0).normal(size=(1000, 100)).round(5).astype(str)
        ]
        with Path("vectors.txt").open("w") as file:
            file.writelines(f"word{number} {rows[number % 1000]}\n" for number in range(400_000))
        os.environ["NERLIFT_CACHE"] = "cache"
        for turn in ("first", "second"):
            code = "import nerlift; nerlift.file_vectors('vectors.txt')"
            measure(f"Open a file of 400,000 vectors, {turn} time", sys.executable, "-c", code)
        measure("`--help`", NERLIFT, "--help")


if __name__ == "__main__":
    main()
