"""The files of a folder or an archive, each read in its own format, in order of path."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path, PurePosixPath

from nerlift.errors import NerliftError
from nerlift.formats.content import Content
from nerlift.formats.decoding import Source, join_chunks
from nerlift.formats.read_options import Reading
from nerlift.formats.registry import format_of, format_of_name, parse_as
from nerlift.formats.repairs.draft import Draft
from nerlift.formats.repairs.span_repair import check_lengths

log = logging.getLogger(__name__)

# A way to open each file, by its path from the top.
Files = Mapping[str, Callable[[], Source]]

# What Hugging Face saves beside a dataset.
_DESCRIPTIONS = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")


def visible(names: Iterable[str]) -> list[str]:
    paths = sorted((PurePosixPath(name).parts, name) for name in names)
    return [
        name for parts, name in paths if not any(part.startswith((".", "__MACOSX", "~$")) for part in parts)
    ]


def files_in(folder: Path) -> Files:
    names = visible(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return {name: partial(folder.joinpath, name) for name in names}


def parse_files(files: Files, reading: Reading, all_raw: bool = False) -> Iterator[Draft]:
    """Each file is a document, unless it names its own. Without labels, a file of raw text is one record."""
    from nerlift.formats.files.brat import parse_documents

    given = None if all_raw else reading.options.format
    given = None if given == "zip" else given
    kinds = set() if all_raw or given else {*map(format_of_name, files)}
    if given == "brat" or "brat" in kinds:
        yield from parse_documents(files, reading)
        return
    found = False
    for name, opened in files.items():
        # OntoNotes keeps its other layers of annotation beside the names.
        is_other_layer = "ontonotes" in (given, *kinds) and format_of_name(name) != "ontonotes"
        if is_other_layer or (PurePosixPath(name).name in _DESCRIPTIONS and not all_raw):
            continue
        reading.part, reading.tag_names = name, None
        try:
            for draft in _parse_file(opened(), reading, given, all_raw):
                draft.document, found = draft.document or name, True
                yield draft
        except NerliftError as error:
            if reading.labelled or given or reading.options.token_column:
                raise
            log.warning("Left out %s", error)
    reading.part = ""
    if not found and not reading.labelled:
        raise reading.refusal("holds no text file that can be read. Give a file, or a folder of them.")


def _parse_file(source: Source, reading: Reading, given: str | None, all_raw: bool) -> Iterator[Draft]:
    content = Content(source, reading.options.encoding)
    try:
        kind = None if all_raw else given or format_of(content)
    except NerliftError:
        if format_of_name(content.name) or not reading.labelled:
            raise
        kind = None  # A picture, say.
    if kind:
        if not (reading.labelled or given or format_of_name(content.name)):
            reading.note(f"files read as {kind} (--format text reads each file as one text)", 1)
        yield from parse_as(kind, content, reading)
    elif reading.labelled:
        reading.note("files in no format that holds labels, left out", 1)
    else:
        check_lengths(reading, draft := Draft(1, join_chunks(content.chunks(), content.name)))
        yield draft
