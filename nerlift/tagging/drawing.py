"""A model's probabilities as labellings drawn from them, kept in the user's cache."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import torch
from filelock import FileLock
from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from nerlift.nn.crf import Prediction
from nerlift.nn.memory import fingerprint
from nerlift.nn.text import Text
from nerlift.progress import showing_progress
from nerlift.storage import atomic, cache_folder
from nerlift.tagging.keeping import merge_parts
from nerlift.tagging.model import Model
from nerlift.text.sentence import Sentence, Span

log = logging.getLogger(__name__)

DRAWS = 8
# What a stopped pass loses at most: some seconds of a transformer's work on a CPU.
CHUNK_TOKENS = 10_000

Labellings = list[tuple[Span, ...]]


def labellings(model: Model, sentences: Sequence[Sentence]) -> Iterator[Labellings]:
    """Yield, for each sentence, the most probable labelling and then `DRAWS` drawn ones."""
    about = {**model.describe(), "draws": DRAWS}
    folder = cache_folder() / "teachers" / fingerprint(about, model.networks().state_dict().values())
    folder.mkdir(0o700, parents=True, exist_ok=True)
    chunks = [(folder / xxh3_128_hexdigest(ascii(text).encode()), text) for text in _chunks(sentences)]
    missing = {path for path, _ in chunks if not path.exists()}
    if len(missing) < len(chunks):
        log.info("The cache has %.0f%% of the teacher's labels.", 100 - 100 * len(missing) / len(chunks))
    done = 0
    with showing_progress("Labelling the raw text", len(missing)) as reach:
        for path, text in chunks:
            for stored in _stored(model, text, path):
                # Most draws are alike, and equal ones share their memory.
                found = [tuple(map(Span._make, spans)) for spans in stored]
                distinct = dict(zip(found, found, strict=True))
                yield [distinct[spans] for spans in found]
            reach(done := done + (path in missing))


def _chunks(sentences: Sequence[Sentence]) -> Iterator[Text]:
    first = size = 0
    for last, sentence in enumerate(sentences, 1):
        size += len(sentence)
        if size >= CHUNK_TOKENS or last == len(sentences):
            yield Text.of(sentences[first:last])
            first, size = last, 0


def _stored(model: Model, text: Text, path: Path) -> list[list[list[Span]]]:
    """Of parallel jobs, one does the work, and the others wait for it."""
    with FileLock(path.with_suffix(".lock")):
        with suppress(FileNotFoundError, ValueError):
            return json.loads(path.read_bytes())
        found = _drawn(model, text, torch.Generator().manual_seed(xxh3_64_intdigest(path.name.encode()) >> 1))
        with atomic(path) as draft:
            draft.write_text(json.dumps(found))
        return found


@torch.no_grad()
def _drawn(model: Model, text: Text, generator: torch.Generator) -> list[list[list[Span]]]:
    by_part = []
    for part in model.parts:
        head = part.network.head
        states, lengths = part.network(text)
        scores = head(states, lengths)
        drawn = [
            [Prediction(spans, [1.0] * len(spans), 1.0) for spans in labelling]
            for labelling in head.crf.draw(scores, lengths, DRAWS, generator)
        ]
        by_part.append([head.crf.decode(scores, lengths), *drawn])
    merged = [merge_parts(model.parts, text.tokens, found) for found in zip(*by_part, strict=True)]
    return [[prediction.spans for prediction in sentence] for sentence in zip(*merged, strict=True)]
