"""Distillation. Each time a student meets a raw sentence, its labels are drawn from the teacher's CRF.

On average, that loss is the cross-entropy between the two models' probabilities of whole labellings.
"""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from random import Random
from sys import intern

from nerlift.corpus.overlap import ScoredText
from nerlift.corpus.reading import training_sentences
from nerlift.errors import NerliftError
from nerlift.lexicon.vectors import WordVectors, piece_vectors
from nerlift.nn.transformer_base import TransformerBase
from nerlift.tagging.drawing import labellings
from nerlift.tagging.tagger import Tagger, load
from nerlift.text.sentence import Sentence, Span
from nerlift.text.tokeniser import tokenise

log = logging.getLogger(__name__)

MOST_TOKENS = 100_000_000
# The usual dropout rates are for a few hundred sentences, and hold back a student that has far more.
STUDENT_DROPOUT = 0.4
# The labelled sentences are repeated up to this share of the raw ones, but no more than this often.
_LABELLED_SHARE, _MOST_REPEATS = 0.15, 10


@dataclass(frozen=True, slots=True)
class Taught(Sentence):
    """`spans` is the teacher's most probable labelling, and `draws` are drawn from its probabilities."""

    draws: Sequence[Sequence[Span]] = field(default=(), compare=False)

    def drawn(self, random: Random) -> Sentence:
        spans = random.choice(self.draws)
        return self if spans == self.spans else replace(self, spans=spans)


def teach(
    teacher: str | PathLike[str] | Tagger,
    raw: Iterable[str | Sentence],
    labelled: Sequence[Sentence] = (),
    leave_out: Iterable[Sentence] = (),
) -> list[Sentence]:
    """Return what a student trains on, in any module: `labelled`, repeated, then `raw` as `Taught` sentences.

    Args:
        leave_out: The dev and test sentences. Raw text that is among them, or in `labelled`, is not used.
    """
    tagger = teacher if isinstance(teacher, Tagger) else load(teacher)
    labelled = _completed(labelled, tagger)
    pieces, scored = _pieces(raw), ScoredText([*leave_out, *labelled])
    taught: list[Sentence] = [
        Taught(piece.tokens, best, piece.text, piece.offsets, piece.columns, piece.document, draws=draws)
        for piece, (best, *draws) in zip(pieces, labellings(tagger.model, pieces), strict=True)
        if piece not in scored
    ]
    log.info("Raw sentences: %s", f"{len(taught):,}")
    if left_out := len(pieces) - len(taught):
        log.info("Another %s are left out, as the labelled files have them too.", f"{left_out:,}")
    if not taught:
        raise NerliftError("The raw text is empty, or all of it is in the labelled files. Give other text.")
    repeats = min(max(round(_LABELLED_SHARE * len(taught) / max(len(labelled), 1)), 1), _MOST_REPEATS)
    return [*labelled * repeats, *taught]


def teacher_vectors(teacher: Tagger, dim: int = 200) -> WordVectors | None:
    """Return `subword` vectors from a transformer's own input vectors, or else the teacher's word vectors."""
    base = teacher.model.network.base
    if not isinstance(base, TransformerBase):
        return base.vectors
    return piece_vectors(base.name, base.words.table.detach().cpu().numpy(), base.tokenizer, dim)


def _pieces(raw: Iterable[str | Sentence]) -> list[Sentence]:
    if isinstance(raw, str):
        raise NerliftError("teach takes a list of texts, not one string. For a file, pass its lines.")
    pieces, size = [], 0
    # Words and offsets repeat, so each is held once.
    shared: dict[tuple[int, int], tuple[int, int]] = {}
    for text in raw:
        record = tokenise(text) if isinstance(text, str) else text
        if (size := size + len(record)) > MOST_TOKENS:
            raise NerliftError(f"The raw text has more than {MOST_TOKENS:,} tokens. Give a part of it.")
        for piece in training_sentences([record]):
            tokens, offsets = map(intern, piece.tokens), map(shared.setdefault, piece.offsets, piece.offsets)
            pieces.append(Sentence([*tokens], (), piece.text, [*offsets], piece.columns, piece.document))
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
        others = [
            span
            for span in found.spans
            if span.label not in types
            and not any(own.start < span.end and span.start < own.end for own in sentence.spans)
        ]
        completed.append(replace(sentence, spans=[*sentence.spans, *others]))
    return completed
