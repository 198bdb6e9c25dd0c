"""What share of its mentions a partly labelled corpus marks, judged by the names that it repeats."""

import logging
from collections.abc import Sequence

from nerlift.errors import NerliftError
from nerlift.text.partial import marked_names, unmarked_names
from nerlift.text.sentence import Sentence

log = logging.getLogger(__name__)

FEWEST_REPEATED, LOWEST_SHARE = 15, 0.1


def marked_share(sentences: Sequence[Sentence]) -> float:
    """Return the chance that a mention is marked, given that another mention of its name is."""
    marked = marked_names(sentences)
    unmarked = unmarked_names(sentences, marked)
    # Each mark gets one vote, so a common word that was marked once counts for little.
    votes = [
        (count - 1) / others
        for name, count in marked.items()
        if (others := count - 1 + unmarked[name])
        for _ in range(count)
    ]
    if len(votes) < FEWEST_REPEATED:
        raise NerliftError(
            f"Only {len(votes)} labelled names occur again, which is too few to tell how many mentions are "
            "unmarked. Give the share that is marked, as in data.partial=0.5."
        )
    share = round(max(sum(votes) / len(votes), LOWEST_SHARE), 2)
    log.info("About %s of the mentions are marked, judging by the names that recur.", f"{share:.0%}")
    return share
