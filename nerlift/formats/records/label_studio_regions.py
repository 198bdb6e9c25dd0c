"""Label Studio's regions in plain text, in a dialogue and in HTML, as spans of one text."""

import re
from bisect import bisect_left, bisect_right
from html.parser import HTMLParser
from itertools import accumulate, islice
from typing import Any

from nerlift.formats.records.annotation import Record, dicts_in
from nerlift.formats.repairs.offsets import quotes, utf16_places

_LABEL_KEYS = ("labels", "hypertextlabels", "paragraphlabels")
_FARTHEST_SHIFT = 500
_HTML = re.compile(r"\s*<[!a-zA-Z].*</\w+>\s*", re.DOTALL)
_BLOCKS = re.compile(r"p|div|li|t[dhr]|h\d|blockquote|pre|section|article|d[dt]|hr|title")


def is_region(value: Any) -> bool:
    return isinstance(value, dict) and "start" in value


def is_labelled(region: Record) -> bool:
    """Other results repeat a region's offsets, only to describe it further."""
    return any(key in region for key in (*_LABEL_KEYS, "taxonomy"))


def holds_turns(value: Any) -> bool:
    turns = dicts_in(value)
    return bool(turns) and all(isinstance(turn.get("text"), str) and "label" not in turn for turn in turns)


def text_and_spans(shown: Any, regions: list[Record], may_be_html: bool) -> tuple[str, list[Record]]:
    spans = _with_labels(regions)
    if not isinstance(shown, str):
        turns = [turn["text"] for turn in dicts_in(shown)]
        starts = [*accumulate((len(turn) + 1 for turn in turns), initial=0)]
        text = "\n".join(turns)
        return text, [_in_turns(span, turns, starts, text) for span in spans]
    if any("startOffset" in span for span in spans) or (not spans and may_be_html and _HTML.fullmatch(shown)):
        page = _Page(shown)
        return page.text, [page.placed(span) for span in spans]
    return shown, spans


def _with_labels(regions: list[Record]) -> list[Record]:
    """A taxonomy gives the type of a region that has no other: the last name on its path."""

    def place(region: Record) -> str:
        return str([region.get(key) for key in ("start", "end", "startOffset", "endOffset")])

    spans = [{**each, "label": each[key]} for each in regions for key in _LABEL_KEYS if key in each]
    if len(spans) < len(regions):
        labelled = {*map(place, spans)}
        for region in regions:
            if place(region) not in labelled and isinstance(paths := region.get("taxonomy"), list):
                spans.append(
                    {**region, "label": [p[-1] if isinstance(p, list) and p else None for p in paths]}
                )
    return spans


def _in_turns(span: Record, turns: list[str], starts: list[int], text: str) -> Record:
    """`start` and `end` number the turns, and each offset counts within its turn."""
    try:
        edges = [(int(span[edge]), int(span[f"{edge}Offset"])) for edge in ("start", "end")]
        start, end = (starts[turn] + offset for turn, offset in edges)
        if not quotes(str(span.get("text", text[start:end])), text[start:end]):
            start, end = (starts[turn] + utf16_places(turns[turn])(offset) for turn, offset in edges)
    except KeyError, ValueError, TypeError, IndexError, OverflowError:
        return {**span, "start": None}
    return {**span, "start": start, "end": end}


class _Page(HTMLParser):
    """The text of a page. `globalOffsets` count its text nodes, and each `<br>` as one character."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self._size = 0
        # Where a line break is added, so that the words of two blocks do not run together.
        self._added: list[int] = []
        self._is_code = False
        try:
            self.feed(html)
            self.close()
        except AssertionError:  # The parser's answer to a broken declaration.
            self._pieces, self._added = [html], []
        self.text = "".join(self._pieces)

    def handle_data(self, data: str) -> None:
        self._pieces.append(" " * len(data) if self._is_code else data)
        self._size += len(data)

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self.handle_endtag(tag)
        self._is_code = tag in ("script", "style")
        if tag == "br":
            self.handle_data("\n")

    def handle_endtag(self, tag: str) -> None:
        self._is_code = False
        if _BLOCKS.fullmatch(tag) and self._pieces and not self._pieces[-1][-1:].isspace():
            self._pieces.append("\n")
            self._added.append(self._size)

    def placed(self, span: Record) -> Record:
        start = end = None
        match span.get("globalOffsets"):
            case {"start": int() as first, "end": int() as last} if 0 <= first <= len(self.text):
                start, end = first + bisect_right(self._added, first), last + bisect_left(self._added, last)
        quote = span.get("text")
        if isinstance(quote, str) and (start is None or not quotes(quote, self.text[start:end])):
            # A browser drops some of the page's spaces, and old versions wrote no global offsets.
            words = re.compile(r"\s+".join(map(re.escape, quote.replace("\\n", " ").split())))
            if start is not None:
                near, reach = start, _FARTHEST_SHIFT + len(quote)
                places = [
                    match.span() for match in words.finditer(self.text, max(near - reach, 0), near + reach)
                ]
                start, end = min(places, key=lambda place: abs(place[0] - near), default=(start, end))
            elif len(places := [match.span() for match in islice(words.finditer(self.text), 2)]) == 1:
                start, end = places[0]
        return {**span, "start": start, "end": end}
