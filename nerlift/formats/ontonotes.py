"""OntoNotes 5.0 as the LDC ships it: `.name` files, a tokenised sentence a line, with ENAMEX tags."""

import re
from collections.abc import Iterator
from pathlib import Path

from nerlift.formats.decoding import read_lines
from nerlift.formats.offsets import Mark
from nerlift.formats.read_options import Reading, brief
from nerlift.formats.span_repair import from_marks
from nerlift.text.sentence import Sentence, joined_offsets

SUFFIX = ".name"

_TAG = re.compile(r"(</?ENAMEX\b[^<>]*>)")
_TYPE = re.compile(r'\bTYPE="([^"]+)"')
_ESCAPES = dict(zip("LRB RRB LSB RSB LCB RCB LAB RAB AMP".split(), "()[]{}<>&", strict=True))  # noqa: SIM905
_ESCAPE = re.compile(f"-({'|'.join(_ESCAPES)})-")


def holds_ontonotes(path: Path) -> bool:
    if path.is_dir():
        return any(path.rglob(f"[!.]*{SUFFIX}")) and not any(path.rglob("*.ann"))
    return path.suffix == SUFFIX


def parse_ontonotes(path: Path, reading: Reading) -> Iterator[Sentence]:
    """`path` is one file, or a folder of them at any depth."""
    for file in sorted(path.rglob(f"[!.]*{SUFFIX}")) if path.is_dir() else [path]:
        reading.part = file.relative_to(path).as_posix() if path.is_dir() else ""
        document = file.stem
        for line, text in enumerate(map(str.strip, read_lines(file, reading.options.encoding)), 1):
            if opening := re.fullmatch(r'<DOC DOCNO="([^"@]*).*>', text):
                document = opening[1]
            elif text and text != "</DOC>":
                yield _sentence(reading, line, text, document)
    reading.part = ""


def _sentence(reading: Reading, line: int, text: str, document: str) -> Sentence:
    tokens: list[str] = []
    opened: list[tuple[int, str]] = []
    spans = []
    for place, piece in enumerate(_TAG.split(text)):
        if place % 2 == 0:
            tokens += _ESCAPE.sub(lambda escape: _ESCAPES[escape[1]], piece).split()
        elif label := _TYPE.search(piece):
            opened.append((len(tokens), label[1]))
            if "_OFF=" in piece:
                reading.note("entities that are part of a token, read as the whole token", line)
        elif piece.startswith("</") and opened and opened[-1][0] < len(tokens):
            spans.append((*opened.pop(), len(tokens)))
        else:
            raise reading.error(line, f"{brief(piece)} has no TYPE, or closes no entity. Correct the tag.")
    if opened:
        raise reading.error(line, f"an entity of type {brief(opened[-1][1])} is not closed. Add </ENAMEX>.")
    offsets = joined_offsets(tokens)
    marks = [Mark(offsets[start][0], offsets[end - 1][1], label, line) for start, label, end in spans]
    return from_marks(
        reading, line, " ".join(tokens), marks if reading.labelled else [], offsets, {}, document=document
    )
