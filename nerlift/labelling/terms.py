"""Training sentences from a list of terms and raw text. What the list does not match is unknown."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from random import Random
from typing import Any

from nerlift.errors import NerliftError
from nerlift.formats.reading import Data, read_corpus
from nerlift.labelling.term_coverage import unlisted_rates
from nerlift.labelling.term_matching import Terms, mark_terms, term_of, with_abbreviations
from nerlift.lexicon.gazetteer import match_key
from nerlift.lexicon.gazetteer_files import read_gazetteer
from nerlift.nn.bases.base import Vectors
from nerlift.progress import showing_progress
from nerlift.text.entity_types import count_types, type_key
from nerlift.text.partial import for_types
from nerlift.text.segmenting.segmenter import Segmenter
from nerlift.text.sentence import Partial, Sentence
from nerlift.text.splits.overlap import ScoredText
from nerlift.training.sentences.gazetteer_sentences import placed_in_contexts
from nerlift.training.sentences.teaching import raw_sentences, repeated_beside

log = logging.getLogger(__name__)

MOST_SENTENCES, FEWEST_MATCHES = 20_000, 20
_LABELLED_SHARE = 0.5
# The share of the unlisted mentions that training looks for. The rest are too hard to tell from other words.
_SOUGHT = 0.6
_TELLING_MATCHES = 5


def label_with_terms(
    terms: str | PathLike[str] | Terms,
    raw: Iterable[Any] = (),
    labelled: Data = (),
    leave_out: Data = (),
    *,
    vectors: Vectors | None = None,
) -> list[Sentence]:
    """Return what any module can train on: `labelled`, then `raw` with the terms marked, then variants.

    Args:
        terms: Each type's terms, or anything that `read_gazetteer` opens.
        raw: Anything that `Tagger.tag` takes. It may be empty if `labelled` is not.
        leave_out: The dev and test sentences. Raw text that is among them, or in `labelled`, is not used.
        vectors: For the small taggers that estimate what the list misses. By default `subword_vectors()`.
    """
    own, random = read_corpus(labelled), Random(0)
    terms = _spelled_as(terms if isinstance(terms, Mapping) else read_gazetteer(terms), count_types(own))
    with showing_progress("Matching the terms"):
        scored = ScoredText([*read_corpus(leave_out), *own])
        sentences = [each for each in _sample(raw_sentences(raw, Segmenter()), random) if each not in scored]
        terms = _without_contradicted(terms, own)
        terms = with_abbreviations(terms, mark_terms(terms, sentences))
        marked = mark_terms(terms, sentences)
    if own and not marked:
        return [*own, *placed_in_contexts(_of_types(terms, count_types(own)), own, len(own), random)]
    matches = count_types(marked)
    _check_matches(terms, matches, len(marked))
    rates = _measured_rates(terms, own)
    if matches.keys() - rates.keys():
        # The estimate reads a sample, which may lack a rare type.
        rates = dict.fromkeys(matches, 0.0) | unlisted_rates(marked, vectors) | rates
    for label, count in matches.most_common():
        share = count / (count + rates[label] * sum(map(len, marked)))
        log.info("%s: %s matches, or about %s of its mentions.", label, f"{count:,}", f"{share:.0%}")
    partial = Partial(frozenset(matches), skips=True, rates={name: _SOUGHT * rates[name] for name in matches})
    marked = [replace(sentence, partial=partial) for sentence in marked]
    with_match = sum(bool(sentence.spans) for sentence in marked)
    count = max(with_match // 2, len(marked) - 2 * with_match)
    variants = placed_in_contexts(_as_written(terms, marked), marked, count, random)
    if matches.keys() - (own_types := count_types(own)).keys():
        own = for_types(own, own_types)
    return [*repeated_beside(own, len(marked) + count, _LABELLED_SHARE), *marked, *variants]


def _sample(sentences: list[Sentence], random: Random) -> list[Sentence]:
    if len(sentences) <= MOST_SENTENCES:
        return sentences
    log.info("%s of the %s raw sentences are used.", f"{MOST_SENTENCES:,}", f"{len(sentences):,}")
    return [sentences[number] for number in sorted(random.sample(range(len(sentences)), MOST_SENTENCES))]


def _spelled_as(terms: Terms, labels: Iterable[str]) -> Terms:
    spellings = {type_key(label): label for label in labels}
    for label, entries in terms.items():
        if isinstance(entries, str):
            raise NerliftError(f"The terms of {label!r} are one string. Give a list of them.")
    return {spellings.get(type_key(label), label): [*entries] for label, entries in terms.items()}


def _of_types(terms: Terms, labels: Mapping[str, int]) -> Terms:
    if others := [label for label in terms if label not in labels]:
        raise NerliftError(
            f"The terms have the type {others[0]!r}, and the labels have only {', '.join(labels)}. "
            "Rename it, or give raw text in which to find it."
        )
    return {label: entries for label, entries in terms.items() if entries}


def _without_contradicted(terms: Terms, own: Sequence[Sentence]) -> Terms:
    """A person's label beats the list, so drop the terms that the labels mostly contradict."""
    votes: Counter[str] = Counter()
    labelled_as: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
    for sentence, marked in zip(own, mark_terms(terms, own), strict=True):
        for span, (start, end, label) in zip(marked.spans, marked.character_spans, strict=True):
            theirs = next((s.label for s in sentence.character_spans if s.overlaps(start, end)), None)
            labelled_as[label][theirs] += 1
            if sentence.judges(start, end, label):
                votes[term_of(marked, span)] += 1 if theirs == label else -1
    own_types = count_types(own)
    for label, counts in labelled_as.items():
        [(theirs, count)] = counts.most_common(1)
        if label not in own_types and theirs and count >= _TELLING_MATCHES:
            raise NerliftError(
                f"What the terms call {label!r} is labelled {theirs!r} in the sentences. Give it one name."
            )
    return {
        label: [entry for entry in entries if label not in own_types or votes[match_key(entry)] >= 0]
        for label, entries in terms.items()
    }


def _check_matches(terms: Terms, matches: Counter[str], sentences: int) -> None:
    if not sentences:
        raise NerliftError(
            "The raw text is empty, or all of it is in the dev and test files. Give other text."
        )
    if matches.total() < FEWEST_MATCHES:
        raise NerliftError(
            f"The terms occur {matches.total()} times in the {sentences:,} raw sentences, and training needs "
            f"{FEWEST_MATCHES}. Give more terms, or more text."
        )
    if unseen := [label for label in terms if label not in matches]:
        log.warning("No term of these types is in the raw text, so they are left out: %s.", ", ".join(unseen))


def _measured_rates(terms: Terms, own: Sequence[Sentence]) -> dict[str, float]:
    """Count what the list misses in the labelled sentences. A list that was drawn from them misses none."""
    missed: Counter[str] = Counter()
    for sentence, marked in zip(own, mark_terms(terms, own), strict=True):
        missed.update(
            label
            for start, end, label in sentence.character_spans
            if not any(span.overlaps(start, end) for span in marked.character_spans)
        )
    tokens = sum(map(len, own))
    return {label: count / tokens for label, count in missed.items() if count >= _TELLING_MATCHES}


def _as_written(terms: Terms, marked: Sequence[Sentence]) -> Terms:
    """Return the terms that the text has, as it spells them, and the others in the case that it prefers."""
    found: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for sentence in marked:
        for entity in sentence.entities:
            found[entity.label][match_key(entity.text)] = entity.text
    written = {}
    for label, spellings in found.items():
        is_small = 2 * sum(map(str.islower, spellings.values())) > len(spellings)
        others = (entry.lower() if is_small and not entry.isupper() else entry for entry in terms[label])
        written[label] = [*({match_key(entry): entry for entry in others} | spellings).values()]
    return written
