"""A model's probabilities as labellings drawn from them, kept in the user's cache."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import torch
from filelock import FileLock
from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from nerlift.nn.frozen_state_cache import fingerprint
from nerlift.nn.precision import bfloat16_products
from nerlift.nn.text import Text
from nerlift.progress import showing_progress
from nerlift.storage import atomic, cache_folder
from nerlift.tagging.kept_types import merge_parts
from nerlift.tagging.model import Model
from nerlift.text.batching import batch_slices
from nerlift.text.document import Document, document_of
from nerlift.text.sentence import Sentence, Span, spans_of

log = logging.getLogger(__name__)

DRAWS = 8
# What a stopped pass loses at most: some seconds of a transformer's work on a CPU.
CHUNK_TOKENS = 10_000

Labellings = list[tuple[Span, ...]]


def labellings(model: Model, sentences: Sequence[Sentence]) -> Iterator[Labellings]:
    """Yield, for each sentence, the most probable spans of characters, and then `DRAWS` drawn labellings."""
    about = {**model.describe(), "draws": DRAWS}
    folder = cache_folder() / "teachers" / fingerprint(about, model.networks().state_dict().values())
    folder.mkdir(0o700, parents=True, exist_ok=True)
    documents = ([*map(document_of, sentences[part])] for part in batch_slices(sentences, CHUNK_TOKENS))
    chunks = [(folder / xxh3_128_hexdigest(ascii(texts).encode()), texts) for texts in documents]
    missing = {path for path, _ in chunks if not path.exists()}
    if len(missing) < len(chunks):
        log.info("The cache has %.0f%% of the teacher's labels.", 100 - 100 * len(missing) / len(chunks))
    done = 0
    with showing_progress("Labelling the raw text", len(missing)) as reach:
        for path, texts in chunks:
            for stored in _stored(model, texts, path):
                yield [tuple(map(Span._make, spans)) for spans in stored]
            reach(done := done + (path in missing))


def _stored(model: Model, texts: Sequence[Document], path: Path) -> list[list[list[Span]]]:
    """Of parallel jobs, one does the work, and the others wait for it."""
    with FileLock(path.with_suffix(".lock")):
        with suppress(FileNotFoundError, ValueError):
            return json.loads(path.read_bytes())
        found = _drawn(
            model, texts, torch.Generator().manual_seed(xxh3_64_intdigest(path.name.encode()) >> 1)
        )
        with atomic(path) as draft:
            draft.write_text(json.dumps(found))
        return found


@torch.no_grad()
def _drawn(model: Model, texts: Sequence[Document], generator: torch.Generator) -> list[list[list[Span]]]:
    by_part = []
    for part in model.parts:
        head, segmented = part.network.head, [*map(part.segmenter.segment, texts)]
        text = Text([each.words for each in segmented], [each.columns for each in segmented])
        with bfloat16_products(part.network, part.network.base.defaults.is_stacked):
            states, lengths = part.network(text)
        scores = head(states.float(), lengths)
        best = [prediction.spans for prediction in head.crf.decode(scores, lengths)]
        by_part.append(
            [
                [
                    each.entities(spans, [1.0] * len(spans))
                    for each, spans in zip(segmented, labelling, strict=True)
                ]
                for labelling in (best, *head.crf.draw(scores, lengths, DRAWS, generator))
            ]
        )
    merged = [merge_parts(model.parts, text.tokens, found) for found in zip(*by_part, strict=True)]
    return [[*map(spans_of, sentence)] for sentence in zip(*merged, strict=True)]
