"""Every format of file, and how each is recognised. A new one is a module in `files` and a line here."""

import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import PurePath
from typing import NamedTuple

from nerlift.formats.content import Content
from nerlift.formats.read_options import Reading
from nerlift.formats.repairs.draft import Draft
from nerlift.formats.tables.detection import table_format


class Format(NamedTuple):
    """How a format is known: by its first bytes, else its `opening`, else its suffix, else its `pattern`.

    Attributes:
        module: In `nerlift.formats.files`. It is imported when a file needs it.
        opening: A regular expression that the text starts with, whatever the file's name.
        pattern: A regular expression that is found in the first lines.
    """

    module: str
    suffixes: str = ""
    magic: tuple[bytes, ...] = ()
    opening: str = ""
    pattern: str = ""


_JSON = r'\A\s*(?:\[\s*)?(?:\{\s*"[^"\n]*"\s*:|\[\s*"(?:[^"\\]|\\.)*+"\s*,\s*[\[{])'

FORMATS = {
    "conll": Format(
        "delimited",
        "conll conllu conllup conll03 conll2003 bio iob iob1 iob2 iobes bioes bilou bmes",
        pattern=r"\A\s*(?:-DOCSTART-|# global\.columns|# sent_id|# newdoc)",
    ),
    "csv": Format("delimited", "csv"),
    "tsv": Format("delimited", "tsv tab"),
    "xlsx": Format("workbook", "xlsx xlsm xls ods"),
    "parquet": Format("parquet", "parquet pq arrow feather", (b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")),
    "json": Format("json_files", "json", pattern=_JSON),
    "jsonl": Format("json_files", "jsonl ndjson"),
    "zip": Format("archive", "zip", (b"PK\x03\x04", b"PK\x05\x06")),
    "brat": Format("brat", "ann"),
    "spacy": Format("docbin", "spacy"),
    "webanno": Format("webanno", opening=r'"?#FORMAT=WebAnno TSV'),
    "pubtator": Format("pubtator", "pubtator", opening=r"[\w.-]{1,40}\|t\|"),
    "rasa": Format("rasa", pattern=r"(?<![^\r\n])nlu:[ \t]*[#\r\n]"),
    "ontonotes": Format("ontonotes", "name"),
    "enamex": Format("enamex", pattern=r"(?i)<(?:b_)?(?:ENAMEX|TIMEX|NUMEX)\s[^<>]{0,200}TYPE\s*="),
}


def format_of_name(name: str) -> str | None:
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix[1:]
    return next((kind for kind, each in FORMATS.items() if suffix in each.suffixes.split()), None)


def detect_format(name: str, head: str) -> str | None:
    """Return the format of a text, or None for raw text."""
    start = head.lstrip()
    found = [kind for kind, each in FORMATS.items() if each.opening and re.match(each.opening, start)]
    if named := (found[0] if found else format_of_name(name)):
        return named
    by_pattern = (kind for kind, each in FORMATS.items() if each.pattern and re.search(each.pattern, head))
    return next(by_pattern, None) or table_format(head)


def format_of(content: Content, may_wait: bool = True) -> str | None:
    """Return the format of a file, or None for raw text. Without `may_wait`, a pipe's first line decides."""
    for kind, each in FORMATS.items():
        if content.start.startswith(each.magic):
            return kind
    if (named := format_of_name(content.name)) in ("xlsx", "parquet", "zip", "spacy"):
        return named
    return detect_format(content.name, content.head if may_wait or content.path else content.first_lines)


def parse_as(kind: str, content: Content, reading: Reading) -> Iterator[Draft]:
    reading.format = kind
    return import_module(f"nerlift.formats.files.{FORMATS[kind].module}").parse(content, reading)
