"""brat's standoff format: each NAME.txt with the NAME.ann beside it."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

from nerlift.errors import NerliftError
from nerlift.formats.decoding import read_lines, read_text
from nerlift.formats.offsets import Mark
from nerlift.formats.read_options import Reading, brief
from nerlift.formats.span_repair import from_marks
from nerlift.text.sentence import Sentence

_TEXT_BOUND = re.compile(r"T\S*\s+(\S+) (\d{1,12} \d{1,12}(?:; ?\d{1,12} \d{1,12})*)(?:\s(.*))?")
_OTHER = re.compile(r"(?:[REAMN#]\w*|\*)\t")


def parse_brat(path: Path, reading: Reading) -> Iterator[Sentence]:
    """`path` is a folder, or either file of one document."""
    in_folder = path.is_dir()
    found = [*path.rglob("*.txt"), *path.rglob("*.ann")] if in_folder else [path]
    texts = sorted({file.with_suffix(".txt") for file in found if not file.name.startswith("._")})
    if reading.labelled and not any(text.with_suffix(".ann").is_file() for text in texts):
        raise NerliftError(
            f"{path} has no brat .ann files. Give one corpus file, or a folder of .txt and .ann."
        )
    for text_path in texts:
        labels_path = text_path.with_suffix(".ann")
        reading.part = labels_path.relative_to(path).as_posix() if in_folder else ""
        if not text_path.is_file():
            raise NerliftError(f"{labels_path} has no {text_path.name} beside it. Put the text there.")
        if reading.labelled and not labels_path.is_file():
            reading.note("documents with no .ann file, left out", 1)
            continue
        text = read_text(text_path, reading.options.encoding)
        marks = list(_marks(labels_path, text, reading)) if reading.labelled else []
        if reading.labelled and not marks:
            reading.note("documents with no span, kept as having no entities", 1)
        document = reading.part.removesuffix(".ann") or path.stem
        yield from_marks(reading, 1, text, marks, None, {}, document=document)
    reading.part = ""


def _marks(path: Path, text: str, reading: Reading) -> Iterator[Mark]:
    for line, content in enumerate(read_lines(path, reading.options.encoding), 1):
        match = _TEXT_BOUND.fullmatch(content.strip())
        if _OTHER.match(content):
            reading.note("relations, events, attributes and notes, ignored", line)
        elif match:
            yield from _fragments(match, text, reading, line)
        elif content.strip():
            raise reading.error(line, f"{brief(content)} is not an annotation such as 'T1\\tPER 0 3\\tAna'.")


def _fragments(match: re.Match[str], text: str, reading: Reading, line: int) -> list[Mark]:
    label, quote = match[1], match[3] or ""
    ranges = [(int(start), int(end)) for start, end in map(str.split, match[2].split(";"))]
    # brat also cuts a span in two at every line break.
    if all(not text[end:start].strip() and end <= start for (_, end), (start, _) in pairwise(ranges)):
        return [Mark(ranges[0][0], ranges[-1][1], label, line, quote)]
    reading.note("discontinuous spans, read as one entity for each piece", line)
    starts = accumulate((end - start + 1 for start, end in ranges), initial=0)
    return [
        Mark(start, end, label, line, quote[at : at + end - start])
        for (start, end), at in zip(ranges, starts, strict=False)
    ]
