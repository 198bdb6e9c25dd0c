"""The spaCy component `nerlift`. spaCy imports this whenever it starts, so torch waits for first use."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.scorer import get_ner_prf
from spacy.tokens import Doc, Span, SpanGroup
from spacy.util import minibatch

import nerlift

if TYPE_CHECKING:
    from nerlift.tagging.tagger import Tagger
    from nerlift.text.sentence import Entity


class EntityTagger(Pipe):
    """Sets `doc.ents`, and keeps all that it found in `doc.spans[name]`, with `attrs["scores"]`.

    The model opens on first use: `spacy.load` builds a component before it gives it its saved copy.
    """

    def __init__(
        self, name: str, location: str, device: str | None, min_score: float, overwrite_ents: bool
    ) -> None:
        self.name, self.location, self.device = name, location, device
        self.min_score, self.overwrite_ents = min_score, overwrite_ents
        self.scorer = get_ner_prf
        self._tagger: Tagger | None = None
        self._process = os.getpid()

    @property
    def tagger(self) -> "Tagger":
        if self._tagger is None:
            if os.getpid() != self._process:
                import torch

                # A worker of `n_process` would wait for ever for its parent's threads.
                torch.set_num_threads(1)
            self._tagger = nerlift.load(self.location, self.device)
        return self._tagger

    @property
    def labels(self) -> tuple[str, ...]:
        return self.tagger.labels

    @property
    def hide_labels(self) -> bool:
        # Otherwise `spacy.load` asks for the labels before `from_disk`.
        return self._tagger is None

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            found = self.tagger.tag([doc.text for doc in docs], self.min_score)
            for doc, entities in zip(docs, found, strict=True):
                doc.spans[self.name] = group = _aligned(doc, entities, self.name)
                _add_ents(doc, [*group], self.overwrite_ents)
                yield doc

    def to_disk(self, path: str | Path, **_: Any) -> None:
        from nerlift.storage import atomic
        from nerlift.tagging.folder import save_model

        with atomic(folder := Path(path, "model")) as draft:
            save_model(self.tagger.model, draft)
            if folder.exists():
                shutil.rmtree(folder)

    def from_disk(self, path: str | Path, **_: Any) -> Self:
        self._tagger = nerlift.load(Path(path, "model"), self.device)
        return self


@Language.factory(
    "nerlift",
    assigns=["doc.ents", "doc.spans", "token.ent_iob", "token.ent_type"],
    default_config={"device": None, "min_score": 0.0, "overwrite_ents": False},
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_tagger(
    nlp: Language, name: str, model: str, device: str | None, min_score: float, overwrite_ents: bool
) -> EntityTagger:
    return EntityTagger(name, model, device, min_score, overwrite_ents)


def _aligned(doc: Doc, entities: Sequence["Entity"], name: str) -> SpanGroup:
    """Widen each entity to whole tokens of spaCy's, so two may come to overlap."""
    spans = [doc.char_span(e.start, e.end, e.label, alignment_mode="expand") for e in entities]
    scores = [entity.score for entity in entities]
    return SpanGroup(doc, name=name, spans=cast(list[Span], spans), attrs={"scores": scores})


def _add_ents(doc: Doc, spans: Sequence[Span], overwrite: bool) -> None:
    """Where spans overlap, an earlier component's wins unless `overwrite`, and then the first."""
    # spaCy marks a token that may be in no entity as the start of one with no type.
    blocked = [doc[token.i : token.i + 1] for token in doc if token.ent_iob_ == "B" and not token.ent_type]
    earlier = [*doc.ents, *blocked]
    taken: set[int] = set()
    kept = []
    for span in [*spans, *earlier] if overwrite else [*earlier, *spans]:
        if taken.isdisjoint(tokens := range(span.start, span.end)):
            taken.update(tokens)
            kept.append(span)
    doc.set_ents([span for span in kept if span.label], blocked=[span for span in kept if not span.label])
