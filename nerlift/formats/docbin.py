"""spaCy's DocBin. A document's number stands in for its line."""

import zlib
from collections.abc import Iterator
from typing import Any

from nerlift.errors import NerliftError
from nerlift.formats import limits
from nerlift.formats.decoding import check_size
from nerlift.formats.offsets import Mark
from nerlift.formats.read_options import Reading
from nerlift.formats.span_repair import from_marks
from nerlift.text.sentence import Sentence


def parse_docbin(content: bytes, reading: Reading) -> Iterator[Sentence]:
    try:
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab
    except ImportError:
        raise NerliftError(f"{reading.name} needs spaCy to be read: pip install 'nerlift[spacy]'") from None
    try:
        check_size(len(zlib.decompressobj().decompress(content, limits.UNPACKED_BYTES + 1)), reading.name)
        for number, doc in enumerate(DocBin().from_bytes(content).get_docs(Vocab()), 1):
            if (spans := _spans(doc, reading, number)) is not None:
                marks = [Mark(each.start_char, each.end_char, each.label_, number) for each in spans]
                offsets = [(token.idx, token.idx + len(token)) for token in doc]
                columns = {"pos": [token.tag_ for token in doc]} if all(token.tag_ for token in doc) else {}
                yield from_marks(reading, number, doc.text, marks, offsets, columns, is_raw=reading.labelled)
    except NerliftError:
        raise
    except Exception as error:  # spaCy has no error of its own for a damaged file.
        raise NerliftError(
            f"{reading.name} is not a spaCy DocBin ({type(error).__name__}). Save it again."
        ) from None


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
