"""Compare F1 on a corpus's own tokens with F1 on the same sentences as people would type them.

python benchmarks/raw_text.py MODEL CORPUS
"""

import re
import time
from collections.abc import Sequence
from dataclasses import replace

import typer

import nerlift
from nerlift.formats.reading import align_types, read_records
from nerlift.text.scoring.counts import count_spans, scores_from_counts
from nerlift.text.segmenting.tokeniser import cut, tokenise
from nerlift.text.sentence import Sentence, Span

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
    return replace(record, text=text, offsets=offsets)


def character_spans(records: Sequence[Sentence]) -> list[list[Span]]:
    return [
        [Span(entity.start, entity.end, entity.label) for entity in record.entities] for record in records
    ]


def main(model: str, corpus: str) -> None:
    tagger = nerlift.load(model)
    [records] = align_types([read_records(corpus)], tagger.labels)
    gold = [as_typed(record) for record in records]
    wanted = character_spans(gold)

    started = time.process_time()
    count = sum(len(cut(record.text)[0]) for record in gold)
    print(f"tokeniser      {count / (time.process_time() - started):,.0f} tokens a second")

    raw = [tokenise(record.text) for record in gold]
    tokens_kept = entities_kept = 0
    for given, found, spans in zip(gold, raw, wanted, strict=True):
        starts, ends = {start for start, _ in found.offsets}, {end for _, end in found.offsets}
        tokens_kept += len(set(given.offsets) & set(found.offsets))
        entities_kept += sum(span.start in starts and span.end in ends for span in spans)
    print(f"tokens kept    {tokens_kept / sum(map(len, gold)):.2%}")
    print(f"entities kept  {entities_kept / sum(map(len, wanted)):.2%}")

    for name, inputs in [("pre-tokenised", gold), ("raw", raw)]:
        predictions = zip(inputs, tagger.predict(inputs), strict=True)
        tagged = [replace(record, spans=prediction.spans) for record, prediction in predictions]
        scores = scores_from_counts(count_spans(wanted, character_spans(tagged)))
        print(f"{name:14} F1 {100 * scores['f1']:.2f}")


if __name__ == "__main__":
    typer.run(main)
