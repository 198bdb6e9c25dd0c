"""Sentences and spans: the one form of labelled text inside the program."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from nerlift.errors import NerliftError

Offsets = Sequence[tuple[int, int]]
Columns = Mapping[str, Sequence[str]]


class Span(NamedTuple):
    """One entity of type `label`: a range of tokens or, wherever it is scored, of characters."""

    start: int
    end: int
    label: str

    def overlaps(self, start: int, end: int) -> bool:
        return self.start < end and start < self.end


_span_of = functools.partial(tuple.__new__, Span)


class Entity(NamedTuple):
    """A span as users see it: `start` and `end` count code points in the text."""

    text: str
    label: str
    start: int
    end: int
    score: float | None = None


class Origin(NamedTuple):
    """Which piece of which long record a sentence is, and the spaces that stood before it there."""

    record: str
    number: int
    gap: str


class Partial(NamedTuple):
    """What a sentence's labels leave open.

    Attributes:
        types: The only types that anybody looked for, or `None` for all.
        skips: Mentions of those types may be unmarked too.
        rates: If it is known, how many of each type's are unmarked in a token of such text.
        rejected: Spans of characters that are known to be wrong.
    """

    types: frozenset[str] | None = None
    skips: bool = False
    rates: Mapping[str, float] = {}
    rejected: Sequence[Span] = ()


@dataclass(frozen=True, slots=True)
class Sentence:
    """Tokens and their spans. One record of a file is one `Sentence`, however long.

    Attributes:
        spans: `(start, end, label)` in tokens. They may not overlap.
        text: What the tokens were cut from. By default, the tokens joined by spaces.
        offsets: Each token's `(start, end)` in `text`. Give it together with `text`.
        columns: Other per-token columns, such as `pos` and `chunk`.
        document: Equal for the sentences of one document; `None` for one that stands alone.
        fields: The record's other fields, which pass through to the output.
        line: Where the record starts in its file.
        scores: For predicted spans, the probability of each.
        is_raw: The text came without tokens. A model then ignores `tokens`, which end wherever the labels
            do, and cuts the text itself.
        overlapped: Labels that overlap one of `spans`, in characters. They are scored, but not trained on.
        partial: `None` if every entity is marked.
    """

    can_be_cut: ClassVar[bool] = True

    tokens: Sequence[str]
    spans: Sequence[Span] = ()
    text: str = ""
    offsets: Offsets = ()
    columns: Columns = field(default_factory=dict, hash=False)
    document: str | None = field(default=None, compare=False)
    fields: Mapping[str, Any] = field(default_factory=dict, compare=False)
    line: int | None = field(default=None, compare=False)
    scores: Sequence[float] = field(default=(), compare=False)
    is_raw: bool = field(default=False, compare=False, kw_only=True)
    overlapped: Sequence[Span] = field(default=(), compare=False, kw_only=True)
    partial: Partial | None = field(default=None, compare=False, kw_only=True, repr=False)
    origin: Origin | None = field(default=None, compare=False, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        tokens, assign = self.tokens, object.__setattr__
        if type(tokens) is not tuple:
            if isinstance(tokens, str):
                raise NerliftError(f"Sentence takes a list of tokens, not the string {tokens[:40]!r}.")
            assign(self, "tokens", tokens := tuple(tokens))
        if tokens and not self.offsets:
            assign(self, "text", " ".join(tokens))
            assign(self, "offsets", tuple(joined_offsets(tokens)))
        else:
            assign(self, "offsets", tuple(self.offsets))
        assign(self, "spans", spans := tuple(sorted(map(_span_of, self.spans))))
        free_from = 0
        for span in spans:
            start, end, _ = span
            if not free_from <= start < end <= len(tokens):
                raise NerliftError(
                    f"{span} is empty, overlaps another or lies outside the {len(self.tokens)} tokens of "
                    f"{self.text[:40]!r}. A span is (first token, last token + 1, label)."
                )
            free_from = end

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def character_spans(self) -> list[Span]:
        """`spans`, as ranges of `text`."""
        offsets = self.offsets
        return [Span(offsets[start][0], offsets[end - 1][1], label) for start, end, label in self.spans]

    @property
    def gold_spans(self) -> list[Span]:
        """Every label that a tagger is scored against, as a range of `text`."""
        return [*self.character_spans, *self.overlapped]

    def judges(self, start: int, end: int, label: str) -> bool:
        """Whether the labels say if an entity at these characters is right. No other is scored."""
        if (partial := self.partial) is None or (start, end, label) in partial.rejected:
            return True
        if any(span.overlaps(start, end) for span in self.character_spans):
            return True
        return not partial.skips and (partial.types is None or label in partial.types)

    def partial_with(self, rejected: Sequence[Span]) -> Partial | None:
        """Return `partial` for a copy whose text is another, and in which the rejected spans are these."""
        return self.partial._replace(rejected=rejected) if self.rejected and self.partial else self.partial

    @property
    def rejected(self) -> Sequence[Span]:
        return self.partial.rejected if self.partial else ()

    @property
    def entities(self) -> list[Entity]:
        scores: Sequence[float | None] = self.scores or [None] * len(self.spans)
        return [
            Entity(self.text[start:end], label, start, end, score)
            for (start, end, label), score in zip(self.character_spans, scores, strict=True)
        ]


def columns_between(columns: Columns, start: int, end: int) -> Columns:
    return {name: values[start:end] for name, values in columns.items()}


def spans_of(entities: Iterable[Entity]) -> list[Span]:
    return [Span(entity.start, entity.end, entity.label) for entity in entities]


def joined_offsets(tokens: Sequence[str]) -> list[tuple[int, int]]:
    """Return each token's place in `" ".join(tokens)`."""
    end = -1
    return [(end + 1, end := end + 1 + len(token)) for token in tokens]
