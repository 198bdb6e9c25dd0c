"""spaCy's Docs, and a DocBin of them. A document's number stands in for its line."""

import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from nerlift.errors import NerliftError
from nerlift.formats import limits
from nerlift.formats.content import Content
from nerlift.formats.decoding import check_size
from nerlift.formats.read_options import Reading
from nerlift.formats.repairs.draft import Draft, Mark


def parse(content: Content, reading: Reading) -> Iterator[Draft]:
    try:
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab
    except ImportError:
        raise reading.refusal("needs spaCy to be read: pip install 'nerlift[spacy]'") from None
    with content.seekable() as file:
        packed = file.read()
    try:
        check_size(len(zlib.decompressobj().decompress(packed, limits.UNPACKED_BYTES + 1)), content.name)
        yield from parse_docs(DocBin().from_bytes(packed).get_docs(Vocab()), reading)
    except NerliftError:
        raise
    except Exception as error:  # spaCy has no error of its own for a damaged file.
        raise reading.refusal(f"is not a spaCy DocBin ({type(error).__name__}). Save it again.") from None


def parse_docs(docs: Iterable[Any], reading: Reading) -> Iterator[Draft]:
    for number, doc in enumerate(docs, 1):
        if (spans := _spans(doc, reading, number)) is not None:
            tokens = [token for token in doc if not token.text.isspace()]
            yield Draft(
                number,
                doc.text,
                [Mark(span.start_char, span.end_char, span.label_, number) for span in spans],
                [token.text for token in tokens],
                offsets=[(token.idx, token.idx + len(token)) for token in tokens],
                columns={"pos": tuple(t.tag_ for t in tokens)} if doc and all(t.tag_ for t in doc) else {},
                is_raw=reading.labelled,
                is_exact=True,
            )


def _spans(doc: Any, reading: Reading, number: int) -> list[Any] | None:
    group = reading.options.tag_column
    if not reading.labelled:
        return []
    if not (doc.has_annotation("ENT_IOB") if group is None else group in doc.spans):
        groups = f" (--tag-column reads one of the span groups {sorted(doc.spans)})" if doc.spans else ""
        reading.note(f"documents with no entity annotation{groups}, left out", number)
        return None
    if group is None and not doc.has_annotation("ENT_IOB", require_complete=True):
        reading.note("documents with tokens marked as unknown, which are read as O", number)
    spans = doc.ents if group is None else doc.spans[group]
    for _ in (span for span in spans if not span.label_):
        reading.note("spans with no type, left out", number)
    return [span for span in spans if span.label_]
