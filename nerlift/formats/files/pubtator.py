"""PubTator: a title, an abstract, and a line for each mention. Offsets run over title and abstract."""

import re
from collections.abc import Iterator

from nerlift.formats.content import Content
from nerlift.formats.read_options import Reading, brief
from nerlift.formats.repairs.draft import Draft, Mark

_PASSAGE = re.compile(r"([^|\t]+)\|([a-z]+)\|(.*)", re.DOTALL)
_MENTION = re.compile(r"([^\t]+)\t(\d{1,12})\t(\d{1,12})\t([^\t]*)\t([^\t]*[^\t ])")
_RELATION = re.compile(r"[^\t]+\t[^\W\d][^\t]*\t")


def parse(content: Content, reading: Reading) -> Iterator[Draft]:
    document, first = None, 0
    passages: list[str] = []
    marks: list[Mark] = []
    for line, text in content.numbered_lines():
        if passage := _PASSAGE.match(text):
            if passage[1] != document or passage[2] == "t":
                if passages:
                    yield Draft(first, " ".join(passages), marks, document=document)
                document, first, passages, marks = passage[1], line, [], []
            passages.append(passage[3])
        elif (mention := _MENTION.match(text)) and mention[1] == document:
            if reading.labelled:
                marks.append(Mark(int(mention[2]), int(mention[3]), mention[5], line, mention[4]))
        elif _RELATION.match(text):
            reading.note("relations, ignored", line)
        elif text.strip():
            raise reading.error(
                line,
                f"{brief(text)} is not a title, an abstract or a mention of the document above. "
                "Write a mention as id, start, end, text and type, with tabs between.",
            )
    if passages:
        yield Draft(first, " ".join(passages), marks, document=document)
