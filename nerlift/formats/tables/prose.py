"""Which column of a table holds its texts, judged by the cells and not by the heading."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from nerlift.formats import names
from nerlift.formats.read_options import Reading, brief
from nerlift.formats.repairs.tags import standard_tag

_LETTER = re.compile(r"[^\W\d_]")
_LIST = re.compile(r"""\s*(?:\[\s*[\[{('"\d\]]|\{\s*['"]).*[\]}]\s*""", re.DOTALL)
# A word of a script with no spaces: Japanese and Chinese, then Thai, Lao, Burmese and Khmer.
_UNSPACED_WORD = re.compile("[\u3040-\u30ff\u3400-\u9fff]{2}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{5}")
_TIME = re.compile(r"\d:\d\d")
_PROSE_WORDS = 3


def words_in(cell: Any) -> int:
    """Count the words at the start of a cell. Numbers, tags, lists and time stamps have none."""
    if not isinstance(cell, str) or _LIST.fullmatch(cell):
        return 0
    pieces = cell[:300].split()
    words = [piece for piece in pieces if _LETTER.search(piece) and not standard_tag(piece)]
    if len(words) <= _PROSE_WORDS and len(pieces) >= 2 * len(words) and _TIME.search(cell[:300]):
        return 0
    return max(len(words), len(_UNSPACED_WORD.findall(cell[:300])))


def _has_words(cells: Sequence[Any], fewest: int, share: float = 0.5) -> bool:
    filled = [cell for cell in cells if cell not in (None, "")]
    return bool(filled) and sum(words_in(cell) >= fewest for cell in filled) >= share * len(filled)


def is_spaced(cells: Sequence[Any]) -> bool:
    return _has_words(cells, 2)


def is_prose(cells: Sequence[Any]) -> bool:
    return _has_words(cells, _PROSE_WORDS, share=1 / 3)


def prose_column(
    columns: Mapping[str, Sequence[Any]], reading: Reading, line: int, by_heading: bool = True
) -> str:
    """Of several columns of prose, `text` wins. So does any other usual heading, if `by_heading`."""
    usual = names.matching(columns, (*names.TEXT, *names.TOKENS))
    prose = [name for name, cells in columns.items() if is_prose(cells)]
    for name in usual:
        if names.plain(name) == "text" and is_spaced(columns[name]):
            return name
        if by_heading and name in prose:
            return name
    worded = [name for name, cells in columns.items() if _has_words(cells, 1)]
    found = (
        prose
        or [name for name in usual if name in worded or names.plain(name) == "text"][:1]
        or [name for name in worded if is_spaced(columns[name])]
        or worded
        or usual[:1]
    )
    if len(found) == 1 or len(columns) == 1:
        return (found or [*columns])[0]
    problem = (
        f"the columns {brief(found)} all hold text" if found else f"none of {brief([*columns])} holds text"
    )
    raise reading.error(line, f"{problem}. Name the one to read with --token-column.")
