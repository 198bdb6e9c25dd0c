"""A record's text, tokens and labels, taken from its fields by their names. The rest passes through."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

from nerlift.formats import names
from nerlift.formats.read_options import Reading, brief
from nerlift.formats.records.annotation import Annotation, Record
from nerlift.formats.records.spans import are_spans, as_list, marks_of, over_tokens, tags_in
from nerlift.formats.repairs.draft import BadSpan, Draft
from nerlift.formats.repairs.span_repair import locate, read_tags, without_empty_tokens
from nerlift.formats.repairs.tags import TagReader
from nerlift.text.sentence import joined_offsets

_PREFIXED = re.compile("[BI]-")
_ONLY_STRINGS = {str}


class _Roles(NamedTuple):
    """The keys that may hold each thing, the likeliest first."""

    tokens: list[str]
    texts: list[str]
    labels: list[str]
    spans: list[str]
    document: list[str]
    columns: list[tuple[str, str]]


@lru_cache(maxsize=256)
def _roles(keys: tuple[str, ...], text_key: str | None, token_option: Any, tag_option: Any) -> _Roles:
    return _Roles(
        names.matching(keys, names.chosen(token_option, names.TOKENS, () if text_key else names.TEXT)),
        [text_key] if text_key in keys else names.matching(keys, names.chosen(token_option, names.TEXT)),
        names.matching(keys, names.chosen(tag_option, ("entities",), names.TAGS, names.SPANS)),
        names.matching(keys, names.SPANS),
        names.matching(keys, names.DOCUMENT)[:1],
        [(name, key) for name, usual in names.COLUMNS.items() for key in names.matching(keys, usual)[:1]],
    )


def draft_of(annotation: Annotation, reading: Reading, line: int, tag_reader: TagReader) -> Draft | None:
    fields, options = dict(annotation.record), reading.options
    roles = _roles(tuple(fields), annotation.text_key, options.token_column, options.tag_column)
    text, tokens, from_a_tool = _take_text(fields, roles, reading, line)
    tags, spans = _take_labels(fields, roles, tokens, tag_reader, annotation.spans)
    if not reading.labelled:
        tags = spans = None
    elif tags is None and spans is None and not annotation.is_reviewed:
        reading.note("records with no labels, left out", line)
        return None
    if tokens is None and tags:
        tokens = (text or "").split()
    tokens = None if tokens == [] and text and not tags else tokens

    draft = Draft(
        line, text or "", fields=fields, review=annotation.review, is_imported=annotation.is_imported
    )
    for key in roles.document:
        if type(fields.get(key)) in (str, int) and fields[key] != "":
            draft.document = str(fields[key])
    if tokens is not None:
        if tags is not None and len(tags) != len(tokens):
            raise reading.error(line, f"{len(tokens)} tokens have {len(tags)} tags. Give each token one.")
        draft.tokens, draft.is_raw = tuple(tokens), from_a_tool and reading.labelled and text is not None
        if text is not None and text.split(" ") != tokens:
            _align(draft, tokens, bool(tags), reading)
        draft.columns = {
            name: tuple(fields[key])
            for name, key in roles.columns
            if _is_column(fields.get(key), draft.tokens)
        }
    if tags:
        draft.spans = read_tags(reading, line, tag_reader.read_all(tags, repeat(line)))
    elif spans:
        try:
            draft.marks = marks_of(spans, reading, line, tag_reader)
            if text is None:
                draft.text, draft.offsets = " ".join(tokens or ()), joined_offsets(tokens or ())
                draft.is_exact = True
                inclusive = "tokenized_text" in annotation.record  # GLiNER's layout
                draft.marks = [over_tokens(mark, draft.offsets, inclusive, reading) for mark in draft.marks]
        except BadSpan as fault:
            draft.marks, draft.fault = (), fault.args
    if draft.marks and draft.tokens and not draft.offsets and not all(map(str.strip, draft.tokens)):
        draft.offsets = joined_offsets(draft.tokens)
    return without_empty_tokens(reading, draft)


def _align(draft: Draft, tokens: list[str], has_tags: bool, reading: Reading) -> None:
    """Find the tokens in a text that is more than those tokens joined by spaces."""
    text = draft.text
    draft.offsets = locate(tokens, text)
    if draft.offsets is None:
        reading.note(
            "records whose tokens differ from their text, read by the one that is labelled", draft.line
        )
        draft.text, draft.tokens, draft.is_raw = ("", tokens, False) if has_tags else (text, None, True)
        return
    draft.tokens = [*map(str.strip, tokens)]
    # New text will not come with a labelling tool's tokens, so a model must learn to do without them.
    draft.is_raw |= reading.labelled and not (text.split() == tokens or text == " ".join(tokens))


def _is_column(value: Any, tokens: Sequence[str] | None) -> bool:
    return (
        isinstance(value, list) and len(value) == len(tokens or ()) and {*map(type, value)} == _ONLY_STRINGS
    )


def _take_text(
    fields: Record, roles: _Roles, reading: Reading, line: int
) -> tuple[str | None, list[str] | None, bool]:
    """Return the text, the tokens, and whether the tokens are the objects that a tool writes."""
    text = tokens = None
    from_a_tool = False
    for key in roles.tokens:
        value = fields[key]
        if isinstance(value, str) and names.plain(key) in names.TOKENS:
            value = value.split()
            # Beside a text, `form` or `words` may be something else.
            others = [fields[other] for other in roles.texts if other != key]
            if others and not (isinstance(others[0], str) and locate(value, others[0])):
                continue
        if isinstance(value, list):
            tokens = value
            if {*map(type, value)} != _ONLY_STRINGS:
                from_a_tool = any(isinstance(token, dict) for token in value[:1])
                tokens = [_token(item, fields.get("text"), reading, line) for item in value]
            del fields[key]
            break
        if isinstance(value, str):
            break
    for key in roles.texts:
        value = fields.get(key)
        # Beside tokens, `sentence` or `document` may be a name and not the text.
        if isinstance(value, str) and (tokens is None or key == "text" or locate(tokens, value) is not None):
            text = fields.pop(key)
            break
    if text is None and tokens is None:
        cells = [key for key in roles.texts if fields[key] is None or type(fields[key]) in (int, float)]
        if not cells:
            raise reading.error(
                line,
                f"found no text or tokens among the keys {brief([*fields])}. Name one with --token-column.",
            )
        value = fields.pop(cells[0])
        text = "" if value is None else str(value)
    return text, tokens, from_a_tool


def _token(value: Any, text: Any, reading: Reading, line: int) -> str:
    token = value.get("text") if isinstance(value, dict) else value
    if isinstance(token, str):
        return token
    match value:
        case {"start": int() as start, "end": int() as end} if isinstance(text, str):
            return text[start:end]
        case int() | float() if not isinstance(value, bool):
            return str(value)
    raise reading.error(line, f"the token {brief(value)} is not text. Write it in quotes.")


def _take_labels(
    fields: Record, roles: _Roles, tokens: Sequence[str] | None, tag_reader: TagReader, own: list[Any] | None
) -> tuple[list[Any] | None, list[Any] | None]:
    """Return the tags or the spans. A key such as `label` may instead hold the class of the whole text."""
    reading = tag_reader.reading
    found: list[tuple[str, list[Any] | None, list[Any] | None]] = []
    for key in roles.labels if own is None else ():
        value = as_list(fields.get(key))
        tags = tags_in(value)
        holds_spans = key in roles.spans or reading.options.tag_column is not None
        if isinstance(value, list) and not tags and holds_spans and (reading.labelled or are_spans(value)):
            is_tag_column = not value and tokens is not None and names.plain(key) in names.TAGS
            found.append((key, [], None) if is_tag_column else (key, None, value))
        elif tags is not None and _are_tags(tags, tokens, reading.labelled and isinstance(value, list)):
            found.append((key, tags, None))
    tags, spans = None, own
    if found:
        key, tags, spans = found[0] if len(found) == 1 else _choose(found, tokens, reading)
        tag_reader.read_from(key)
        del fields[key]
    # Spans that passed through would be taken for a person's corrections when the output is read again.
    for key in roles.spans:
        if key in fields and are_spans(as_list(fields[key])):
            del fields[key]
    return tags, spans


def _choose(found: list[Any], tokens: Sequence[str] | None, reading: Reading) -> Any:
    # Beside `entities`, a list of topics under `tags` is only a field.
    filled = [each for each in found if each[2] or (each[1] and len(each[1]) == len(tokens or each[1]))]
    # In our own output, tags beside `entities` only passed through.
    if tokens is not None and found[0][0] == "entities":
        filled = []
    if len(filled) > 1 and reading.labelled:
        reading.note(f"several keys hold labels: took {filled[0][0]!r} (--tag-column chooses another)")
    return (filled or found)[0]


def _are_tags(values: Sequence[Any], tokens: Sequence[str] | None, expected: bool) -> bool:
    if tokens is not None and (expected or len(values) == len(tokens)):
        return True
    return "O" in values or any(_PREFIXED.match(str(value)) for value in values)
