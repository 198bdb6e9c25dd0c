"""Which format a file is in, from its name and its first lines."""

import re
from collections import Counter
from pathlib import PurePath

from nerlift.formats.delimited import sample_rows
from nerlift.formats.read_options import ReadOptions
from nerlift.formats.tables import find_header
from nerlift.formats.tags import standard_tag

_SUFFIXES = {
    "conll": "conll conllu conllup conll03 conll2003 bio iob iob1 iob2 iobes bioes bilou bmes",
    "tsv": "tsv tab",
    "csv": "csv",
    "xlsx": "xlsx xlsm xls ods",
    "json": "json",
    "jsonl": "jsonl ndjson",
    "brat": "ann",
    "spacy": "spacy",
}
FORMATS = tuple(_SUFFIXES)

_JSON = re.compile(r'\s*(?:\[\s*)?(?:\{\s*"[^"\n]*"\s*:|\[\s*"(?:[^"\\]|\\.)*+"\s*,\s*[\[{])')
_CLEAR_TAG = re.compile(r"[BIESLUM]-[^\W\d]{2}|[bi]-[A-Z]{2}")
_SEPARATORS = {"\t": "tsv", ",": "csv", ";": "csv", " ": "conll"}


def format_of_name(name: str) -> str | None:
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix[1:]
    return next((kind for kind, suffixes in _SUFFIXES.items() if suffix in suffixes.split()), None)


def detect_format(name: str, head: str) -> str | None:
    """Return one of `FORMATS`, or None for raw text."""
    if kind := format_of_name(name):
        return kind
    if _JSON.match(head):
        return "json"
    if head.lstrip().startswith(("-DOCSTART-", "# global.columns", "# sent_id", "# newdoc")):
        return "conll"
    lines = re.split(r"\r\n?|\n", head)
    for separator, kind in _SEPARATORS.items():
        sample = [" ".join(line.split()) for line in lines] if separator == " " else lines
        if _is_table(sample, separator):
            return kind
    return None


def _is_table(lines: list[str], separator: str) -> bool:
    rows = sample_rows(lines, separator)
    header = find_header(rows, ReadOptions())
    if separator != " " and header is not None and len(rows) > header + 1:
        names, first = rows[header][1], rows[header + 1][1]
        if 1 < len(names) >= len(first) > 1 and all(
            re.fullmatch(r"(\w[\w #.:-]{0,30})?", name) for name in names
        ):
            return True
    tags = [
        ((len(cells), at), tag)
        for _, cells in rows
        for at, cell in enumerate(cells)
        if len(cells) > 1 and (tag := standard_tag(cell.strip())) and (tag == "O" or _CLEAR_TAG.match(tag))
    ]
    if not tags:
        return False
    (width, at), count = Counter(place for place, _ in tags).most_common(1)[0]
    found = {tag for place, tag in tags if place == (width, at)}
    if separator == "\t":
        return 3 * count >= len(rows)
    # Prose has lines such as "O Brasil venceu" and "Take the U-Bahn", but seldom both kinds in one place.
    mixed = "O" in found and len(found) > 1
    unmistakable = any(re.match("[BI]-[A-Z]{3}", tag) for tag in found) and width <= 4
    plain_column = count >= 5 or (count >= 2 and width == 2)
    return 2 * count >= len(rows) and (
        mixed or unmistakable or ("O" in found and at == width - 1 and plain_column)
    )
