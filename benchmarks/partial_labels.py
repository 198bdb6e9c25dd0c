"""How much of the F1 that unmarked mentions cost is won back by `partial=True`.

python benchmarks/partial_labels.py TRAIN TEST [--source MODEL]

Each seed draws 1,000 sentences, and unmarks each of their mentions with a chance of a half.
"""

from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import mean, stdev

import torch
import typer

import nerlift
from nerlift.text.scoring.counts import score_records
from nerlift.text.sentence import Sentence, spans_of
from nerlift.training.trainers import side_fit

SENTENCES = 1000


def f1(source: str | None, train: list[Sentence], test: list[Sentence], seed: int, partial: bool) -> float:
    torch.manual_seed(seed)
    if source:
        module = nerlift.AdaptedModule.from_source(source, train, partial=partial)
    else:
        module = nerlift.SourceModule.from_corpus(train, partial=partial)
    data = nerlift.NerDataModule(train, [], None, module.recipe.batch_size, seed=seed)
    side_fit(module, data, {"max_epochs": module.network.base.defaults.default_epochs(len(train))})
    return 100 * score_records(test, [*map(spans_of, module(test))])["f1"]


def main(train: Path, test: Path, source: str | None = None, seeds: int = 3) -> None:
    corpus, gold, rows = nerlift.read_corpus(train), nerlift.read_corpus(test), []
    for seed in range(seeds):
        random = Random(seed)
        whole = random.sample(corpus, SENTENCES)
        half = [replace(each, spans=[s for s in each.spans if random.random() < 0.5]) for each in whole]
        runs = (whole, False), (half, False), (half, True)
        rows.append([f1(source, sentences, gold, seed, partial) for sentences, partial in runs])
        print(f"seed {seed}:", *(f"{score:.1f}" for score in rows[-1]), flush=True)
    columns = [*zip(*rows, strict=True)]
    whole_f1, half_f1, partial_f1 = map(mean, columns)
    print(*(f"{mean(each):.1f} ± {stdev(each):.1f}" for each in columns), sep=" | ", end=" | ")
    print(f"{(partial_f1 - half_f1) / (whole_f1 - half_f1):.0%}")


if __name__ == "__main__":
    typer.run(main)
