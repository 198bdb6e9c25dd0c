"""Variants of a training sentence: its entities swapped for others of their types, or its case changed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from random import Random

import torch

from nerlift.recipe import Recipe
from nerlift.text.sentence import Sentence, Span, columns_between

# A mention is its tokens and its other columns, as plain values that a checkpoint can hold.
Mention = tuple[Sequence[str], Mapping[str, Sequence[str]]]
Mentions = Mapping[str, Sequence[Mention]]


def step_random() -> Random:
    """Return a generator drawn from torch's, which is the one that seeds set and checkpoints keep."""
    return Random(int(torch.randint(1 << 62, ())))


def augmented(sentences: list[Sentence], recipe: Recipe, mentions: Mentions) -> list[Sentence]:
    if share := recipe.mention_replacement:
        random = step_random()
        sentences = [
            replace_mentions(each, mentions, random) if random.random() < share else each
            for each in sentences
        ]
    if share := recipe.recasing:
        random = step_random()
        sentences = [recase(each, random) if random.random() < share else each for each in sentences]
    return sentences


def collect_mentions(sentences: Iterable[Sentence]) -> Mentions:
    mentions = defaultdict(list)
    for sentence in sentences:
        for start, end, label in sentence.spans:
            columns = columns_between(sentence.columns, start, end)
            mentions[label].append((sentence.tokens[start:end], columns))
    return dict(mentions)


def replace_mentions(sentence: Sentence, mentions: Mentions, random: Random) -> Sentence:
    if not sentence.spans or sentence.rejected:
        return sentence
    tokens: list[str] = []
    columns: dict[str, list[str]] = {name: [] for name in sentence.columns}
    spans, copied = [], 0
    for start, end, label in sentence.spans:
        own = (
            sentence.tokens[start:end],
            columns_between(sentence.columns, start, end),
        )
        words, their_columns = random.choice(mentions.get(label) or [own])
        tokens += sentence.tokens[copied:start]
        spans.append(Span(len(tokens), len(tokens) + len(words), label))
        tokens += words
        for name, values in columns.items():
            values += [*sentence.columns[name][copied:start], *their_columns.get(name, [""] * len(words))]
        copied = end
    for name, values in columns.items():
        values += sentence.columns[name][copied:]
    return Sentence([*tokens, *sentence.tokens[copied:]], spans, columns=columns, partial=sentence.partial)


def recase(sentence: Sentence, random: Random) -> Sentence:
    """Return it in small letters, in capitals or as a title, so that case alone cannot mark an entity."""
    change = random.choice([str.lower, str.upper, str.title])
    if sentence.rejected:
        return sentence
    tokens = [*map(change, sentence.tokens)]
    return Sentence(tokens, sentence.spans, columns=sentence.columns, partial=sentence.partial)
