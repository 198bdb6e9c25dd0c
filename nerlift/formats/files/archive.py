"""ZIP files, such as doccano's download. The members are read from inside it."""

import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO

from nerlift.formats.content import Content
from nerlift.formats.decoding import check_size
from nerlift.formats.files.folder import parse_files, visible
from nerlift.formats.files.workbook import parse_workbook
from nerlift.formats.read_options import Reading
from nerlift.formats.repairs.draft import Draft

# zipfile has no one error for a damaged or locked archive.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, UnicodeDecodeError)
_PACKED = (b"\x1f\x8b", b"PK\x03\x04", b"PAR1")


def parse(content: Content, reading: Reading) -> Iterator[Draft]:
    with content.seekable() as file:
        try:
            with zipfile.ZipFile(file) as archive:
                # zipfile never unpacks more than the size that a member declares.
                check_size(sum(member.file_size for member in archive.infolist()), content.name)
                if {"[Content_Types].xml", "mimetype"} & {*archive.namelist()}:  # An office document.
                    file.seek(0)
                    yield from parse_workbook(file.read(), reading)
                else:
                    yield from _members(archive, reading)
        except _DAMAGE as error:
            reading.part = ""
            raise reading.refusal(f"is a damaged or locked ZIP file ({error}). Download it again.") from None


def _members(archive: zipfile.ZipFile, reading: Reading) -> Iterator[Draft]:
    names = visible(member.filename for member in archive.infolist() if not member.filename.endswith("/"))
    for draft in parse_files({name: partial(_open, archive, name, reading) for name in names}, reading):
        # A corpus in one file is no document, and nor is one person's share of the work.
        if draft.document == reading.part and (draft.review or (reading.labelled and len(names) == 1)):
            draft.document = None
        yield draft


def _open(archive: zipfile.ZipFile, name: str, reading: Reading) -> IO[bytes]:
    info = archive.getinfo(name)
    if info.header_offset < 0 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise reading.refusal("is not compressed in the usual way. Unpack the archive, and give its folder.")
    with archive.open(name) as member:
        # What is packed twice would escape the limit on size.
        if member.read(4).startswith(_PACKED) or name.endswith(".spacy"):
            raise reading.refusal("is itself compressed. Unpack the archive, and give its folder.")
    return archive.open(name)
