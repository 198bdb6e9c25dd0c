"""Several annotations of one text, made into one."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from nerlift.formats.read_options import Reading
from nerlift.formats.repairs.draft import Draft, Mark, Review


def is_true(value: Any) -> bool:
    return str(value).lower() == "true"


def rank_of(annotation: Mapping[str, Any]) -> tuple[bool, float]:
    when = annotation.get("updated_at") or annotation.get("created_at") or annotation.get("_timestamp")
    try:
        if isinstance(when, str):
            moment = datetime.fromisoformat(when)
            when = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        seconds = float(when or 0)
    except ValueError, TypeError, OverflowError:
        seconds = 0.0
    return is_true(annotation.get("ground_truth")), seconds


def settle(
    reading: Reading, versions: Sequence[tuple[Review, Draft]], types_by_session: Mapping[str, Set[str]]
) -> Draft:
    """Return the annotation of the highest rank, with what the others add to it."""
    ranked = sorted(versions, key=lambda version: version[0].rank)[::-1]
    review, best = ranked[0]
    reading.part = best.part
    if any(each.is_partial for each, _ in ranked):
        rejected = sorted({span for each, _ in ranked for span in each.rejected})
        best.review = replace(
            review, is_partial=all(each.is_partial for each, _ in ranked), rejected=rejected
        )
    if all(
        _labels(draft) == _labels(best) for each, draft in ranked if _labels(draft) or not each.is_partial
    ):
        reading.note("texts with several annotations that agree, kept once", best.line)
    elif review.session is None:
        reading.note(
            "texts with several annotations that disagree, settled by ground truth or else the latest",
            best.line,
        )
    else:
        best.marks, is_disputed = _merged(ranked, types_by_session)
        outcome = "disagree, settled by the latest" if is_disputed else "add to each other, merged"
        reading.note(f"texts with several annotations that {outcome}", best.line)
    return best


def _labels(draft: Draft) -> set[tuple[int, int, str]]:
    return {*draft.spans, *((mark.start, mark.end, mark.label) for mark in draft.marks)}


def _merged(
    ranked: Sequence[tuple[Review, Draft]], types_by_session: Mapping[str, Set[str]]
) -> tuple[list[Mark], bool]:
    """An earlier span stays unless a later one overlaps it, or a later pass looked for its type."""
    kept: list[Mark] = []
    judged: set[str] = set()
    rejected: set[tuple[int, int, str]] = set()
    sought_by: defaultdict[str, set[str | None]] = defaultdict(set)
    is_disputed = False
    for review, draft in ranked:
        places = {(mark.start, mark.end, mark.label) for mark in kept}
        rejected.update(review.rejected)
        added = []
        for mark in draft.marks:
            before = bisect_left(kept, mark.end, key=attrgetter("start"))
            # One person's passes can share a session, so only other sessions show what they looked for.
            was_sought = mark.label in judged or not sought_by[mark.label] <= {review.session}
            was_sought |= (mark.start, mark.end, mark.label) in rejected
            if not was_sought and not (before and kept[before - 1].end > mark.start):
                added.append(mark)
            elif (mark.start, mark.end, mark.label) not in places:
                is_disputed = True
        kept = sorted(kept + added, key=attrgetter("start"))
        if not review.is_partial:
            judged.update(mark.label for mark in draft.marks)
            for label in types_by_session.get(review.session or "", ()):
                sought_by[label].add(review.session)
    return kept, is_disputed
