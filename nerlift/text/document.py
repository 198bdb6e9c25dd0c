"""A text as a model is given it. It holds no labels, so nothing that cuts it can depend on them."""

from collections.abc import Sequence
from typing import NamedTuple

from nerlift.errors import NerliftError
from nerlift.text.sentence import Columns, Offsets, Sentence


class Document(NamedTuple):
    """Raw text, or text with the tokens that its owner cut it into.

    Attributes:
        offsets: The places of `tokens` and of the cells of `columns`. Empty for tokens joined by spaces.
    """

    text: str
    tokens: Sequence[str] | None = None
    offsets: Offsets = ()
    columns: Columns = {}  # noqa: RUF012


def document_of(text: str | Sequence[str] | Sentence) -> Document:
    if isinstance(text, str):
        return Document(text)
    if not isinstance(text, Sentence):
        try:
            return Document(" ".join(tokens := list(text)), tokens)
        except TypeError:
            raise NerliftError(f"tag takes strings or lists of strings, not {text!r:.60}.") from None
    if not text.is_raw:
        return Document(text.text, text.tokens, text.offsets, text.columns)
    return Document(text.text, None, text.offsets, text.columns) if text.columns else Document(text.text)
