"""Compare F1 on a corpus's own tokens with F1 on the same sentences as people would type them.

python benchmarks/raw_text.py MODEL CORPUS
"""

import re
from dataclasses import replace

import typer

import nerlift
from nerlift.formats.reading import align_types, read_records
from nerlift.text.scoring.counts import score_records
from nerlift.text.segmenting.diagnosis import out_of_reach
from nerlift.text.sentence import Sentence

NO_SPACE_BEFORE = re.compile(r"[.,;:!?%)\]…”]+|['’](s|m|d|re|ve|ll)|n['’]t", re.IGNORECASE)
NO_SPACE_AFTER = re.compile(r"[(\[$£“]")


def as_typed(record: Sentence) -> Sentence:
    """Close the spaces that a tokeniser put around punctuation and clitics."""
    text, offsets, quoting, attached = "", [], False, True
    for token in record.tokens:
        is_quote = token == '"'
        if not (attached or NO_SPACE_BEFORE.fullmatch(token) or (is_quote and quoting)):
            text += " "
        offsets.append((len(text), len(text) + len(token)))
        text += token
        quoting ^= is_quote
        attached = bool(NO_SPACE_AFTER.fullmatch(token)) or (is_quote and quoting)
    return replace(record, text=text, offsets=offsets, is_raw=True)


def main(model: str, corpus: str) -> None:
    tagger = nerlift.load(model)
    [records] = align_types([read_records(corpus)], tagger.labels)
    raw = [as_typed(record) for record in records]
    lost = sum(len([*out_of_reach(tagger.model.segmenter, record)]) for record in raw)
    print(f"within reach   {1 - lost / sum(len(record.spans) for record in raw):.2%}")
    for name, gold in [("as tokens", records), ("as typed", raw)]:
        scores = score_records(gold, [tagged.spans for tagged in tagger.predict(gold)])
        print(f"{name:14} F1 {100 * scores['f1']:.2f}")


if __name__ == "__main__":
    typer.run(main)
