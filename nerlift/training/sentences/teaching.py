"""Distillation. Each time a student meets a raw sentence, its labels are drawn from the teacher's CRF.

On average, that loss is the cross-entropy between the two models' probabilities of whole labellings.
"""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from random import Random
from sys import intern
from typing import Any, ClassVar

from nerlift.errors import NerliftError
from nerlift.formats.raw_text import texts_to_tag
from nerlift.formats.reading import Data, read_corpus
from nerlift.lexicon.vectors import WordVectors, piece_vectors
from nerlift.nn.bases.base import Base
from nerlift.nn.bases.transformer.pieces_base import PiecesBase
from nerlift.progress import showing_progress
from nerlift.tagging.label_sampling import labellings
from nerlift.tagging.tagger import Tagger, load
from nerlift.text.alignment import columns_for, covering_tokens, cut_to_fit
from nerlift.text.document import document_of
from nerlift.text.segmenting.pieces import split_record
from nerlift.text.segmenting.segmenter import Segmenter
from nerlift.text.sentence import Sentence, Span
from nerlift.text.splits.overlap import ScoredText
from nerlift.training.sentences.augmentation import step_random

log = logging.getLogger(__name__)

MOST_TOKENS = 100_000_000
# The usual dropout rates are for a few hundred sentences, and hold back a student that has far more.
STUDENT_DROPOUT = 0.4
_LABELLED_SHARE, _MOST_REPEATS = 0.15, 10


@dataclass(frozen=True, slots=True)
class TeacherLabelled(Sentence):
    """`spans` is the teacher's most probable labelling, and `draws` are drawn from its probabilities."""

    can_be_cut: ClassVar[bool] = False

    draws: Sequence[Sequence[Span]] = field(default=(), compare=False)

    def drawn(self, random: Random) -> Sentence:
        spans = random.choice(self.draws)
        return self if spans == self.spans else replace(self, spans=spans)


def with_drawn_labels(sentences: list[Sentence]) -> list[Sentence]:
    if not any(isinstance(each, TeacherLabelled) for each in sentences):
        return sentences
    random = step_random()
    return [each.drawn(random) if isinstance(each, TeacherLabelled) else each for each in sentences]


def teach(
    teacher: str | PathLike[str] | Tagger,
    raw: Iterable[Any],
    labelled: Data = (),
    leave_out: Data = (),
) -> list[Sentence]:
    """Return what a student trains on, in any module: `labelled`, repeated, then `raw` with its labels.

    Args:
        raw: Anything that `Tagger.tag` takes.
        leave_out: The dev and test sentences. Raw text that is among them, or in `labelled`, is not used.
    """
    tagger = teacher if isinstance(teacher, Tagger) else load(teacher)
    with showing_progress("Reading the raw text"):
        own = _completed(read_corpus(labelled), tagger)
        pieces = raw_sentences(raw, tagger.model.segmenter)
        scored = ScoredText([*read_corpus(leave_out), *own])
    taught: list[Sentence] = [
        _taught(piece, found)
        for piece, found in zip(pieces, labellings(tagger.model, pieces), strict=True)
        if piece not in scored
    ]
    log.info("Raw sentences: %s", f"{len(taught):,}")
    if left_out := len(pieces) - len(taught):
        log.info("Another %s are left out, as the labelled files have them too.", f"{left_out:,}")
    if not taught:
        raise NerliftError("The raw text is empty, or all of it is in the labelled files. Give other text.")
    return [*repeated_beside(own, len(taught), _LABELLED_SHARE), *taught]


def repeated_beside(labelled: list[Sentence], others: int, share: float) -> list[Sentence]:
    """Repeat the labelled sentences, up to that share of the others."""
    return labelled * min(max(round(share * others / max(len(labelled), 1)), 1), _MOST_REPEATS)


def teacher_vectors(teacher: Tagger, dim: int = 200) -> WordVectors | None:
    """Return `subword` vectors from a transformer's own input vectors, or else the teacher's word vectors."""
    return vectors_of(teacher.model.network.base, dim)


def vectors_of(base: Base, dim: int = 200) -> WordVectors | None:
    # A tokenizer that is written in Python cannot go with a table.
    if not (isinstance(base, PiecesBase) and isinstance(base.tokenizer, str)):
        return base.vectors
    return piece_vectors(base.name, base.table.detach().cpu().numpy(), base.tokenizer, dim)


def _taught(piece: Sentence, labellings: Sequence[tuple[Span, ...]]) -> TeacherLabelled:
    distinct = dict.fromkeys(labellings)
    piece = cut_to_fit(piece, [span for spans in distinct for span in spans])
    # Most draws are alike, and equal ones share their memory.
    in_tokens = {spans: tuple(covering_tokens(piece.offsets, spans)) for spans in distinct}
    best, *draws = map(in_tokens.__getitem__, labellings)
    return TeacherLabelled(
        piece.tokens,
        best,
        piece.text,
        piece.offsets,
        piece.columns,
        piece.document,
        draws=draws,
        is_raw=piece.is_raw,
    )


def raw_sentences(raw: Iterable[Any], segmenter: Segmenter) -> list[Sentence]:
    """Cut anything that `Tagger.tag` takes into sentences of a size to train on."""
    if isinstance(raw, str):
        raise NerliftError(
            "The raw text must be a list of texts, not one string. For a file, pass its lines."
        )
    pieces, size = [], 0
    # Words and offsets repeat, so each is held once.
    shared: dict[tuple[int, int], tuple[int, int]] = {}
    for text in texts_to_tag(raw):
        document = document_of(text)
        is_raw = document.tokens is None
        words, places = (
            segmenter.tokeniser.cut(document.text) if is_raw else (document.tokens, document.offsets)
        )
        columns = columns_for(places, document.columns, document.offsets)
        record = Sentence(
            words or (), (), document.text, places, columns, getattr(text, "document", None), is_raw=is_raw
        )
        if (size := size + len(record)) > MOST_TOKENS:
            raise NerliftError(f"The raw text has more than {MOST_TOKENS:,} tokens. Give a part of it.")
        for piece in split_record(record, segmenter.breaks) if record.tokens else ():
            tokens, offsets = (
                map(intern, piece.tokens),
                map(shared.setdefault, piece.offsets, piece.offsets, strict=True),
            )
            pieces.append(
                Sentence(
                    [*tokens], (), piece.text, [*offsets], piece.columns, piece.document, is_raw=piece.is_raw
                )
            )
    return pieces


def _completed(labelled: Sequence[Sentence], teacher: Tagger) -> list[Sentence]:
    """Add the teacher's spans of the types that the sentences never label, or they would be learnt as O."""
    types = {span.label for sentence in labelled for span in sentence.spans}
    if unknown := sorted(types - {*teacher.labels}):
        raise NerliftError(
            f"The teacher does not know the types {', '.join(unknown)}; its own are "
            f"{', '.join(teacher.labels)}. Adapt it to the labelled sentences first."
        )
    if types == {*teacher.labels}:
        return [*labelled]
    completed = []
    for sentence, found in zip(labelled, teacher.predict(labelled), strict=True):
        own = sentence.character_spans
        others = [
            span
            for span in found.spans
            if span.label not in types and not any(each.overlaps(span.start, span.end) for each in own)
        ]
        sentence = cut_to_fit(sentence, others)
        completed.append(replace(sentence, spans=covering_tokens(sentence.offsets, sorted(own + others))))
    return completed
