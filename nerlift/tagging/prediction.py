"""From texts to entities. `tag`, `eval`, dev checks and test scores all come through `predict`."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from nerlift.errors import NerliftError
from nerlift.garbage import collector_paused
from nerlift.nn.text import Text
from nerlift.tagging.kept_types import merge_parts
from nerlift.text.alignment import columns_for, covering_tokens, split_at
from nerlift.text.document import Document, document_of
from nerlift.text.segmenting.segmenter import Segmented
from nerlift.text.segmenting.windows import merge_windows
from nerlift.text.sentence import Entity, Sentence, Span, columns_between, spans_of

if TYPE_CHECKING:  # An exported model runs this file with no torch.
    from nerlift.tagging.model import Model

Texts = Iterable[str | Sequence[str] | Sentence]


class Tagged(NamedTuple):
    """A text's entities, the probability that all of its labelling is right, and how it was cut."""

    entities: list[Entity]
    confidence: float
    segmented: Segmented

    @property
    def spans(self) -> list[Span]:
        """The entities as spans of characters."""
        return spans_of(self.entities)

    def judged_by(self, record: Sentence) -> Tagged:
        """Return it without the entities of which the record's labels say nothing."""
        if record.partial is None:
            return self
        return self._replace(entities=[e for e in self.entities if record.judges(e.start, e.end, e.label)])

    def applied_to(self, record: Sentence) -> Sentence:
        """Return the record that was tagged, with the model's tokens and entities in place of its own."""
        tokens, offsets, spans = self.segmented.tokens, self.segmented.token_offsets, self.spans
        fitted = covering_tokens(offsets, spans)
        if [(offsets[a][0], offsets[b - 1][1], label) for a, b, label in fitted] != spans:
            # A kept model cuts text in its own way.
            offsets = split_at(record.text, offsets, (edge for span in spans for edge in span[:2]))
            tokens, fitted = (
                [record.text[start:end] for start, end in offsets],
                covering_tokens(offsets, spans),
            )
        return replace(
            record,
            tokens=tokens,
            spans=fitted,
            offsets=offsets,
            columns=columns_for(offsets, record.columns, record.offsets),
            scores=[entity.score or 0.0 for entity in self.entities],
            overlapped=(),
        )


@collector_paused()
def predict(
    model: "Model", texts: Texts, min_score: float = 0.0, labels: Collection[str] | None = None
) -> list[Tagged]:
    """Tag texts of any length and number, with a model in evaluation mode."""
    if isinstance(texts, str):
        raise NerliftError("tag takes a list of texts. For one text, write tag([text])[0].")
    documents, parts = [*map(document_of, texts)], model.parts
    by_part = [_predict(part, documents) for part in parts]
    if not min_score and not model.kept:
        return by_part[0]
    words = [tagged.segmented.words for tagged in by_part[-1]]
    merged = merge_parts(parts, words, [[tagged.entities for tagged in found] for found in by_part])
    wanted = model.labels if labels is None else labels
    return [
        Tagged(
            [entity for entity in entities if entity.label in wanted and (entity.score or 0) >= min_score],
            prod(tagged.confidence for tagged in found),
            found[-1].segmented,
        )
        for entities, *found in zip(merged, *by_part, strict=True)
    ]


def judged(found: Sequence[Tagged], gold: Sequence[Sequence[Span]]) -> list[tuple[float, bool]]:
    """Return each entity's score, and whether it is right."""
    return [
        (entity.score or 0.0, (entity.start, entity.end, entity.label) in right)
        for tagged, right in zip(found, map(set, gold), strict=True)
        for entity in tagged.entities
    ]


def _predict(part: "Model", documents: Sequence[Document]) -> list[Tagged]:
    texts = [*map(part.segmenter.segment, documents)]
    words, columns = [], []
    for text in texts:
        if not text.windows:
            words.append(text.words)
            columns.append(text.columns)
        for start, end, _, _ in text.windows:
            words.append(text.words[start:end])
            columns.append(columns_between(text.columns, start, end))
    predictions, found = iter(part.network.predict(Text(words, columns))), []
    for text in texts:
        if text.windows:
            by_window, their_scores, confidences = zip(*islice(predictions, len(text.windows)), strict=True)
            (spans, scores), confidence = (
                merge_windows(text.windows, by_window, their_scores),
                prod(confidences),
            )
        else:
            spans, scores, confidence = next(predictions)
        found.append(Tagged(text.entities(spans, scores) if spans else [], confidence, text))
    return found
