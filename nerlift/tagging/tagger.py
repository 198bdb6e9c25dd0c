"""A trained model, ready to tag text."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cache
from itertools import islice
from math import prod
from os import PathLike

import torch

from nerlift.errors import NerliftError
from nerlift.nn.adapters import AdapterChoice
from nerlift.nn.crf import Prediction
from nerlift.nn.network import Network
from nerlift.nn.text import Text
from nerlift.tagging.keeping import merge_parts
from nerlift.tagging.model import Model
from nerlift.tagging.opening import load_model
from nerlift.text.sentence import Entity, Sentence, joined_offsets
from nerlift.text.splitting import MAX_WHOLE_TOKENS, merge_windows, windows
from nerlift.text.tokeniser import cut

BATCH_TOKENS = 60_000
# torch's operators hold a matrix of transitions for each sentence, which is large with many types.
BATCH_TRANSITIONS = 50_000_000


def load(
    path: str | PathLike[str],
    device: str | torch.device | None = None,
    *,
    sentence_adapter: AdapterChoice = None,
    output_adapter: AdapterChoice = None,
) -> "Tagger":
    """Open a model folder or a hub id, on the CPU unless `device` says otherwise.

    A model with an adapter of your own needs its class, or an instance, under the name of its slot.
    """
    model = load_model(path, sentence_adapter=sentence_adapter, output_adapter=output_adapter)
    if not model.labels:
        raise NerliftError(f"{path} is an encoder, not a tagger. Give it to `nerlift adapt` as source.model.")
    if device is not None:
        try:
            model.networks().to(device)
        except (RuntimeError, AssertionError, ImportError) as error:
            reason = str(error).splitlines()[0]
            raise NerliftError(f"The device {str(device)!r} cannot be used ({reason}). Try cpu.") from None
    return Tagger(model)


@cache
def _use_one_thread_after_a_fork() -> None:
    # A child that enters the parent's OpenMP pool waits for ever, for threads that it does not have.
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class Tagger:
    """Tagging changes nothing in it, so threads and forked processes can share one.

    Attributes:
        labels: The entity types.
        trained_on: A hash of each training sentence.
    """

    def __init__(self, model: Model) -> None:
        model.networks().eval().requires_grad_(False)
        self.model, self.labels, self.trained_on = model, model.labels, model.history.trained_on
        _use_one_thread_after_a_fork()

    def tag(
        self, texts: Iterable[str | Sequence[str] | Sentence], min_score: float = 0.0
    ) -> list[list[Entity]]:
        """Return the entities of each text, which is a string, a list of tokens or a `Sentence`.

        Offsets count code points in the string, or in the tokens joined by single spaces.
        """
        return tag(self.model, texts, min_score, self.labels)

    def predict(self, records: Sequence[Sentence], min_score: float = 0.0) -> list[Prediction]:
        """Return each record's spans, in tokens."""
        return predict(self.model, records, min_score, self.labels)

    def for_scoring(self, gold: Sequence[Sentence]) -> "Tagger":
        """A model that keeps old types is scored on those that `gold` labels. Any other is scored on all."""
        view = copy(self)
        if self.model.kept:
            labelled = {span.label for record in gold for span in record.spans}
            view.labels = tuple(label for label in self.labels if label in labelled)
        return view


# Tokens, text, offsets and columns. A `Sentence` takes longer to build than a short one takes to tag.
_Record = tuple[Sequence[str], str, Sequence[tuple[int, int]], Mapping[str, Sequence[str]]]


def _record(text: str | Sequence[str] | Sentence) -> _Record:
    if isinstance(text, str):
        tokens, offsets = cut(text)
        return tokens, text, offsets, {}
    if isinstance(text, Sentence):
        return text.tokens, text.text, text.offsets, text.columns
    try:
        tokens = list(text)
        return tokens, " ".join(tokens), joined_offsets(tokens) if len(tokens) > MAX_WHOLE_TOKENS else (), {}
    except TypeError:
        raise NerliftError(f"tag takes strings or lists of strings, not {text!r:.60}.") from None


def _entities(record: _Record, prediction: Prediction) -> list[Entity]:
    tokens, text, offsets, _ = record
    entities, token, start = [], 0, 0
    for (first, end, label), score in zip(prediction.spans, prediction.scores, strict=True):
        if offsets:
            start = offsets[first][0]
            name = text[start : offsets[end - 1][1]]
        else:
            start += len("".join(tokens[token:first])) + first - token
            name, token = " ".join(tokens[first:end]), first
        entities.append(Entity(name, label, start, start + len(name), score))
    return entities


def tag(
    model: Model,
    texts: Iterable[str | Sequence[str] | Sentence],
    min_score: float = 0.0,
    labels: Collection[str] | None = None,
) -> list[list[Entity]]:
    if isinstance(texts, str):
        raise NerliftError("tag takes a list of texts. For one text, write tag([text])[0].")
    records = [_record(text) for text in texts]
    found = zip(records, _merged(model, records, min_score, labels), strict=True)
    return [_entities(record, prediction) if prediction.spans else [] for record, prediction in found]


def predict(
    model: Model, records: Sequence[Sentence], min_score: float = 0.0, labels: Collection[str] | None = None
) -> list[Prediction]:
    """Tag records of any length and number, with a model in evaluation mode."""
    return _merged(model, [*map(_record, records)], min_score, labels)


def _merged(
    model: Model, records: Sequence[_Record], min_score: float, labels: Collection[str] | None
) -> list[Prediction]:
    parts = model.parts
    found = merge_parts(
        parts, [record[0] for record in records], [_predict(p.network, records) for p in parts]
    )
    if not min_score and not model.kept:
        return found
    wanted = model.labels if labels is None else labels
    chosen = (
        [n for n, span in enumerate(p.spans) if span.label in wanted and p.scores[n] >= min_score]
        for p in found
    )
    return [
        Prediction([spans[n] for n in numbers], [scores[n] for n in numbers], confidence)
        for (spans, scores, confidence), numbers in zip(found, chosen, strict=True)
    ]


def _predict(network: Network, records: Sequence[_Record]) -> list[Prediction]:
    cuts = {n: windows(*record[:3]) for n, record in enumerate(records) if len(record[0]) > MAX_WHOLE_TOKENS}
    if not cuts:
        return [*_in_batches(network, Text([r[0] for r in records], [r[3] for r in records]))]
    tokens, columns = [], []
    for number, (words, _, _, others) in enumerate(records):
        for start, end, *_ in cuts.get(number, [(0, len(words))]):
            tokens.append(words[start:end])
            columns.append({name: values[start:end] for name, values in others.items()})
    pieces, predictions = _in_batches(network, Text(tokens, columns)), []
    for number in range(len(records)):
        if number in cuts:
            spans, scores, confidences = zip(*islice(pieces, len(cuts[number])), strict=True)
            predictions.append(Prediction(*merge_windows(cuts[number], spans, scores), prod(confidences)))
        else:
            predictions.append(next(pieces))
    return predictions


def _in_batches(network: Network, text: Text) -> Iterator[Prediction]:
    first, size, tags = 0, 0, len(network.head.crf.tags)
    for last, tokens in enumerate(text.tokens, 1):
        size += len(tokens)
        if size >= BATCH_TOKENS or (last - first) * tags**2 >= BATCH_TRANSITIONS or last == len(text.tokens):
            yield from network.predict(
                Text(text.tokens[first:last], text.columns and text.columns[first:last])
            )
            first, size = last, 0
