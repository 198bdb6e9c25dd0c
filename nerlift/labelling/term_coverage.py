"""How many mentions a list misses, estimated with no labels, by capture and recapture.

A third of the list is hidden, and a small tagger learns from the rest. Suppose that it finds 30% of the
hidden terms, and 600 mentions that are not in the list at all. Then about 2,000 are not in the list.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from statistics import fmean

import torch
from xxhash import xxh32_intdigest

from nerlift.labelling.term_matching import term_of
from nerlift.lexicon.vectors import subword_vectors
from nerlift.nn.bases.base import Vectors
from nerlift.nn.text import Text
from nerlift.progress import showing_progress
from nerlift.tagging.model import Model
from nerlift.text.entity_types import count_types
from nerlift.text.sentence import Sentence, Span
from nerlift.training.data import NerDataModule
from nerlift.training.modules import SourceModule
from nerlift.training.trainers import quietly, side_fit

_FOLDS, _STEPS, _MOST_SENTENCES = 3, 160, 5000
# Added to the score of every entity, from the strictest tagging to the most liberal.
_BIASES = (-8, -6, -5, -4, -3, -2, -1, 0, 1, 2, 4)
# At a lower recall the count is noisy, and at a higher one it is swollen by false finds.
_RECALL = 0.3
# A type's recall is drawn towards that of all types, as if by this many more terms.
_PRIOR_TERMS = 8
# Where a list misses almost nothing, false finds still count about this many mentions for each match.
_FALSE_FINDS = 0.15


@dataclass
class _Finds:
    """At one bias, and for each type: the share found of each hidden term, and the other mentions found."""

    recalls: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    unlisted: Counter[str] = field(default_factory=Counter)

    def recall(self, label: str) -> float:
        overall = fmean([share for shares in self.recalls.values() for share in shares] or [0])
        return (sum(self.recalls[label]) + _PRIOR_TERMS * overall) / (len(self.recalls[label]) + _PRIOR_TERMS)

    def add(self, sentences: Sequence[Sentence], found: Sequence[Sequence[Span]], fold: int) -> None:
        hits = defaultdict(list)
        for sentence, spans in zip(sentences, found, strict=True):
            for span in sentence.spans:
                if _fold(term := term_of(sentence, span)) == fold:
                    hits[span.label, term].append(
                        any(span.overlaps(s.start, s.end) and s.label == span.label for s in spans)
                    )
            self.unlisted.update(
                s.label for s in spans if not any(each.overlaps(s.start, s.end) for each in sentence.spans)
            )
        for (label, _), outcomes in hits.items():
            self.recalls[label].append(fmean(outcomes))


def unlisted_rates(marked: Sequence[Sentence], vectors: Vectors | None = None) -> dict[str, float]:
    """For each type that is marked, return how many of its mentions are unmarked in a token."""
    marked, vectors = marked[:: ceil(len(marked) / _MOST_SENTENCES)], vectors or subword_vectors()
    finds, fits = [_Finds() for _ in _BIASES], 0
    with showing_progress("Estimating what the list misses", _FOLDS) as reach, torch.random.fork_rng([]):
        for fold in range(_FOLDS):
            if model := _tagger_without(marked, fold, vectors):
                examples = [*map(model.segmenter.example, marked)]
                for each, found in zip(finds, _tagged_by_bias(model, examples), strict=True):
                    each.add(examples, found, fold)
                fits += 1
            reach(fold + 1)
    rates = {}
    for label, matches in count_types(marked).items():
        chosen = next((each for each in finds if each.recall(label) >= _RECALL), finds[-1])
        unlisted = chosen.unlisted[label] / fits / max(chosen.recall(label), _RECALL)
        rates[label] = max(unlisted - _FALSE_FINDS * matches, unlisted / 3) / sum(map(len, marked))
    return rates


def _tagger_without(marked: Sequence[Sentence], fold: int, vectors: Vectors) -> Model | None:
    thinned = (
        replace(each, spans=[span for span in each.spans if _fold(term_of(each, span)) != fold], origin=None)
        for each in marked
    )
    if not (train := [sentence for sentence in thinned if sentence.spans]):
        return None
    torch.manual_seed(fold)
    with quietly():
        module = SourceModule.from_corpus(
            train, vectors, partial=0.5, tied_tags=True, mention_replacement=1.0
        )
        # The names that a list misses are rare ones, so here no name is commoner than another.
        module.mentions = {
            label: [*{tuple(words): (words, columns) for words, columns in mentions}.values()]
            for label, mentions in module.mentions.items()
        }
        side_fit(module, NerDataModule(train, []), {"max_steps": _STEPS, "accelerator": "cpu"})
    return module.model


@torch.no_grad()
def _tagged_by_bias(model: Model, examples: Sequence[Sentence]) -> list[list[list[Span]]]:
    network, found = model.network.eval(), [list[list[Span]]() for _ in _BIASES]
    crf = network.head.crf
    for batch in network.batches(Text.of(examples)):
        states, lengths = network(batch)
        emissions = network.head(states, lengths)
        for bias, spans in zip(_BIASES, found, strict=True):
            biased = emissions + bias * torch.from_numpy(crf.tags.opens)
            spans += [prediction.spans for prediction in crf.decode(biased, lengths)]
    return found


def _fold(term: str) -> int:
    return xxh32_intdigest(term.encode(errors="replace")) % _FOLDS
