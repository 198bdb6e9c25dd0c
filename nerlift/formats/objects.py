"""Records with named fields, from JSON or from the rows of a table, made into sentences."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from nerlift.errors import NerliftError
from nerlift.formats import names
from nerlift.formats.annotations import Annotation, Record, annotations_of, settle
from nerlift.formats.offsets import Mark
from nerlift.formats.read_options import Reading, brief
from nerlift.formats.span_repair import from_marks, from_tags, locate
from nerlift.formats.tags import TagReader, standard_tag, tag_names_in
from nerlift.text.sentence import Sentence, joined_offsets

_CONTAINERS = (
    "rows",
    "data",
    "annotations",
    "examples",
    "records",
    "items",
    "tasks",
    "sentences",
    "documents",
)
_NAME_LISTS = ("tagnames", "labelnames", "labellist", "id2label")


def parse_objects(values: Iterable[tuple[int, Any]], reading: Reading) -> Iterator[Sentence]:
    annotated = _annotated(values, reading)
    yield from settle(reading, annotated) if reading.labelled else (sentence for _, sentence in annotated)


def _annotated(values: Iterable[tuple[int, Any]], reading: Reading) -> Iterator[tuple[Annotation, Sentence]]:
    tag_reader = TagReader(reading)
    number, previous_line = 0, 0
    for line, value in values:
        for item in _unwrapped(value, tag_reader):
            number += 1
            try:
                for annotation in annotations_of(_as_record(item, reading, line), reading, line, number):
                    if (sentence := _sentence(annotation, reading, line, tag_reader)) is not None:
                        yield annotation, sentence
            except NerliftError as error:
                raise NerliftError(f"{error} (record {number})") if line == previous_line else error from None
            previous_line = line


def _unwrapped(value: Any, tag_reader: TagReader) -> list[Any]:
    """Return the records in `{"data": [...]}`, or in a dataset stored by columns; else the one given."""
    if not isinstance(value, dict):
        return [value]
    if tag_reader.names is None and (keys := names.matching(value, _NAME_LISTS)):
        tag_reader.names = tag_names_in(value[keys[0]])
    if isinstance(value.get("text"), str):
        return [value]
    tokens = next((value[key] for key in names.matching(value, names.TOKENS)), None)
    if tokens and isinstance(tokens, list) and all(isinstance(item, list) for item in tokens):
        columns = {
            key: each for key, each in value.items() if isinstance(each, list) and len(each) == len(tokens)
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    texts = names.matching(value, names.chosen(tag_reader.reading.options.token_column, names.TEXT))
    if tokens is None and not any(isinstance(value[key], str | dict) for key in texts):
        for key in names.matching(value, _CONTAINERS):
            if isinstance(value[key], list):
                tag_reader.names = tag_reader.names or tag_names_in(value)
                items = [item for item in value[key] if item is not None]
                return [item.get("row", item) if isinstance(item, dict) else item for item in items]
    return [value]


def _as_record(value: Any, reading: Reading, line: int) -> Record:
    match value:
        case dict():
            return value
        case str():
            return {"text": value}
        case [str() as text, dict() as labels]:
            return {"text": text, **labels}
        case [str() as text, list() as spans]:
            return {"text": text, "entities": spans}
        case [*pairs] if pairs and all(_is_pair(pair) for pair in pairs):
            return {"tokens": [token for token, _ in pairs], "tags": [tag for _, tag in pairs]}
        case [list() as tokens, list() as tags]:
            return {"tokens": tokens, "tags": tags}
        case [*tokens] if all(isinstance(token, str) for token in tokens):
            return {"tokens": tokens}
    raise reading.error(
        line, f'{brief(value)} is not a record. Write it as {{"text": ..., "entities": [...]}}.'
    )


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and bool(standard_tag(str(value[1])))


def tags_in(value: Any) -> list[Any] | None:
    """Return the tags in a list of them, or in a string such as `O O B-PER`."""
    if isinstance(value, str):
        cells = re.split(r"[\s,]+", value.strip())
        return (
            cells
            if 2 * sum(bool(standard_tag(cell)) or cell.isdecimal() for cell in cells) > len(cells)
            else None
        )
    return (
        value if isinstance(value, list) and not any(isinstance(tag, list | dict) for tag in value) else None
    )


def _sentence(annotation: Annotation, reading: Reading, line: int, tag_reader: TagReader) -> Sentence | None:
    """Take the text, tokens and labels out of the record. What is left passes through."""
    fields = dict(annotation.record)
    inclusive_ends = "tokenized_text" in fields  # GLiNER's layout
    from_a_tool = any(isinstance(token, dict) for token in _listed(fields.get("tokens"))[:1])
    text, tokens = _take_text(fields, reading, line)
    tags, spans = _take_labels(fields, reading, tokens)
    if not reading.labelled:
        tags = spans = None
    elif tags is None and spans is None and not annotation.reviewed:
        reading.note("records with no labels, left out", line)
        return None
    if tokens is None and tags:
        tokens = (text or "").split()
    tokens = None if tokens == [] and text and not tags else tokens

    offsets = locate(tokens, text) if tokens is not None and text is not None else None
    document = next((fields[key] for key in names.matching(fields, names.DOCUMENT)), None)
    rest: Record = {
        "fields": fields,
        "document": str(document) if type(document) in (str, int) and document != "" else None,
    }
    if text is not None and tokens is not None and offsets is None:
        reading.note("records whose tokens differ from their text, read by the one that is labelled", line)
        text, tokens = (None, tokens) if tags else (text, None)
    if reading.labelled and text is not None and tokens is not None:
        # New text will not come with a labelling tool's tokens, so a model must learn to do without them.
        rest["is_raw"] = from_a_tool or not (text.split() == tokens or text == " ".join(tokens))
    columns = {
        column: tuple(fields[key])
        for column, usual in names.COLUMNS.items()
        for key in names.matching(fields, usual)[:1]
        if tokens and _is_strings(fields[key]) and len(fields[key]) == len(tokens)
    }

    if tokens is not None and not spans:
        if tags is not None and len(tags) != len(tokens):
            raise reading.error(line, f"{len(tokens)} tokens have {len(tags)} tags. Give each token one.")
        if text is not None and offsets is not None:
            tokens, rest = [token.strip() for token in tokens], {**rest, "text": text, "offsets": offsets}
        return from_tags(
            reading, line, tokens, [tag_reader.read(tag, line) for tag in tags or ()], columns, **rest
        )
    marks = [mark for span in spans or () for mark in _marks(span, reading, line, tag_reader)]
    if text is None:
        text, offsets = " ".join(tokens or ()), joined_offsets(tokens or ())
        marks = [_over_tokens(mark, offsets, inclusive_ends, reading) for mark in marks]
    return from_marks(reading, line, text, marks, offsets, columns, **rest)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _is_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _take_text(fields: Record, reading: Reading, line: int) -> tuple[str | None, list[str] | None]:
    text = tokens = None
    present = list(fields)
    for key in names.matching(fields, names.chosen(reading.options.token_column, names.TOKENS, names.TEXT)):
        value = "" if key == "text" and fields[key] is None and tokens is None else fields[key]
        if isinstance(value, str) and names.plain(key) in names.TOKENS:
            value = value.split()
        if isinstance(value, str) and text is None:
            # Beside tokens, `sentence` or `document` may be a name and not the text.
            if tokens is None or key == "text" or locate(tokens, value) is not None:
                text = value
                del fields[key]
        elif isinstance(value, list) and tokens is None and text is None:
            tokens = [_token(item, fields.get("text"), reading, line) for item in value]
            del fields[key]
    if text is None and tokens is None:
        raise reading.error(
            line, f"found no text or tokens among the keys {brief(present)}. Name one with --token-column."
        )
    return text, tokens


def _token(value: Any, text: Any, reading: Reading, line: int) -> str:
    match value:
        case str():
            return value
        case {"text": str() as token}:
            return token
        case {"start": int() as start, "end": int() as end} if isinstance(text, str):
            return text[start:end]
        case int() | float() if not isinstance(value, bool):
            return str(value)
    raise reading.error(line, f"the token {brief(value)} is not text. Write it in quotes.")


def _take_labels(
    fields: Record, reading: Reading, tokens: Sequence[str] | None
) -> tuple[list[Any] | None, list[Any] | None]:
    """Return the tags or the spans. A key such as `label` may instead hold the class of the whole text."""
    option = reading.options.tag_column
    found: list[tuple[str, list[Any] | None, list[Any] | None]] = []
    for key in names.matching(fields, names.chosen(option, ("entities",), names.TAGS, names.SPANS)):
        value = fields[key]
        if isinstance(value, dict) and list(value) == ["entities"]:
            value = value["entities"]
        tags = tags_in(value)
        holds_spans = option is not None or names.plain(key) in names.SPANS
        spans_expected = tokens is None or names.plain(key) not in names.TAGS
        if isinstance(value, list) and not tags and holds_spans and (value or spans_expected):
            found.append((key, None, value))
        elif tags is not None and _are_tags(tags, tokens, reading.labelled and isinstance(value, list)):
            found.append((key, tags, None))
    if not found:
        return None, None
    # Beside `entities`, a list of topics under `tags` is only a field.
    filled = [each for each in found if each[2] or (each[1] and len(each[1]) == len(tokens or each[1]))]
    # In our own output, other labels beside an empty `entities` only passed through.
    if tokens is not None and found[0][0] == "entities":
        filled = []
    key, tags, spans = (filled or found)[0]
    if len(filled) > 1 and reading.labelled:
        reading.note(f"several keys hold labels: took {key!r} (--tag-column chooses another)")
    del fields[key]
    return tags, spans


def _are_tags(values: Sequence[Any], tokens: Sequence[str] | None, expected: bool) -> bool:
    if "O" in values or any(re.match("[BI]-", str(value)) for value in values):
        return True
    return tokens is not None and (expected or len(values) == len(tokens))


def _marks(span: Any, reading: Reading, line: int, tag_reader: TagReader) -> list[Mark]:
    quote = None
    if isinstance(span, dict):
        if span.get("answer") in ("reject", "ignore"):
            reading.note("rejected spans, left out", line)
            return []
        quote = span.get("text") if isinstance(span.get("text"), str) else None
        keys = [names.matching(span, usual)[:1] for usual in (names.START, names.END, names.TYPE)]
        parts = [span[key] for found in keys for key in found]
    else:
        parts = span[:3] if isinstance(span, list) else []
    if len(parts) < 3 or not all(re.fullmatch(r"-?\d{1,12}(\.0)?", str(part).strip()) for part in parts[:2]):
        raise reading.error(line, f'{brief(span)} is not a span. Write it as [start, end, "TYPE"].')
    start, end, given = int(float(parts[0])), int(float(parts[1])), parts[2]
    labels = [
        " ".join((label if isinstance(label, str) else tag_reader.name_of(label, line)).split())
        for label in (given if isinstance(given, list) else [given])
        if label is not None
    ]
    if not any(labels):
        reading.note("spans with no type, left out", line)
    return [Mark(start, end, label, line, quote) for label in labels if label]


def _over_tokens(mark: Mark, offsets: Sequence[tuple[int, int]], inclusive: bool, reading: Reading) -> Mark:
    end = mark.end + inclusive
    if not 0 <= mark.start < end <= len(offsets):
        raise reading.error(
            mark.line,
            f"the span {mark.start} to {mark.end} is not a range of the {len(offsets)} tokens. With no text, "
            "a span runs from its first token to its last token + 1.",
        )
    reading.note(
        f"there is no text, so spans count tokens, the end {'included' if inclusive else 'excluded'}"
    )
    return mark._replace(start=offsets[mark.start][0], end=offsets[end - 1][1])
