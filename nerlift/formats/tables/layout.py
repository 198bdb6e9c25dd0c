"""Which column is which, in a file with a token on each row."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from nerlift.formats import limits, names
from nerlift.formats.read_options import Reading, Row, brief
from nerlift.formats.repairs.tags import PLACEHOLDERS, standard_tag

_PHRASES = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP", "NC", "VC", "PC"}
_ROW_NUMBER = re.compile(r"(\d{1,9})([-.]\d+)?")
_PART_OF_SPEECH = re.compile(r"[A-Z][A-Za-z$|]{0,7}|\W{1,2}")

Values = Sequence[str]


@dataclass
class Layout:
    """Column numbers, from 0.

    Attributes:
        sentence: Names each row's sentence, so empty rows mean nothing.
        group: Holds a value that changes between sentences, if not between all of them.
        index: Counts the tokens of each sentence.
    """

    width: int
    token: int = 0
    tag: int | None = None
    sentence: int | None = None
    group: int | None = None
    index: int | None = None
    document: int | None = None
    columns: dict[str, int] = field(default_factory=dict)


def has_tag(cells: Values) -> bool:
    return any(map(standard_tag, cells))


def spills_over(cells: Values, width: int) -> bool:
    """Say whether a row has words past its last column, which holds the tag of an entity."""
    return len(cells) > width and len(standard_tag(cells[width - 1]) or "") > 1 and not has_tag(cells[width:])


def infer_layout(reading: Reading, header: Values, sample: Sequence[Row]) -> Layout:
    line, options = sample[0][0], reading.options
    rows = [cells for _, cells in sample]
    width = len(header)
    if not header:
        rows = [cells for cells in rows if has_tag(cells)] or rows
        squeezed = [[cell for cell in cells if cell] for cells in rows]
        if len(set(map(len, squeezed))) < len(set(map(len, rows))):
            rows = squeezed  # The columns are lined up with runs of tabs.
        if closed := Counter(len(cells) for cells in rows if cells[-1:] == ["O"]):
            # A type such as `Job Title` spills over the last column.
            last = closed.most_common(1)[0][0]
            rows = [cells[:last] if spills_over(cells, last) else cells for cells in rows]
        widths = Counter(map(len, rows))
        width = max(sorted(widths), key=widths.__getitem__)
        rows = [cells for cells in rows if len(cells) == width]
    if width > limits.COLUMNS:
        raise reading.error(
            line,
            f"more than the limit of {limits.COLUMNS:,} columns. Put one token and its tag on each line.",
        )
    columns = [[cells[place] if place < len(cells) else "" for cells in rows] for place in range(width)]

    def named(option: str | int | None, *usual: Values) -> int | None:
        return find_column(reading, line, header, width, option, *usual)

    layout = Layout(width, sentence=named(options.sentence_column, names.SENTENCE))
    layout.document = named(None, names.DOCUMENT)
    layout.columns = {
        key: at for key, usual in names.COLUMNS.items() if (at := named(None, usual)) is not None
    }
    token = named(options.token_column, names.TOKENS, ("text",))
    free = [at for at in range(width) if at not in (token, layout.sentence, *layout.columns.values())]
    tagged = [at for at in free if _tag_share(columns[at]) >= 0.5]
    if token is None and len(tagged) == width:
        tagged.remove(
            min(tagged, key=lambda at: sum(value[:2] in ("O", "B-", "I-") for value in columns[at]))
        )
    chunks = [at for at in tagged if _is_chunks(columns[at])]
    entities = [at for at in tagged if at not in chunks] or chunks

    if options.tag_column is not None or not entities:
        layout.tag = named(options.tag_column, names.TAGS)
    if layout.tag is None:
        layout.tag = _outermost(columns, entities) if entities else _likeliest_tags(reading, columns, free)
        if layout.tag is not None and len(entities) > 1 and reading.labelled:
            shown = repr(header[layout.tag]) if header else layout.tag + 1
            reading.note(
                f"{len(entities)} columns hold entity tags: took column {shown}, the outer one "
                "(--tag-column chooses another)"
            )
    if layout.tag is None and reading.labelled:
        raise reading.error(
            line,
            f"found no column of tags such as B-PER in {brief(' '.join(sample[0][1]))}. "
            "Label the text, or give --tag-column or --format.",
        )

    others = [at for at in free if at != layout.tag and at not in tagged]
    layout.token = _place_token(layout, columns, others, token)
    if layout.token in (layout.tag, layout.sentence):
        raise reading.error(line, "tokens and tags need a column each. Give --token-column and --tag-column.")
    if not header:
        layout.columns = _guess_columns(layout, columns, others, chunks)
    return layout


def find_column(
    reading: Reading, line: int, header: Values, width: int, option: str | int | None, *usual: Values
) -> int | None:
    """Return the column that the user named or numbered, or else the one with a usual heading."""
    if found := names.matching(header, names.chosen(option, *usual)):
        return header.index(found[0])
    if option is None:
        return None
    if str(option) in map(str, range(1, width + 1)):
        return int(option) - 1
    choices = f"one of {brief(list(header))} or " if header else ""
    raise reading.error(line, f"there is no column {option!r}. Give {choices}a number from 1 to {width}.")


def _covered(values: Values) -> set[int]:
    return {row for row, value in enumerate(values) if len(standard_tag(value) or "") > 1}


def _tag_share(values: Values) -> float:
    counts = Counter(values)
    tags = {value: tag for value in counts if (tag := standard_tag(value))}
    hits = sum(map(counts.__getitem__, tags))
    # A sparse column has a placeholder for O. A column of words that are mostly dashes has no B- tag.
    if any(re.match("[BISU][-_]", tag) for tag in tags.values()):
        hits += sum(
            n for cell, n in counts.items() if cell in ("", *PLACEHOLDERS) or cell.startswith("SpaceAfter=")
        )
    return hits / len(values)


def _is_chunks(values: Values) -> bool:
    types = [value[2:] for value in values if len(value) > 2]
    return 2 * sum(name in _PHRASES for name in types) > len(types)


def _outermost(columns: Sequence[Values], candidates: Sequence[int]) -> int:
    outer = candidates[0]
    for candidate in candidates[1:]:
        if _covered(columns[candidate]) > _covered(columns[outer]):
            outer = candidate
    return outer


def _likeliest_tags(reading: Reading, columns: Sequence[Values], free: Sequence[int]) -> int | None:
    """Choose among columns that are mostly something else: numbers, or types with no prefix."""
    if len(columns) < 2 or not free:
        return None
    last = free[-1]
    if all(value.isdecimal() for value in columns[last]):
        return last
    return last if reading.labelled and has_tag(columns[last]) else None


def _place_token(layout: Layout, columns: Sequence[Values], others: Sequence[int], given: int | None) -> int:
    """Pass over the leading columns that number the rows or name their sentence, noting them in `layout`."""
    for at in others if given is not None else others[:-1]:
        if given is not None and at > given:
            break
        if _counts_up(columns[at]):
            layout.index = at
        elif _is_grouping(columns[at]):
            layout.group = at
        elif given is None and not all(value.isdecimal() for value in columns[at]):
            return at
    if given is not None:
        return given
    return others[-1] if others else int(layout.tag == 0 and layout.width > 1)


def _counts_up(values: Values) -> bool:
    numbers = [int(match[1]) for match in map(_ROW_NUMBER.fullmatch, values) if match]
    steps = [after - before for before, after in pairwise(numbers)]
    return len(numbers) >= 0.9 * len(values) and steps.count(1) >= max(steps.count(0), len(steps) / 3)


def _is_grouping(values: Values) -> bool:
    runs = [value for value, _ in groupby(filter(None, values))]
    return len(runs) == len(set(runs)) and 2 * len(runs) <= len(values)


def _guess_columns(
    layout: Layout, columns: Sequence[Values], others: Sequence[int], chunks: Sequence[int]
) -> dict[str, int]:
    def holds_parts_of_speech(at: int) -> bool:
        pairs = zip(columns[at], columns[layout.token], strict=True)
        hits = sum(bool(_PART_OF_SPEECH.fullmatch(value)) and value != token for value, token in pairs)
        return 2 * hits > len(columns[at]) and not set(columns[at]) <= set(PLACEHOLDERS)

    found = {
        "pos": [at for at in others if at > layout.token and holds_parts_of_speech(at)],
        "chunk": [at for at in chunks if at != layout.tag],
    }
    return {name: places[0] for name, places in found.items() if places}
