"""brat's standoff format: each NAME.txt with the NAME.ann beside it."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path, PurePosixPath

from nerlift.errors import NerliftError
from nerlift.formats.content import Content
from nerlift.formats.decoding import Source, read_lines, read_text
from nerlift.formats.files.folder import Files
from nerlift.formats.read_options import Reading, brief
from nerlift.formats.repairs.draft import Draft, Mark

_TEXT_BOUND = re.compile(r"T\S*\s+(\S+) (\d{1,12} \d{1,12}(?:; ?\d{1,12} \d{1,12})*)(?:\s(.*))?")
_OTHER = re.compile(r"(?:[REAMN#]\w*|\*)\t")


def has_labels(path: Path) -> bool:
    return path.suffix == ".txt" and path.with_suffix(".ann").is_file()


def parse(content: Content, reading: Reading) -> Iterator[Draft]:
    """Read one document, given either of its files."""
    if content.path is None:
        raise NerliftError("brat documents cannot come from a pipe. Give their folder.")
    pair = filter(Path.is_file, map(content.path.with_suffix, (".txt", ".ann")))
    return parse_documents({path.name: partial(Path, path) for path in pair}, reading, in_folder=False)


def parse_documents(files: Files, reading: Reading, in_folder: bool = True) -> Iterator[Draft]:
    documents = sorted({name[:-4] for name in files if name.endswith((".txt", ".ann"))}, key=PurePosixPath)
    if reading.labelled and not any(f"{document}.ann" in files for document in documents):
        raise reading.refusal("has no brat .ann files. Give one corpus file, or a folder of .txt and .ann.")
    for document in documents:
        texts, labels = files.get(f"{document}.txt"), files.get(f"{document}.ann")
        reading.part = f"{document}.ann" if in_folder else ""
        if texts is None:
            raise reading.refusal(f"has no {PurePosixPath(document).name}.txt beside it. Put the text there.")
        if reading.labelled and labels is None:
            reading.note("documents with no .ann file, left out", 1)
            continue
        text = read_text(texts(), reading.options.encoding)
        marks = [*_marks(labels(), text, reading)] if labels and reading.labelled else []
        if reading.labelled and not marks:
            reading.note("documents with no span, kept as having no entities", 1)
        yield Draft(1, text, marks, document=document)
    reading.part = ""


def _marks(path: Source, text: str, reading: Reading) -> Iterator[Mark]:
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
