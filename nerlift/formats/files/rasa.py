"""Rasa's NLU YAML. The examples of intents are the records, and those of synonyms and lookups are not."""

import json
import re
from collections.abc import Iterator

import yaml

from nerlift.formats.content import Content
from nerlift.formats.decoding import join_chunks
from nerlift.formats.read_options import Reading, brief
from nerlift.formats.repairs.draft import BadSpan, Draft, Mark
from nerlift.formats.repairs.json_checks import mended

# [text](type), [text](type:synonym), [text]{"entity": "type"}, or a list of such objects.
_ENTITY = re.compile(r"\[([^\[\]]++)\](?:\(([^:()]++)(?::[^()]*+)?\)|(\{[^{}]*+\}|\[\s*\{[^\[\]]*+\]))")


def parse(content: Content, reading: Reading) -> Iterator[Draft]:
    try:
        # Nodes know their lines, and building them runs no constructor.
        root = yaml.compose(join_chunks(content.chunks(), content.name), yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
        problem = getattr(error, "problem", None) or type(error).__name__
        raise reading.error(line, f"broken YAML ({problem}). Correct it, or export it again.") from None
    seen: set[yaml.Node | None] = set()
    for item in _items(_keys(root).get("nlu")):
        intent, examples = map(_keys(item).get, ("intent", "examples"))
        # An alias repeats a node, and could do so without bound.
        if isinstance(intent, yaml.ScalarNode) and examples not in seen:
            seen.add(examples)
            for line, example in _examples(examples, reading):
                yield _draft(reading, line, *mended(reading, line, [example, intent.value]))


def _keys(node: yaml.Node | None) -> dict[str, yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return {key.value: value for key, value in pairs if isinstance(key, yaml.ScalarNode)}


def _items(node: yaml.Node | None) -> list[yaml.Node]:
    return [*dict.fromkeys(node.value)] if isinstance(node, yaml.SequenceNode) else []


def _examples(node: yaml.Node | None, reading: Reading) -> Iterator[tuple[int, str]]:
    if isinstance(node, yaml.ScalarNode):
        for line, text in enumerate(map(str.strip, node.value.split("\n")), node.start_mark.line + 2):
            if text.startswith("-"):
                yield line, text[1:].strip()
            elif text:
                reading.note("examples with no dash before them, left out as Rasa does", line)
    for item in _items(node):
        if isinstance(text := _keys(item).get("text", item), yaml.ScalarNode):
            yield item.start_mark.line + 1, text.value.strip()


def _draft(reading: Reading, line: int, example: str, intent: str) -> Draft:
    text = _ENTITY.sub(r"\1", example)
    draft, marks, removed = Draft(line, text, fields={"intent": intent}, is_exact=True), [], 0
    try:
        for entity in _ENTITY.finditer(example) if reading.labelled else ():
            start = entity.start() - removed
            marks += [Mark(start, start + len(entity[1]), label, line) for label in _types(entity)]
            removed += len(entity[0]) - len(entity[1])
        draft.marks = marks
    except BadSpan as fault:
        draft.fault = fault.args
    return draft


def _types(entity: re.Match[str]) -> list[str]:
    try:
        given = {"entity": entity[2]} if entity[2] else json.loads(entity[3])
        labels = [each["entity"].strip() for each in (given if isinstance(given, list) else [given])]
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        labels = [""]
    if not all(label and label.isprintable() for label in labels):
        raise BadSpan(f'{brief(entity[0])} names no type. Write [text](type) or [text]{{"entity": "type"}}.')
    return labels
