"""Whether suggested passages teach more than as many random tokens.

python benchmarks/suggesting.py SOURCE_MODEL TRAIN TEST [--seeds 3] [--no-twice]

A model is adapted to 100 random sentences of TRAIN, and suggests 200 of up to 4,000 others. TRAIN's labels
stand in for the person who would label them. Each model is adapted from the source, and scored on TEST.
"""

import logging
from itertools import accumulate
from pathlib import Path
from random import Random
from statistics import mean, stdev

import typer

import nerlift
from nerlift.labelling.fitting import Adapting
from nerlift.text.scoring.counts import score_records
from nerlift.text.sentence import Sentence

FIRST, SUGGESTED, POOL = 100, 200, 4000


def f1(tagger: nerlift.Tagger, test: list[Sentence]) -> float:
    return 100 * score_records(test, [tagged.spans for tagged in tagger.predict(test)])["f1"]


def first_tokens(pool: list[Sentence], tokens: int) -> list[Sentence]:
    return [
        each for each, end in zip(pool, accumulate(map(len, pool)), strict=True) if end - len(each) < tokens
    ]


def main(source: str, train: Path, test: Path, seeds: int = 3, twice: bool = True) -> None:
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    sentences, gold = nerlift.read_corpus(train), nerlift.read_corpus(test)
    rows = []
    for seed in range(seeds):
        fit, drawn = Adapting(source, seed), Random(seed).sample(sentences, min(len(sentences), FIRST + POOL))
        first, pool = drawn[:FIRST], drawn[FIRST:]
        tagger, by_text = nerlift.Tagger(fit(first)), {each.text: each for each in pool}
        suggested = [by_text[each.text] for each in nerlift.suggest(tagger, pool, SUGGESTED)]
        tokens = sum(map(len, suggested))
        added = {"suggested": suggested, "random": first_tokens(pool, tokens)}
        if twice:
            added["twice the tokens"] = first_tokens(pool, 2 * tokens)
        row = {"tokens": tokens, "first": f1(tagger, gold)}
        row |= {name: f1(nerlift.Tagger(fit(first + more)), gold) for name, more in added.items()}
        rows.append({**row, "gain": row["suggested"] - row["random"]})
        print(
            f"seed {seed}:", ", ".join(f"{name} {value:.1f}" for name, value in rows[-1].items()), flush=True
        )
    for name in rows[0] if seeds > 1 else ():
        values = [row[name] for row in rows]
        print(f"{name}: {mean(values):.1f} ± {stdev(values):.1f}")


if __name__ == "__main__":
    typer.run(main)
