"""MUC's inline tags, such as `<ENAMEX TYPE="PERSON">Ana</ENAMEX>`. Each line is a record."""

import html
import re
from collections.abc import Iterator

from nerlift.formats.content import Content
from nerlift.formats.read_options import Reading, brief
from nerlift.formats.repairs.draft import Draft, Mark

_TAG = re.compile(r"(<(?:/|[be]_)?(?:ENAMEX|TIMEX|NUMEX)\b[^<>]*+>)", re.IGNORECASE)
_TYPE = re.compile(r"""\bTYPE\s*=\s*(?:"([^"]+)"|'([^']+)'|([^\s"'>]+))""", re.IGNORECASE)
_NAME = re.compile(r"<(DOCNO|DOCID)>([^<]*+)</\1>", re.IGNORECASE)
_LAYOUT = re.compile(r"<[?!][^<>]*+>|</?(?:[A-Z][A-Z_\d]++|[psPS]|doc|text|body)(?:\s+\w+=[^<>]*+)?>")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,6});", re.IGNORECASE)
_MOST_LINES_OF_AN_ENTITY = 10


def parse(content: Content, reading: Reading) -> Iterator[Draft]:
    document, first, unclosed = None, 0, 0
    lines: list[str] = []
    for line, text in content.numbered_lines():
        if name := _NAME.search(text):
            document, text = name[2].strip() or None, _NAME.sub("", text)
        first = first if lines else line
        lines.append(text)
        unclosed += sum(-1 if _closes(tag) else 1 for tag in _TAG.findall(text))
        # In wrapped text, an entity or its tag may run on to the next line.
        is_cut = text.rfind("<") > text.rfind(">") and _TAG.match(text[text.rfind("<") :] + ">")
        unclosed += bool(is_cut)
        if unclosed <= 0 or len(lines) >= _MOST_LINES_OF_AN_ENTITY:
            yield from _record(reading, first, lines, document)
            lines, unclosed = [], 0
    yield from _record(reading, first, lines, document)


def _record(reading: Reading, line: int, lines: list[str], document: str | None) -> Iterator[Draft]:
    text, marks = "", []
    pieces, spans = split_at_tags(reading, line, "\n".join(lines).strip())
    places = [0]
    for piece in pieces:
        text += _ENTITY.sub(lambda entity: html.unescape(entity[0]), _LAYOUT.sub("", piece))
        places.append(len(text))
    if reading.labelled:
        marks = [Mark(places[first], places[last], label, line) for first, last, label in spans]
    if text.strip():
        yield Draft(line, text, marks, document=document, is_exact=True)


def _closes(tag: str) -> bool:
    return tag.lower().startswith(("</", "<e_"))


def split_at_tags(reading: Reading, line: int, text: str) -> tuple[list[str], list[tuple[int, int, str]]]:
    """Return the pieces of text between the tags, and each entity as a range of those pieces."""
    parts = _TAG.split(text)
    opened: list[tuple[int, str]] = []
    spans = []
    for piece, tag in enumerate(parts[1::2], 1):
        if _closes(tag) and opened:
            first, label = opened.pop()
            spans.append((first, piece, label))
        elif not _closes(tag) and (found := _TYPE.search(tag)):
            opened.append((piece, found[found.lastindex or 1]))
        else:
            raise reading.error(line, f"{brief(tag)} has no TYPE, or closes no entity. Correct the tag.")
    if opened:
        raise reading.error(line, f"an entity of type {brief(opened[-1][1])} is not closed. Add </ENAMEX>.")
    return parts[::2], spans
