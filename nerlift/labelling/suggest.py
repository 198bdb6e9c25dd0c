"""Choosing the passages that are most worth labelling next.

A passage is worth the model's uncertainty about its words, and costs its length. A word that is in doubt all
over the file is worth more, and one that is in a passage already chosen is worth less.
"""

import heapq
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nerlift.errors import NerliftError
from nerlift.formats.raw_text import iter_documents
from nerlift.formats.reading import Data
from nerlift.labelling.marginals import tag_marginals
from nerlift.progress import showing_progress
from nerlift.tagging.tagger import Tagger
from nerlift.text.alignment import columns_for
from nerlift.text.document import document_of
from nerlift.text.scoring.letters import letters
from nerlift.text.segmenting.segmenter import Segmenter
from nerlift.text.segmenting.windows import MAX_SENTENCE_TOKENS, windows
from nerlift.text.sentence import Sentence, columns_between, joined_offsets
from nerlift.text.splits.fingerprints import fingerprints, is_seen

log = logging.getLogger(__name__)

# Opening and submitting a passage takes as long as reading this many words.
_OVERHEAD = 10
# What is left of a word's worth each time that a chosen passage holds it.
_REPEATED = 0.3
# A word's worth grows with this power of the doubt about it in the whole file.
_SPREAD = 0.25
_LEAST_DOUBT = 0.02
_PASSAGE_TOKENS = 60
# Only so many of the best passages stay in memory: for each one wanted, and at least.
_SHORTLIST, _LEAST_SHORTLIST = 20, 10_000


class _Candidate(NamedTuple):
    passage: Sentence
    doubts: dict[str, float]
    cost: int


def suggest(tagger: Tagger, texts: Data, count: int, *, labelled: Data = ()) -> list[Sentence]:
    """Return up to `count` passages, the most useful first. `tagger.tag` takes them as they are.

    Args:
        texts: A file or folder of raw text or in any format, or anything that `Tagger.tag` takes.
            A record of more than 256 tokens is cut into passages, whose fields give its `line` and their
            `offset` in it.
        labelled: Text to leave out, beside what the model is known to have been trained on.
    """
    if count < 1:
        raise NerliftError(f"The count is {count}. Ask for 1 passage or more.")
    part = tagger.model.parts[-1]
    done = fingerprints(_passages(part.segmenter, iter_documents(labelled))) | tagger.trained_on
    fresh = _unlabelled(_passages(part.segmenter, iter_documents(texts, tokenised=False)), done)
    in_file: Counter[str] = Counter()

    def candidates() -> Iterator[_Candidate]:
        for passage, text, marginals in tag_marginals(part, fresh):
            doubts = _doubts(text.words, marginals)
            in_file.update(doubts)
            yield _Candidate(passage, doubts, len(text.words) + _OVERHEAD)

    with showing_progress("Reading the passages"):
        shortlist = heapq.nlargest(
            max(_SHORTLIST * count, _LEAST_SHORTLIST),
            candidates(),
            key=lambda each: sum(each.doubts.values()) / each.cost,
        )
    if len(shortlist) < count:
        log.warning("There are only %s distinct passages that are not labelled yet.", f"{len(shortlist):,}")
    worth = {word: (1 + in_file[word]) ** _SPREAD for each in shortlist for word in each.doubts}
    return _chosen(shortlist, worth, count)


def _doubts(words: Sequence[str], marginals: np.ndarray) -> dict[str, float]:
    """Return the entropy of each distinct word's tag, where it is highest."""
    entropies = -(marginals * np.log(marginals + 1e-12)).sum(1)
    order = entropies.argsort()
    return {words[at].casefold(): float(entropies[at]) for at in order[entropies[order] > _LEAST_DOUBT]}


def _chosen(candidates: Sequence[_Candidate], worth: dict[str, float], count: int) -> list[Sentence]:
    """Take the best value for its cost each time. Values only fall, so an old one is an upper bound."""

    def rank(number: int) -> tuple[float, int]:
        _, doubts, cost = candidates[number]
        return -sum(doubt * worth[word] for word, doubt in doubts.items()) / cost, number

    queue = sorted(map(rank, range(len(candidates))))
    chosen: list[Sentence] = []
    while queue and len(chosen) < count:
        best = rank(heapq.heappop(queue)[1])
        if queue and best > queue[0]:
            heapq.heappush(queue, best)
            continue
        passage, doubts, _ = candidates[best[1]]
        chosen.append(passage)
        for word, doubt in doubts.items():
            worth[word] *= _REPEATED ** min(doubt, 1)
    return chosen


def _unlabelled(passages: Iterable[Sentence], done: frozenset[int]) -> Iterator[Sentence]:
    met: set[int] = set()
    known = 0
    for passage in passages:
        if not (key := letters(passage.text)) or hash(key) in met:
            continue
        met.add(hash(key))
        if is_seen(passage, done):
            known += 1
        else:
            yield passage
    if known:
        log.info("Passages that are labelled already, and so left out: %s.", f"{known:,}")


def _passages(segmenter: Segmenter, records: Iterable[Sentence]) -> Iterator[Sentence]:
    for record in records:
        record = replace(record, spans=(), scores=(), overlapped=()) if record.spans else record
        yield from _cut(segmenter, record) if len(record.text) > MAX_SENTENCE_TOKENS else [record]


def _cut(segmenter: Segmenter, record: Sentence) -> Iterator[Sentence]:
    """Cut a long record into runs of whole sentences."""
    text = segmenter.segment(document_of(record))
    tokens, offsets = text.tokens, text.token_offsets or joined_offsets(text.tokens)
    if len(tokens) <= MAX_SENTENCE_TOKENS:
        yield record
        return
    cuts = [0]
    for window in windows(tokens, record.text, offsets, segmenter.breaks):
        if window.own_end - cuts[-1] > _PASSAGE_TOKENS and window.own_start > cuts[-1]:
            cuts.append(window.own_start)
    columns = columns_for(offsets, record.columns, record.offsets)
    for first, last in pairwise([*cuts, len(tokens)]):
        start, end = offsets[first][0], offsets[last - 1][1]
        yield replace(
            record,
            text=record.text[start:end],
            tokens=tokens[first:last],
            offsets=[(a - start, b - start) for a, b in offsets[first:last]],
            columns=columns_between(columns, first, last),
            fields={"line": record.line, "offset": start, **record.fields},
            document=record.document or (f"line {record.line}" if record.line else None),
        )
