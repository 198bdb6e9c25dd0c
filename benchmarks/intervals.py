"""How often a run's 95% interval holds its model's F1 on fresh text.

python benchmarks/intervals.py SOURCE_MODEL CORPUS... [--samples 20]

Each sample is 100, 200 or 300 sentences of one corpus. Where it has documents, a sample is the openings of
eight or more of them. The fresh text is up to 3,000 other sentences, taken in the same way.
"""

import json
import subprocess
import sys
from itertools import groupby
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import typer

import nerlift
from nerlift.formats.writing import write_jsonl
from nerlift.text.segmenting.pieces import rejoined
from nerlift.text.sentence import Sentence

SIZES, FRESH = (100, 200, 300), 3000


def take(documents: list[list[Sentence]], size: int, longest: int, path: Path) -> None:
    sentences: list[Sentence] = []
    while documents and len(sentences) < size:
        sentences += documents.pop()[:longest]
    with path.open("wb") as file:
        write_jsonl(rejoined(sentences), file)


def main(source: str, corpora: list[Path], samples: int = 20, first_seed: int = 0) -> None:
    covered = 0
    for seed in range(first_seed, first_seed + samples):
        corpus, size = corpora[seed % len(corpora)], SIZES[seed % len(SIZES)]
        runs = groupby(nerlift.read_corpus(corpus), lambda sentence: sentence.document or id(sentence))
        documents = [[*sentences] for _, sentences in runs]
        Random(seed).shuffle(documents)
        with TemporaryDirectory() as folder:
            train, fresh, out = (Path(folder, name) for name in ("train.jsonl", "fresh.jsonl", "run"))
            take(documents, size, size // 8, train)
            take(documents, FRESH, size // 8, fresh)
            settings = f"source.model={source}", f"data.train={train}", f"data.test={fresh}", f"out={out}"
            command = [Path(sys.executable).with_name("nerlift"), "adapt", *settings, f"seed={seed}"]
            subprocess.run(command, check=True, capture_output=True)
            metrics = json.loads((out / "metrics.json").read_bytes())
        estimate, score = metrics["estimate"], metrics["test"]["f1"]
        low, high = estimate["interval"]
        covered += low <= score <= high
        print(
            f"{corpus}, {size} sentences: {100 * estimate['f1']:.1f} ({100 * low:.1f} to {100 * high:.1f}), "
            f"fresh {100 * score:.1f}, calibration error {metrics['calibration_error']['test']:.2f}",
            flush=True,
        )
    print(f"covered {covered} of {samples}")


if __name__ == "__main__":
    typer.run(main)
