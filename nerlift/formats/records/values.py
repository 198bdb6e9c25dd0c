"""Values from JSON, a table or Python: what wraps them, and whether each is a token, a span or a text."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice, starmap
from typing import Any

from nerlift.errors import NerliftError
from nerlift.formats import names
from nerlift.formats.read_options import Reading, Row, brief
from nerlift.formats.records.annotation import Annotation, Record
from nerlift.formats.records.objects import draft_of
from nerlift.formats.records.spans import span_keys
from nerlift.formats.records.tools import tools_for
from nerlift.formats.repairs.draft import Draft
from nerlift.formats.repairs.tags import TagReader, standard_tag
from nerlift.formats.tables.layout import has_tag
from nerlift.formats.tables.prose import is_spaced, prose_column
from nerlift.formats.tables.token_rows import parse_token_rows

# A value, and the line on which it starts.
Value = tuple[int, Any]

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
_NAME_LISTS = ("tag_names", "label_names", "label_list", "id2label")
_SAMPLE = 100


def parse_values(
    values: Iterable[Value], reading: Reading, is_table: bool = False, may_wait: bool = True
) -> Iterator[Draft]:
    """`is_table` says that the values are rows. Without `may_wait`, the first shows what they hold."""
    tag_reader = TagReader(reading)
    records = _records(values, tag_reader, is_table or reading.in_memory)
    head = [*islice(records, _SAMPLE if may_wait else 1)]
    sample = [record for _, record in head if any(value not in (None, "") for value in record.values())]
    if not sample:
        yield from _drafts(chain(head, records), None, tag_reader)
    elif _holds_tokens(sample, reading):
        header = [*sample[0]]
        rows = starmap(lambda line, record: _row(line, record, header), chain(head, records))
        yield from parse_token_rows(rows, reading, header, "\t")
    else:
        text_key = _text_key(sample, reading, head[0][0], is_table)
        yield from _drafts(
            _spans_gathered(chain(head, records), sample, text_key, reading), text_key, tag_reader
        )


def _drafts(records: Iterable[Value], text_key: str | None, tag_reader: TagReader) -> Iterator[Draft]:
    reading, previous_line = tag_reader.reading, 0
    for number, (line, record) in enumerate(records, 1):
        number *= line == previous_line
        try:
            for tool in tools_for(tuple(record)):
                if (annotations := tool(record, reading, line)) is not None:
                    break
            else:
                annotations = [Annotation(record)]
            for annotation in annotations:
                annotation.text_key = annotation.text_key or text_key
                if (draft := draft_of(annotation, reading, line, tag_reader)) is not None:
                    draft.number = number
                    yield draft
        except NerliftError as error:
            raise NerliftError(f"{error} (record {number})") if number else error from None
        previous_line = line
    tag_reader.finish()


def _records(values: Iterable[Value], tag_reader: TagReader, are_records: bool) -> Iterator[Value]:
    reading = tag_reader.reading
    for line, value in values:
        if not isinstance(value, dict):
            yield line, _as_record(value, reading, line)
            continue
        if reading.tag_names is None and not value.keys().isdisjoint(_NAME_LISTS):
            reading.tag_names = {key: value[key] for key in _NAME_LISTS if key in value}
        if are_records or isinstance(value.get("text"), str) or (items := _unwrapped(value, reading)) is None:
            yield line, value
        else:
            yield from ((line, _as_record(item, reading, line)) for item in items)


def _unwrapped(value: Record, reading: Reading) -> list[Any] | None:
    """Return the records in `{"data": [...]}`, or in a dataset stored by columns."""
    tokens = (
        value["tokens"]
        if "tokens" in value
        else next(map(value.get, names.matching(value, names.TOKENS)), None)
    )
    if tokens is not None:
        if not (tokens and isinstance(tokens, list) and all(isinstance(item, list) for item in tokens)):
            return None
        columns = {
            key: each for key, each in value.items() if isinstance(each, list) and len(each) == len(tokens)
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    match value.get("rasa_nlu_data"):
        case {"common_examples": list() as examples}:  # Rasa leaves out the key where there is no entity.
            return [{"entities": [], **each} if isinstance(each, dict) else each for each in examples]
    texts = names.matching(value, (*names.chosen(reading.options.token_column), *names.TEXT))
    if any(isinstance(value[key], str | dict) for key in texts):
        return None
    for key in names.matching(value, _CONTAINERS):
        if isinstance(value[key], list):
            if key == "annotations" and not any(map(_could_be_record, value[key])):
                return None
            reading.tag_names = {name: each for name, each in value.items() if name != key}
            items = [item for item in value[key] if item is not None]
            return [item.get("row", item) if isinstance(item, dict) else item for item in items]
    return None


def _could_be_record(item: Any) -> bool:
    """Tell the items of a list of annotated texts from one text's spans."""
    if isinstance(item, dict):
        return not span_keys(tuple(item))
    return isinstance(item, list) and not any(isinstance(first, int) for first in item[:1])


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


def _holds_tokens(sample: list[Record], reading: Reading) -> bool:
    """Say whether each record is one token, with its tag or its sentence's id."""
    options, first = reading.options, sample[0]
    keys = names.matching(first, names.chosen(options.token_column, names.TOKENS, ("text",)))
    if not keys or not isinstance(first[keys[0]], str) or is_spaced([each.get(keys[0]) for each in sample]):
        return False
    tags = names.matching(first, names.chosen(options.tag_column, names.TAGS))
    cells = [each.get(key) for each in sample for key in tags]
    if any(isinstance(cell, list | dict) for cell in cells) or span_keys(tuple(first)):
        return False
    if has_tag([*map(str, cells)]):
        return True
    ids = names.matching(first, names.chosen(options.sentence_column, names.SENTENCE))
    return (
        bool(ids)
        and names.plain(keys[0]) in names.TOKENS
        and not is_spaced([each.get(ids[0]) for each in sample])
    )


def _row(line: int, record: Record, header: list[str]) -> Row:
    cells = ["" if record.get(key) is None else str(record[key]).strip() for key in header]
    return line, cells if any(cells) else []


def _text_key(sample: list[Record], reading: Reading, line: int, is_table: bool) -> str | None:
    """Return the field that holds the prose, unless an option, a list of tokens or a tool's shape says."""
    first = sample[0]
    if reading.options.token_column is not None or "annotation_id" in first or "_server_id" in first:
        return None
    usual = names.matching(first, (*names.TOKENS, *names.TEXT, "fields", "task", "paragraphs"))
    if any(isinstance(first[key], list | dict) for key in usual) or ("text" in first and not is_table):
        return None
    columns = {key: [record.get(key) for record in sample] for key in first}
    return prose_column(columns, reading, line, by_heading=reading.labelled or not is_table)


def _spans_gathered(
    records: Iterator[Value], sample: list[Record], text_key: str | None, reading: Reading
) -> Iterator[Value]:
    """Where each record is one span beside its whole text, join those of one text."""
    first, keys = sample[0], span_keys(tuple(sample[0]))
    texts = (
        [text_key]
        if text_key
        else names.matching(first, names.chosen(reading.options.token_column, names.TEXT))
    )
    has_lists = any(isinstance(value, list) for record in sample for value in record.values())
    if not (keys and texts and reading.labelled) or has_lists:
        yield from records
        return
    for text, group in groupby(records, lambda pair: pair[1].get(texts[0])):
        rows = [*group]
        spans = [[row.get(key) for key in keys[:3]] for _, row in rows]
        yield rows[0][0], {texts[0]: text, "entities": [span for span in spans if any(span)]}
