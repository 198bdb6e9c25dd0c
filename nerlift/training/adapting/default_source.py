"""Which shipped model to start from, when none is named."""

import logging
import textwrap
from collections import Counter
from collections.abc import Iterable
from itertools import islice

import py3langid

from nerlift.lexicon.hub import ACCURATE, MULTILINGUAL
from nerlift.text.sentence import Sentence

log = logging.getLogger(__name__)

# A short text, or one that is mostly names, says little of its language. So texts are joined.
_MOST_SENTENCES, _SAMPLED, _PASSAGE = 20_000, 400, 400
_LEAST_ENGLISH = 0.7


def default_source(sentences: Iterable[Sentence]) -> str:
    texts = [sentence.text[:_PASSAGE] for sentence in islice(sentences, _MOST_SENTENCES)]
    passages = textwrap.wrap(" ".join(texts[:: 1 + len(texts) // _SAMPLED]).lower(), _PASSAGE)
    languages = Counter(py3langid.classify(passage)[0] for passage in passages)
    # The classifier takes some tweets and headlines for Nigerian Pidgin.
    if languages.pop("en", 0) + languages.pop("pcm", 0) >= _LEAST_ENGLISH * len(passages):
        log.info("Starting from %s.", ACCURATE)
        return ACCURATE
    log.warning(
        "The text is not English (it looks like %r), so the run starts from the multilingual encoder %s, "
        "which is XLM-R. To choose for yourself, give source.model.",
        languages.most_common(1)[0][0],
        MULTILINGUAL,
    )
    return MULTILINGUAL
