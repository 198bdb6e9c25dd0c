"""How the time to train and to tag grows with the number of types, for a BiLSTM on made-up sentences."""

import time
from random import Random

import torch

import nerlift


def corpus(types, count=3000):
    random, words = Random(0), [f"w{number}" for number in range(5000)]
    return [
        nerlift.Sentence(random.choices(words, k=random.randint(8, 30)), [(2, 3 + n % 3, f"T{n % types}")])
        for n in range(count)
    ]


def rate(work, sentences):
    work(sentences[:64])
    started = time.perf_counter()
    work(sentences)
    return sum(map(len, sentences)) / (time.perf_counter() - started)


def measure(types):
    sentences = corpus(types)
    module = nerlift.SourceModule.from_corpus(sentences, 200, tied_tags=True)
    optimiser = torch.optim.Adam(module.parameter_groups(), fused=True)

    def train(sentences):
        for start in range(0, len(sentences), 32):
            optimiser.zero_grad()
            module.loss(sentences[start : start + 32]).backward()
            optimiser.step()

    return rate(train, sentences[:1600]), rate(nerlift.Tagger(module.model).tag, sentences)


if __name__ == "__main__":
    print("| Types | Training, tokens a second | Tagging |\n|---|---|---|")
    for types in (4, 50, 70, 100, 500, 1000):
        print(f"| {types:,} |", " | ".join(f"{each:,.0f}" for each in measure(types)), "|", flush=True)
