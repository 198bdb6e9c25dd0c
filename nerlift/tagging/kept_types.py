"""Old types beside new ones. The old network is kept as it is, and the two networks' entities are merged.

Where they disagree, the newer wins, unless the text's words are clearly of the older one's domain:
a tagger of genes finds genes in the news too, and must not displace the names there.
"""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING

from nerlift.errors import NerliftError
from nerlift.tagging.domains import Words, fit_router
from nerlift.text.sentence import Entity, Sentence

if TYPE_CHECKING:  # An exported model runs this file with no torch.
    from nerlift.tagging.model import Model


def keep_types(model: "Model", source: "Model", examples: Sequence[Sentence]) -> None:
    """Make `model` keep each part of the source that has a type which no newer part has."""
    known, kept = set(model.network.labels), []
    source.respell(known)
    for part in reversed(source.parts):
        if not known >= {*part.network.labels}:
            kept.append(part)
            known.update(part.network.labels)
    model.kept = kept[::-1]
    if kept:
        if kept[-1].network.base.vectors is not model.network.base.vectors:
            raise NerliftError(
                "The old types can be kept only with the source's own vectors. Leave those as they are."
            )
        own = [example.tokens for example in examples if example.spans]
        model.router = fit_router(model.kept[0].network.base, [part.domain() for part in model.kept], own)


def merge_parts(
    parts: Sequence["Model"], texts: Words, found: Sequence[Sequence[list[Entity]]]
) -> Sequence[list[Entity]]:
    """Return the entities of each text, from those that each part found in it."""
    merged, old_types = found[0], set(parts[0].network.labels)
    for part, newer in zip(parts[1:], found[1:], strict=True):
        assert part.router
        foreign = part.router.is_foreign(parts[0].network.base, texts)
        merged = [
            _overlay(old, old_types, new) if is_foreign else _overlay(new, part.network.labels, old)
            for old, new, is_foreign in zip(merged, newer, foreign, strict=True)
        ]
        old_types.update(part.network.labels)
    return merged


def _overlay(winner: list[Entity], its_types: Collection[str], other: list[Entity]) -> list[Entity]:
    def is_free(entity: Entity) -> bool:
        following = bisect_right(winner, entity.start, key=attrgetter("end"))
        return following == len(winner) or entity.end <= winner[following].start

    added = [entity for entity in other if entity.label not in its_types and is_free(entity)]
    return sorted(winner + added, key=attrgetter("start"))
