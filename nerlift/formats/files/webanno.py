"""WebAnno TSV 3, as INCEpTION exports it: each sentence's text, then a row for each token."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePath

from nerlift.formats import names
from nerlift.formats.content import Content
from nerlift.formats.read_options import Reading, brief
from nerlift.formats.repairs.draft import Draft, Mark
from nerlift.formats.repairs.offsets import quotes, utf16_places

_TOKEN = re.compile(r"\d+-\d+(?:\.\d+)? *\t *(\d{1,12})-(\d{1,12}) *\t")
_QUOTED = re.compile(r'^"(.*)"$')
_STACKED = re.compile(r"(?:\\.|[^|\\])++")
_NUMBERED = re.compile(r"(.*)(?<!\\)\[(\d+)\]")
_ESCAPE = re.compile(r"\\(.)")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "b": "\b"}
_FIRST_FEATURE = 3

# A token's line, its offsets in the whole document, and its cells.
_Row = tuple[int, int, int, list[str]]


def parse(content: Content, reading: Reading) -> Iterator[Draft]:
    layers: list[str] = []
    texts: list[str] = []
    rows: list[_Row] = []
    column = None
    for line, text in chain(content.numbered_lines(), [(0, "#Text=")]):
        if text.startswith('"'):  # A spreadsheet has saved it.
            text = "\t".join(
                _QUOTED.sub(lambda cell: cell[1].replace('""', '"'), cell) for cell in text.split("\t")
            )
        if text.startswith("#Text="):
            if rows:
                column = column or (_label_column(layers, reading) if reading.labelled else None)
                yield _sentence("\n".join(texts), rows, column, reading, PurePath(content.name).stem)
                texts, rows = [], []
            texts.append(_unescaped(text.removeprefix("#Text=").rstrip("\t")))
        elif text.startswith("#T_SP="):
            layers.append(text.removeprefix("#T_SP=").strip())
        elif (token := _TOKEN.match(text)) and texts:
            rows.append((line, int(token[1]), int(token[2]), text.split("\t")))
        elif text.strip() and not text.startswith("#"):
            raise reading.error(
                line, f"{brief(text)} is not a token's row below a #Text= line. Export the document again."
            )


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: _CONTROLS.get(escape[1], escape[1]), text)


def _label_column(layers: list[str], reading: Reading) -> int:
    """Span layers come first, with a column for each feature, or one column if they have none."""
    features = [
        (layer.rpartition(".")[2], feature, layer.startswith("de.tudarmstadt."))
        for layer, *own in (each.split("|") for each in layers)
        for feature in own or [""]
    ]
    if (option := reading.options.tag_column) is not None:
        wanted = names.plain(str(option))
        found = [
            at
            for at, (layer, feature, _) in enumerate(features)
            if wanted in (*map(names.plain, (layer, feature, layer + feature)), str(at + _FIRST_FEATURE + 1))
        ]
    else:
        found = [at for at, (layer, _, _) in enumerate(features) if layer == "NamedEntity"]
        found = found or [at for at, (_, _, is_built_in) in enumerate(features) if not is_built_in]
    found = [at for at in found if names.plain(features[at][1]) in ("value", *names.TYPE)] or found
    if len(found) != 1:
        choices = ", ".join(f"{layer}.{feature}" for layer, feature, _ in features) or "the file has none"
        raise reading.error(1, f"name the feature that holds the entities with --tag-column: {choices}.")
    return found[0] + _FIRST_FEATURE


def _sentence(text: str, rows: list[_Row], column: int | None, reading: Reading, document: str) -> Draft:
    draft = Draft(rows[0][0], text, is_exact=True, document=document if reading.part else None)
    place, origin = utf16_places(text), rows[0][1]
    marks: dict[object, Mark] = {}
    for line, start, end, cells in rows if column else ():
        if column is None or column >= len(cells):
            raise reading.error(line, "the row lacks columns that the header declares. Export it again.")
        start, end = place(start - origin), place(end - origin)
        for value in _STACKED.findall(cells[column].strip()) if cells[column].strip() != "_" else ():
            if not (0 <= start <= end <= len(text) and quotes(_unescaped(cells[2]), text[start:end])):
                draft.fault = (
                    f"{brief(cells[2])} is not at {cells[1]} in its #Text= line. Correct that.",
                    line,
                )
            # The tokens of one entity share a number.
            numbered = _NUMBERED.fullmatch(value)
            label, key = numbered.groups() if numbered else (value, len(marks))
            first = marks.get(key, Mark(start, end, label, line))
            marks[key] = Mark(min(first.start, start), max(first.end, end), label, first.line)
    for mark in marks.values():
        if mark.label.strip() in ("*", ""):
            reading.note("spans with no type, left out", mark.line)
    typed = (mark for mark in marks.values() if mark.label.strip() not in ("*", ""))
    draft.marks = [Mark(mark.start, mark.end, _unescaped(mark.label), mark.line) for mark in typed]
    return draft
