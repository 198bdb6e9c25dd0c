"""OntoNotes 5.0 as the LDC ships it: `.name` files, a tokenised sentence a line, with ENAMEX tags."""

import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import PurePath

from nerlift.formats.content import Content
from nerlift.formats.files.enamex import split_at_tags
from nerlift.formats.read_options import Reading
from nerlift.formats.repairs.draft import Draft, Mark
from nerlift.text.sentence import joined_offsets

SUFFIX = ".name"

_ESCAPES = dict(zip("LRB RRB LSB RSB LCB RCB LAB RAB AMP".split(), "()[]{}<>&", strict=True))  # noqa: SIM905
_ESCAPE = re.compile(f"-({'|'.join(_ESCAPES)})-")


def parse(content: Content, reading: Reading) -> Iterator[Draft]:
    document = PurePath(content.name).stem
    for line, text in content.numbered_lines():
        if opening := re.fullmatch(r'<DOC DOCNO="([^"@]*+).*>', text := text.strip()):
            document = opening[1]
        elif text and text != "</DOC>":
            yield _sentence(reading, line, text, document)


def _sentence(reading: Reading, line: int, text: str, document: str) -> Draft:
    pieces, spans = split_at_tags(reading, line, text)
    words = [_ESCAPE.sub(lambda escape: _ESCAPES[escape[1]], piece).split() for piece in pieces]
    tokens = [token for piece in words for token in piece]
    starts, offsets, marks = [0, *accumulate(map(len, words))], joined_offsets(tokens), []
    for first, last, label in spans if reading.labelled else ():
        if starts[first] == starts[last]:
            raise reading.error(line, f"an entity of type {label!r} holds no token. Correct its tags.")
        marks.append(Mark(offsets[starts[first]][0], offsets[starts[last] - 1][1], label, line))
    for _ in re.findall(r"<ENAMEX[^<>]*_OFF=", text):
        reading.note("entities that are part of a token, read as the whole token", line)
    return Draft(line, " ".join(tokens), marks, tokens, offsets=offsets, document=document, is_exact=True)
