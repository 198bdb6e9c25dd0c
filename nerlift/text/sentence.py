"""Sentences and spans: the one form of labelled text inside the program."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nerlift.errors import NerliftError


class Span(NamedTuple):
    """The tokens `tokens[start:end]`, which name one entity of type `label`."""

    start: int
    end: int
    label: str


class Entity(NamedTuple):
    """A span as users see it: `start` and `end` count code points in the text."""

    text: str
    label: str
    start: int
    end: int
    score: float | None = None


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
    """

    tokens: Sequence[str]
    spans: Sequence[Span] = ()
    text: str = ""
    offsets: Sequence[tuple[int, int]] = ()
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict, hash=False)
    document: str | None = field(default=None, compare=False)
    fields: Mapping[str, Any] = field(default_factory=dict, compare=False)
    line: int | None = field(default=None, compare=False)
    scores: Sequence[float] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        if isinstance(self.tokens, str):
            raise NerliftError(f"Sentence takes a list of tokens, not the string {self.tokens[:40]!r}.")
        object.__setattr__(self, "tokens", tuple(self.tokens))
        object.__setattr__(self, "spans", tuple(sorted(map(Span._make, self.spans))))
        if self.tokens and not self.offsets:
            object.__setattr__(self, "text", " ".join(self.tokens))
            object.__setattr__(self, "offsets", joined_offsets(self.tokens))
        object.__setattr__(self, "offsets", tuple(self.offsets))
        free_from = 0
        for span in self.spans:
            if not free_from <= span.start < span.end <= len(self.tokens):
                raise NerliftError(
                    f"{span} is empty, overlaps another or lies outside the {len(self.tokens)} tokens of "
                    f"{self.text[:40]!r}. A span is (first token, last token + 1, label)."
                )
            free_from = span.end

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def entities(self) -> list[Entity]:
        scores: Sequence[float | None] = self.scores or [None] * len(self.spans)
        bounds = [(self.offsets[span.start][0], self.offsets[span.end - 1][1]) for span in self.spans]
        return [
            Entity(self.text[start:end], span.label, start, end, score)
            for span, (start, end), score in zip(self.spans, bounds, scores, strict=True)
        ]


def joined_offsets(tokens: Sequence[str]) -> list[tuple[int, int]]:
    """Return each token's place in `" ".join(tokens)`."""
    offsets, start = [], 0
    for token in tokens:
        offsets.append((start, start + len(token)))
        start += len(token) + 1
    return offsets
