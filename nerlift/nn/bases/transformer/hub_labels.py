"""A hub tagger's classifier as a head, however its labels are spelled."""

import logging
import re
from collections.abc import Mapping

import torch
from torch import nn

from nerlift.nn.head import Head
from nerlift.text.schemes import split_tag

log = logging.getLogger(__name__)

Tags = Mapping[tuple[str, str], int]

# The names of "no entity", the surest first.
_OUTSIDE = ("O", "0", "OUTSIDE", "OTHER", "NONE")
_PREFIX_LAST = re.compile(r"(.+)[-_]([BIESLU])")
# A tag that the model lacks takes the scores of the first of these that it has.
_STAND_INS = {"S": "SBIE", "B": "BISE", "E": "EIBS", "I": "IEBS"}
# Where a stand-in could also go on with an entity, this keeps it from cutting that one in two.
_RELUCTANCE = 8.0


def hub_tags(location: str, names: Mapping[int, str]) -> Tags:
    """Return the classifier's row for each prefix and type. A bare type counts as its I tag."""
    rows = {name: row for row, name in sorted(names.items(), reverse=True)}
    outside = next((name for known in _OUTSIDE for name in rows if name.upper() == known), None)
    if outside is None or all(map(str.isdigit, rows)):
        log.warning("No label of %s is O, so it counts as a bare encoder. Name its id2label.", location)
        return {}
    tags = {("O", ""): rows.pop(outside)}
    # One spelling holds for all the labels: `B-GRADE-B` is no `GRADE-B-B`, and `E-MAIL` alone is a type.
    spellings = [
        {name: tag for name in rows if (tag := split_tag(respell(name)))}
        for respell in (str, lambda name: _PREFIX_LAST.sub(r"\2-\1", name), lambda name: f"{name}-ENTITY")
    ]
    prefixed = max(spellings, key=lambda found: sum(prefix in "BI" for prefix, _ in found.values()))
    opened = {label for prefix, label in prefixed.values() if prefix in "BIS"}
    if 2 * len(prefixed) < len(rows) or not any(prefix in "BI" for prefix, _ in prefixed.values()):
        return tags | {
            ("I", name): row for name, row in rows.items() if not re.fullmatch(r"[\[<].*[\]>]", name)
        }
    # Beside real tags, a name with no prefix is padding or the like.
    return tags | {tag if tag[1] in opened else ("I", name): rows[name] for name, tag in prefixed.items()}


@torch.no_grad()
def hub_head(width: int, dropout: float, tags: Tags, classifier: nn.Linear | None) -> Head:
    labels = sorted({label for _, label in tags if label})
    is_strict = any(prefix in "SE" for prefix, _ in tags)
    head = Head(width, labels, dropout, lenient=not is_strict)
    for column, name in enumerate(head.crf.tags.names if tags else ()):
        assert classifier is not None
        prefix, _, label = name.partition("-")
        used = next(other for other in _STAND_INS.get(prefix, "O") if (other, label) in tags)
        head.scores.weight[:, column] = classifier.weight[tags[used, label]]
        head.scores.bias[column] = 0 if classifier.bias is None else classifier.bias[tags[used, label]]
        head.scores.bias[column] -= _RELUCTANCE * ((prefix in "SB") != (used in "SB"))
    return head
