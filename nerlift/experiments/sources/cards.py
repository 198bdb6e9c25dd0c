"""The shipped models' cards, which give credit for each corpus."""

from nerlift.experiments.sources.corpora import CORPORA
from nerlift.lexicon.hub import ACCURATE, FAST

_ROBERTA = "`FacebookAI/roberta-base` (Liu et al., 2019; MIT licence)"
_WHAT = {
    ACCURATE: f"A low-rank update to {_ROBERTA}, which is downloaded on first use.",
    FAST: f"A BiLSTM that learnt from `{ACCURATE}`. Its tokenizer and word vectors derive from {_ROBERTA}.",
}
_CARD = """\
---
library_name: nerlift
pipeline_tag: token-classification
language: en
license: cc-by-sa-4.0
---

# {name}

{what}

It is a starting point for `nerlift adapt`. As it is, it tags English text with the 66 types of Few-NERD.

It was trained on the corpora below, which the people named there collected and labelled. A score on one of
them says nothing of new text. Sentences that CrossNER, WNUT16, WNUT17 or BC5CDR have too were left out, and
each user name in a tweet was joined to its `@`.

| Corpus | Licence |
|---|---|
{rows}

Since Few-NERD's licence asks for that, these weights are offered under
[CC BY-SA 4.0](https://creativecommons.org/licenses/by-sa/4.0/).
"""


def card(name: str) -> str:
    rows = dict.fromkeys(f"| {corpus.credit} | {corpus.licence} |" for corpus in CORPORA)
    return _CARD.format(name=name, what=_WHAT[name], rows="\n".join(rows))
