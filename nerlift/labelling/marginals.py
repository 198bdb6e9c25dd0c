"""The probability of every tag at every word, where tagging gives only the best labelling."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch

from nerlift.formats.chunking import in_chunks
from nerlift.nn.network import BATCH_TRANSITIONS, Network
from nerlift.nn.text import Text
from nerlift.tagging.model import Model
from nerlift.text.document import document_of
from nerlift.text.segmenting.segmenter import Segmented
from nerlift.text.segmenting.windows import Window
from nerlift.text.sentence import Sentence, columns_between

# A trained CRF is about twice as sure of itself as it should be, in log odds.
TEMPERATURE = 2.0
# Torch's operators keep a matrix of transitions for each word until the backward pass.
_BATCH_WORDS = 10_000


def tag_marginals(
    part: Model, records: Iterable[Sentence], temperature: float = TEMPERATURE
) -> Iterator[tuple[Sentence, Segmented, np.ndarray]]:
    """Yield each record, how the model cuts it, and a row of tag probabilities for each of its words."""
    for chunk in in_chunks(records):
        texts = [part.segmenter.segment(document_of(record)) for record in chunk]
        windows = [text.windows or [Window(0, len(text.words), 0, len(text.words))] for text in texts]
        pieces = [(text, window) for text, own in zip(texts, windows, strict=True) for window in own]
        found = _in_batches(part.network, pieces, temperature)
        for record, text, own in zip(chunk, texts, windows, strict=True):
            rows = [next(found)[first - start : last - start] for start, _, first, last in own]
            yield record, text, np.concatenate(rows)


def _in_batches(
    network: Network, pieces: Sequence[tuple[Segmented, Window]], temperature: float
) -> Iterator[np.ndarray]:
    words = [text.words[start:end] for text, (start, end, _, _) in pieces]
    columns = [columns_between(text.columns, start, end) for text, (start, end, _, _) in pieces]
    room = min(_BATCH_WORDS, BATCH_TRANSITIONS // network.head.crf.transitions.numel())
    for batch in network.batches(Text(words, columns), room):
        yield from np.split(_marginals(network, batch, temperature), batch.lengths().cumsum()[:-1])


def _marginals(network: Network, text: Text, temperature: float) -> np.ndarray:
    crf = network.head.crf
    if not any(map(len, text.tokens)):
        return np.empty((0, len(crf.tags)))
    with torch.no_grad():
        states, lengths = network(text)
        emissions = network.head(states, lengths) / temperature
    # The gradient of the loss is the marginals less the given tags, which here are all O.
    with torch.enable_grad():
        loss = crf(emissions.requires_grad_(), lengths, [()] * len(lengths))
        marginals = torch.autograd.grad(loss, emissions)[0].cpu().double().numpy()
    marginals[:, 0] += 1
    return marginals.clip(0, 1)
