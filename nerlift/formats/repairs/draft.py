"""A record as its file gives it. Every format yields these, and the repairs make sentences of them."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from nerlift.text.sentence import Columns, Offsets, Span


class BadSpan(Exception):
    """Costs its record, not the file. The arguments are the message and, if it has its own, the line."""


class Mark(Struct, frozen=True, gc=False):
    """A labelled range of a text. `quote` is the file's own copy of that range."""

    start: int
    end: int
    label: str
    line: int
    quote: str | None = None


class Review(Struct, frozen=True):
    """Where one annotation stands among the others of its text.

    Attributes:
        task: Equal for the annotations of one text.
        rank: The highest wins: ground truth first, then the latest.
        session: Set where annotations add to each other. It names the pass that made this one.
        is_partial: The person judged these spans alone, and not the rest of the text.
        rejected: The spans that they said no to.
    """

    task: Hashable
    rank: tuple[bool, float] = (False, 0.0)
    session: str | None = None
    is_partial: bool = False
    rejected: Sequence[Span] = ()


class Draft(Struct):
    """Text with `marks`, or `tokens` with `spans`. See `Sentence` for the attributes that it shares.

    Attributes:
        offsets: None if `text` is the tokens joined by spaces, or has no tokens yet.
        is_exact: The marks count code points for certain.
        is_imported: The labels came into a labelling tool with the text, unless the file has no others.
        fault: The arguments of a `BadSpan`.
        number: The record's place in its file, where it shares its line with another.
        part: The file of a folder that holds it.
    """

    line: int
    text: str = ""
    marks: Sequence[Mark] = ()
    tokens: Sequence[str] | None = None
    spans: Sequence[tuple[int, int, str]] = ()
    offsets: Offsets | None = None
    columns: Columns = {}
    document: str | None = None
    fields: Mapping[str, Any] = {}
    is_raw: bool = False
    is_exact: bool = False
    is_imported: bool = False
    review: Review | None = None
    fault: tuple[Any, ...] = ()
    number: int = 0
    part: str = ""
