"""Tags such as B-PER to spans, and back."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from nerlift.errors import NerliftError
from nerlift.text.sentence import Span

# The prefixes of a span's first, middle and last token, and of a span of one token.
SCHEMES = {"iob1": "IIII", "iob2": "BIIB", "iobes": "BIES", "bilou": "BILU", "bmes": "BMES"}

_TAG = re.compile(r"([BIESLUMW])[-_](\S(?:.*\S)?)", re.IGNORECASE | re.ASCII)
_SAME_AS = {"L": "E", "U": "S", "W": "S", "M": "I"}


@lru_cache(maxsize=8192)
def split_tag(tag: str) -> tuple[str, str] | None:
    """Return the prefix (B, I, E, S or O) and the type, or None for what is not a tag."""
    if tag in ("O", "o"):
        return "O", ""
    if match := _TAG.fullmatch(tag):
        prefix = match[1].upper()
        return _SAME_AS.get(prefix, prefix), match[2]
    return None


def spans_from_tags(tags: Iterable[str]) -> list[Span]:
    """Read any scheme by conlleval's rules: a tag that cannot continue a span starts one.

    Types that differ only in case continue each other.
    """
    return [*map(Span._make, tagged_ranges(tags))]


def tagged_ranges(tags: Iterable[str]) -> list[tuple[int, int, str]]:
    """Return `spans_from_tags` as plain tuples, which are quicker to make and to store."""
    spans = []
    start, open_label, index = 0, "", -1
    for index, tag in enumerate(tags):
        if tag == "O":
            if open_label:
                spans.append((start, index, open_label))
                open_label = ""
            continue
        parts = split_tag(tag)
        if parts is None:
            raise NerliftError(f"{tag!r} is not a tag. Write O, or a prefix and a type, such as B-PER.")
        prefix, label = parts
        if prefix in "BS" or (label != open_label and label.casefold() != open_label.casefold()):
            if open_label:
                spans.append((start, index, open_label))
            start, open_label = index, label
        if prefix in "ES":
            spans.append((start, index + 1, open_label))
            open_label = ""
    if open_label:
        spans.append((start, index + 1, open_label))
    return spans


def tags_from_spans(spans: Sequence[Span], length: int, scheme: str = "iob2") -> list[str]:
    if scheme not in SCHEMES:
        raise NerliftError(f"Unknown tag scheme {scheme!r}. Choose from {', '.join(SCHEMES)}.")
    first, middle, last, single = tuple(SCHEMES[scheme])
    tags = ["O"] * length
    for start, end, label in sorted(spans):
        prefixes = single if end - start == 1 else first + middle * (end - start - 2) + last
        if scheme == "iob1" and start and tags[start - 1][2:] == label:
            prefixes = "B" + prefixes[1:]
        tags[start:end] = [f"{prefix}-{label}" for prefix in prefixes]
    return tags
