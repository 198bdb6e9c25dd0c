"""What people call their columns and keys. In each list the more specific name comes first."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache


def _names(spaced: str) -> tuple[str, ...]:
    return tuple(spaced.split())


TOKENS = _names("tokens token words word form tokenizedtext tokentext wordform")
TEXT = _names("text content fulltext sentence tweet body data document")
TAGS = _names(
    "nertags nertag nerlabels nerlabel ner netag ne namedentity entitytags entitytag biotags biotag iobtags "
    "iobtag iob2 iob bio wordlabels labels label tags tag entity entitytype type annotation"
)
SPANS = _names("entities spans ents label labels annotations annotation ner")
SENTENCE = _names(
    "sentenceid sentid sentenceno sentencenr sentencenum sentencenumber sentenceidx sentenceindex "
    "sentno sentnum sentence sent"
)
DOCUMENT = _names("documentid docid document doc")
COLUMNS = {"pos": _names("postags postag pos upos xpos"), "chunk": _names("chunktags chunktag chunk")}
START = _names("start startoffset startchar startposition begin")
END = _names("end endoffset endchar endposition")
TYPE = _names("label labels type entitytype entitygroup tag entity")
QUOTE = _names("text entityvalue")

DOCUMENT_MARK = "-DOCSTART-"


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """Make `Sentence #`, `sentence` and `SENTENCE_` one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def matching(present: Iterable[str], wanted: Sequence[str]) -> list[str]:
    """Return those of `present` that are among `wanted`, in the order of `wanted`."""
    found = [name for name in present if len(name) < 100 and plain(name) in wanted]
    return sorted(found, key=lambda name: wanted.index(plain(name))) if len(found) > 1 else found


def chosen(option: str | int | None, *usual: Sequence[str]) -> Sequence[str]:
    """Return the name that the user gave, or else the usual ones."""
    return sum(map(tuple, usual), ()) if option is None else (plain(str(option)),)
