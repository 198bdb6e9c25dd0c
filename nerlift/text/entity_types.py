"""One spelling for each entity type."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from nerlift.text.sentence import Sentence

log = logging.getLogger(__name__)


def type_key(label: str) -> str:
    """Return what all the spellings of a type have in common."""
    return unicodedata.normalize("NFKC", label).casefold()


def count_types(sentences: Iterable[Sentence]) -> Counter[str]:
    return Counter([span.label for sentence in sentences for span in sentence.spans])


def respellings(corpora: Sequence[Sequence[Sentence]], known: Sequence[str] = ()) -> dict[str, str]:
    """Map each minor spelling to the `known` one, else to the commonest in the first corpus with it."""
    labels = [*known, *(label for corpus in corpora for label, _ in count_types(corpus).most_common())]
    labels += [span.label for corpus in corpora for sentence in corpus for span in sentence.overlapped]
    spellings = {label: spelling for label, spelling in spellings_of(labels).items() if label not in known}
    for label, spelling in spellings.items():
        log.warning("The type %r is read as %r.", label, spelling)
    return spellings


def spellings_of(labels: Iterable[str]) -> dict[str, str]:
    """Map each label to the first that differs from it only in case, where that is another."""
    main: dict[str, str] = {}
    chosen = {label: main.setdefault(type_key(label), label) for label in labels}
    return {label: spelling for label, spelling in chosen.items() if label != spelling}


def respelled(sentence: Sentence, spellings: Mapping[str, str]) -> Sentence:
    if not any(
        span.label in spellings for span in (*sentence.spans, *sentence.overlapped, *sentence.rejected)
    ):
        return sentence
    spans, overlapped, rejected = (
        [span._replace(label=spellings.get(span.label, span.label)) for span in given]
        for given in (sentence.spans, sentence.overlapped, sentence.rejected)
    )
    return replace(sentence, spans=spans, overlapped=overlapped, partial=sentence.partial_with(rejected))


def align_types(corpora: Sequence[list[Sentence]], known: Sequence[str] = ()) -> list[list[Sentence]]:
    """Give types that differ only in case one spelling across the corpora."""
    spellings = respellings(corpora, known)
    return [[respelled(each, spellings) for each in corpus] if spellings else [*corpus] for corpus in corpora]
