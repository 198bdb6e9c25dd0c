"""The one network: a base, an adapter in either slot or none, and a head."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from functools import partial
from importlib.metadata import version
from itertools import chain
from typing import Any, NamedTuple, Self

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from nerlift.errors import NerliftError
from nerlift.lexicon.gazetteer import Gazetteer
from nerlift.lexicon.vectors import WordVectors
from nerlift.nn.adapters import AdapterChoice, describe_adapter, make_adapter, output_width
from nerlift.nn.bases.base import Base, Inputs, to_inputs
from nerlift.nn.bases.kinds import restore_base
from nerlift.nn.frozen_state_cache import DiskStateCache, StateCache, fingerprint
from nerlift.nn.gazetteer_features import GazetteerFeatures
from nerlift.nn.head import Head
from nerlift.nn.layers import is_frozen
from nerlift.nn.predictions import Prediction
from nerlift.nn.rows import gather, live_positions, over_rows, pad
from nerlift.nn.text import Text
from nerlift.text.sentence import Sentence

SLOTS = ("sentence_adapter", "output_adapter")
OPTIONAL_LAYERS = ("gazetteer", *SLOTS)
BATCH_TOKENS, BATCH_STATES, BATCH_SCORES, BATCH_TRANSITIONS = 60_000, 12_000_000, 2_000_000, 50_000_000


class Outputs(NamedTuple):
    """A batch as the network sees it. The tensors are padded to the longest sentence, with zeros.

    Attributes:
        words: Each sentence's words, which are normalised, and may be cut otherwise than its tokens.
        states: What the head reads.
        emissions: The head's score for each of `network.head.crf.tags`.
        tags: The number of each word's right tag.
        mask: Where the words are.
        loss: The mean negative log-likelihood of a sentence.
    """

    words: Sequence[Sequence[str]]
    states: Float[Tensor, "sentence word width"]
    emissions: Float[Tensor, "sentence word tag"]
    tags: Int[Tensor, "sentence word"]
    mask: Bool[Tensor, "sentence word"]
    loss: Float[Tensor, ""]


class Network(nn.Module):
    def __init__(
        self,
        base: Base,
        labels: Iterable[str] | Head,
        sentence_adapter: AdapterChoice = None,
        output_adapter: AdapterChoice = None,
        gazetteer: Gazetteer | GazetteerFeatures | None = None,
        **head_options: bool,
    ) -> None:
        super().__init__()
        self.base = base
        if not base.input_width and (gazetteer or sentence_adapter is not None):
            raise NerliftError(
                "This base makes its own input vectors, so it can have no gazetteer or sentence adapter."
            )
        if isinstance(gazetteer, Gazetteer):
            gazetteer = GazetteerFeatures(gazetteer, base.input_width)
        self.gazetteer = gazetteer
        self.sentence_adapter = make_adapter(sentence_adapter, base.input_width)
        if (width := output_width(self.sentence_adapter, base.input_width)) != base.input_width:
            raise NerliftError(
                f"The sentence adapter must keep the width {base.input_width}, not give {width}."
            )
        self.output_adapter = make_adapter(output_adapter, base.width)
        self.width = output_width(self.output_adapter, base.width)
        self.head = labels if isinstance(labels, Head) else self.new_head(labels, **head_options)
        # A fit's callbacks set these two.
        self.cache: StateCache | None = None
        self.captured_loss: Callable[[Sequence[Sentence]], Tensor] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "cache": None, "captured_loss": None}

    def new_head(self, labels: Iterable[str], **options: bool) -> Head:
        return Head(self.width, labels, self.base.dropout, self.base.softmax, **options)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.head.crf.tags.labels

    def describe(self) -> dict[str, Any]:
        """Return, as plain JSON values, all that `restore` needs beside the vectors."""
        adapters = {slot: describe_adapter(getattr(self, slot)) for slot in SLOTS}
        shared = {"shared_transitions": True} if self.head.crf.is_shared else {}
        lists = self.gazetteer.gazetteer.lists if self.gazetteer else {}
        return {
            "labels": list(self.labels),
            **adapters,
            "head": {"lenient": self.head.lenient, "tied": self.head.tied, **shared},
            "kind": self.base.kind,
            "base": self.base.describe(),
            "gazetteer": [[name, "\n".join(entries)] for name, entries in lists.items()],
        }

    @classmethod
    def restore(cls, description: Mapping[str, Any], vectors: WordVectors | None, **own: Any) -> Self:
        """Return a network that the described one's weights fit. `own` supplies users' modules, by slot."""
        adapters = {slot: description[slot] for slot in SLOTS}
        for slot, adapter in adapters.items():
            if adapter and adapter["kind"] == "custom":
                if own.get(slot) is None:
                    raise NerliftError(
                        f"This model has an adapter of the class {adapter['class']!r}, which is not part of "
                        f"nerlift. Open it in Python, and pass that class or an instance as {slot}=."
                    )
                adapters[slot] = deepcopy(own[slot])
        base = restore_base(description["kind"], description["base"], vectors, own.get("base"))
        lists = {name: entries.split("\n") for name, entries in description["gazetteer"]}
        gazetteer = Gazetteer(lists) if lists else None
        head = {"shared_transitions": False, **description["head"]}
        return cls(base, description["labels"], gazetteer=gazetteer, **adapters, **head)

    @property
    def has_fixed_base(self) -> bool:
        """Whether training leaves the base's states for a sentence as they are."""
        return all(map(is_frozen, filter(None, (self.base, self.gazetteer, self.sentence_adapter))))

    def new_cache(self, precision: str) -> StateCache | None:
        """Return a place for the states that training leaves as they are, if there are any."""
        base = self.base
        if not base.frozen_depth or self.gazetteer or self.sentence_adapter:
            return StateCache() if self.has_fixed_base else None
        frozen = [*chain.from_iterable([*base.layers().values()][: 1 + base.frozen_depth])]
        # A device and a precision round in their own ways, and a run must not depend on what ran before it.
        about = (
            {**base.describe(), "encoder": None, "dropout": None},
            frozen[0].device.type,
            precision,
            version("nerlift"),
        )
        return DiskStateCache(fingerprint(about, frozen), base.frozen_depth, base.width, frozen[0].device)

    def expect_again(self, sentences: Sequence[Sentence]) -> None:
        """Say that these will come again, so that their frozen layers' states are worth keeping."""
        if self.cache is not None:
            self.cache.expect(Text.of(sentences))

    def running_statistics(self) -> list[Tensor]:
        """Return the buffers that training changes, such as a batch norm's in a module of the user's."""
        layers = [layer for layer in self.modules() if getattr(layer, "track_running_stats", False)]
        return [buffer for layer in layers for buffer in layer.buffers()]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for name in OPTIONAL_LAYERS:
            if (layer := getattr(self, name)) is not None and is_frozen(layer):
                layer.eval()
        return self

    def arrays(self, text: Text) -> dict[str, Any]:
        matches = {"matches": self.gazetteer.gazetteer.mark(text.tokens)} if self.gazetteer else {}
        return {**self.base.read(text), **matches, "lengths": text.lengths()}

    def read(self, text: Text) -> Inputs:
        return to_inputs(self.arrays(text), self.head.scores.weight.device)

    def encode(self, inputs: Inputs) -> Float[Tensor, "token width"]:
        """Return the base's states."""
        if self.gazetteer is None and self.sentence_adapter is None:
            return self.base(inputs)
        return self.base(inputs, partial(self._front, inputs.get("matches")))

    def _front(self, matches: Tensor | None, rows: Tensor, lengths: Tensor, index: Tensor | None) -> Tensor:
        if self.gazetteer is not None:
            rows, index = gather(rows, index) + self.gazetteer(matches), None
        return (
            rows if self.sentence_adapter is None else over_rows(self.sentence_adapter, rows, lengths, index)
        )

    def adapt_output(self, states: Tensor, lengths: Tensor) -> Float[Tensor, "token width"]:
        return states if self.output_adapter is None else over_rows(self.output_adapter, states, lengths)

    def forward(self, text: Text) -> tuple[Float[Tensor, "token width"], Tensor]:
        """Return what a head reads, and the sentences' lengths."""
        if self.cache is None:
            inputs = self.read(text)
            states, lengths = self.encode(inputs), inputs["lengths"]
        else:
            states, lengths = self._recalled(text, self.cache), torch.from_numpy(text.lengths())
        return self.adapt_output(states, lengths), lengths

    def _recalled(self, text: Text, cache: StateCache) -> Tensor:
        if not cache.depth:
            return cache.recall(text, lambda new: self.encode(self.read(new)).split(new.lengths().tolist()))

        def lower(new: Text) -> Sequence[Tensor]:
            inputs = self.read(new)
            return self.base.lower(inputs, cache.depth).split(inputs["piece_lengths"].tolist())

        return self.base.upper(cache.recall(text, lower), self.read(text), cache.depth)

    def loss(self, sentences: Sequence[Sentence], head: Head | None = None) -> Float[Tensor, ""]:
        """Return the negative log-likelihood of the sentences' spans, summed."""
        return (
            self.captured_loss(sentences)
            if self.captured_loss and head is None
            else self.eager_loss(sentences, head)
        )

    def eager_loss(self, sentences: Sequence[Sentence], head: Head | None = None) -> Float[Tensor, ""]:
        head = head or self.head
        states, lengths = self(Text.of(sentences))
        return head.crf(head(states, lengths), lengths, [sentence.spans for sentence in sentences])

    def outputs(self, sentences: Sequence[Sentence]) -> Outputs:
        text, spans = Text.of(sentences), [sentence.spans for sentence in sentences]
        states, lengths = self(text)
        emissions, longest = self.head(states, lengths), int(lengths.max())
        tags = torch.from_numpy(self.head.crf.tags.encode(spans, lengths.tolist())).to(states.device)
        return Outputs(
            text.tokens,
            pad(states, lengths, longest),
            pad(emissions, lengths, longest),
            pad(tags[:, None], lengths, longest)[..., 0],
            live_positions(lengths, longest).to(states.device),
            self.head.crf(emissions, lengths, spans) / len(sentences),
        )

    def batches(self, text: Text, most_tokens: int = BATCH_TOKENS) -> Iterator[Text]:
        """Cut the text into batches whose CRF fits in memory, however many types there are."""
        crf = self.head.crf
        # torch's operators hold a matrix of transitions for each sentence.
        sentences = BATCH_TRANSITIONS // crf.transitions.numel()
        return text.batches(
            min(most_tokens, BATCH_STATES // self.base.width, BATCH_SCORES // len(crf.tags)), sentences
        )

    def predict(self, text: Text) -> list[Prediction]:
        if self.cache is not None:
            self.cache.expect(text)
        return [prediction for batch in self.batches(text) for prediction in self._predict(batch)]

    def _predict(self, text: Text) -> list[Prediction]:
        if not any(map(len, text.tokens)):
            return [Prediction([], [], 1.0) for _ in text.tokens]
        with torch.no_grad():
            states, lengths = self(text)
            return self.head.crf.decode(self.head(states, lengths), lengths, self.head.calibration.tolist())
