"""What a tool's module makes of one of its records."""

from typing import Any

from msgspec import Struct

from nerlift.formats.repairs.draft import Review

Record = dict[str, Any]


class Annotation(Struct):
    """One person's labels for a text.

    Attributes:
        record: The text, and the fields that pass through.
        spans: The labels, if the tool has its own place for them. Otherwise they are sought in `record`.
        text_key: Where `record` holds the text, if the tool knows.
        is_reviewed: Someone looked at the text, so no labels means no entities.
        is_imported: See `Draft`.
    """

    record: Record
    spans: list[Any] | None = None
    review: Review | None = None
    text_key: str | None = None
    is_reviewed: bool = False
    is_imported: bool = False


def dicts_in(value: Any) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def without(record: Record, *keys: str) -> Record:
    return {key: value for key, value in record.items() if key not in keys}
