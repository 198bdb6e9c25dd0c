"""The openly licensed corpora that the shipped sources learn from."""

from random import Random
from typing import NamedTuple

from nerlift.experiments.config.corpora import PREFIX, locate
from nerlift.formats.reading import read_corpus
from nerlift.text.sentence import Sentence, Span
from nerlift.text.splits.overlap import ScoredText


class Corpus(NamedTuple):
    """Files with one set of types. The transformer, which is slow to train, reads at most `sentences`."""

    files: tuple[str, ...]
    sentences: int
    credit: str
    licence: str


_FEW_NERD = "Few-NERD (Ding et al., 2021)", "CC BY-SA 4.0"
# The first one's types are those that the shipped models tag.
CORPORA = (
    Corpus(("fewnerd/all-types.txt.gz",), 16_200, *_FEW_NERD),
    Corpus(("fewnerd/36-types.txt.gz",), 16_000, *_FEW_NERD),
    Corpus(("fewnerd/24-types.txt.gz",), 10_000, *_FEW_NERD),
    Corpus(("multiconer2/train.txt.gz",), 16_778, "MultiCoNER v2 (Fetahu et al., 2023)", "CC BY 4.0"),
    Corpus(("snips/train.jsonl.gz",), 7_000, "Snips (Coucke et al., 2018)", "CC0"),
    Corpus(
        tuple(f"btc/{section}.conll" for section in "abefgh"),
        8_000,
        "Broad Twitter Corpus (Derczynski et al., 2016)",
        "CC BY 4.0",
    ),
    Corpus(("bc2gm/train.txt",), 6_000, "BioCreative II Gene Mention (Smith et al., 2008)", "CC BY 4.0"),
    Corpus(("wikigold/all.txt",), 1_696, "WikiGold (Balasuriya et al., 2009)", "CC BY 4.0"),
)
_BENCHMARKS = (
    *(
        f"crossner/{domain}/{split}.txt"
        for domain in ("ai", "literature", "music", "politics", "science")
        for split in ("train", "dev", "test")
    ),
    *(f"{corpus}/{split}.txt" for corpus in ("wnut16", "wnut17") for split in ("train", "dev", "test")),
    *(f"bc5cdr/{split}.txt.gz" for split in ("train", "dev", "test")),
)


def read_corpora() -> list[list[Sentence]]:
    """Return each corpus in a fixed random order, without the sentences that a benchmark has too."""
    scored = ScoredText(_read(_BENCHMARKS))
    corpora = [
        [_with_whole_handles(each) for each in _read(corpus.files) if each not in scored]
        for corpus in CORPORA
    ]
    for sentences in corpora:
        Random(0).shuffle(sentences)
    return corpora


def _with_whole_handles(sentence: Sentence) -> Sentence:
    """The Broad Twitter Corpus has `@` and a user's name as two tokens, and often as two entities."""
    if "@" not in sentence.tokens[:-1]:
        return sentence
    tokens: list[str] = []
    places = []
    for token in sentence.tokens:
        if tokens[-1:] == ["@"]:
            tokens[-1] += token
        else:
            tokens.append(token)
        places.append(len(tokens) - 1)
    spans: list[Span] = []
    for start, end, label in sentence.spans:
        if spans and places[start] < spans[-1].end:
            start = places.index(spans.pop().start)
        spans.append(Span(places[start], places[end - 1] + 1, label))
    return Sentence(tokens, spans)


def _read(files: tuple[str, ...]) -> list[Sentence]:
    return [sentence for name in files for sentence in read_corpus(locate(PREFIX + name, name))]
