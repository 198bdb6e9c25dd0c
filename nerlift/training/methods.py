"""What sets the three modules apart: starting from scratch, from a source model, or from two domains."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from os import PathLike
from typing import Any, Literal, Self

from torch import Tensor, nn

from nerlift.errors import NerliftError
from nerlift.lexicon.gazetteer import Gazetteer
from nerlift.lexicon.vectors import WordVectors
from nerlift.nn.adapters import AdapterChoice
from nerlift.nn.bases.base import Vectors
from nerlift.nn.network import Network, base_class
from nerlift.tagging.history import word_counts
from nerlift.tagging.kept_types import keep_types
from nerlift.tagging.model import Model
from nerlift.tagging.opening import load_model
from nerlift.text.segmenting.segmenter import Segmenter
from nerlift.text.sentence import Sentence
from nerlift.training.head_start import start_head
from nerlift.training.mentions import collect_mentions
from nerlift.training.presets import ByBase, preset
from nerlift.training.psi import Psi, psi_by_layer
from nerlift.training.psi_search import AutoPsi
from nerlift.training.steps import TaggerSteps, step_random
from nerlift.training.teaching import STUDENT_DROPOUT, Taught
from nerlift.training.transfer import (
    WordAdapter,
    adapted_network,
    labels_of,
    reset_layers,
    starting_part,
    swap_vectors,
)

Source = str | PathLike[str] | Model


def _open(source: Source, **own: AdapterChoice) -> Model:
    return source if isinstance(source, Model) else load_model(source, **own)


class _FromCorpus(TaggerSteps):
    @classmethod
    def _for(
        cls,
        model: Model,
        train: Sequence[Sentence],
        examples: Sequence[Sentence],
        keep: Model | None = None,
        **options: Any,
    ) -> Self:
        network, counts = model.network, word_counts(examples)
        network.base.report_fit(counts)
        model.history = model.history.followed_by([*train, *options.get("source_train", ())], counts)
        model.notes["Training sentences"] = len(train)
        if keep is not None:
            keep_types(model, deepcopy(keep), examples)
        if model.kept and model.kept[0].network.base.vectors is not network.base.vectors:
            raise NerliftError(
                "The old types can be kept only with the source's own vectors. Leave those as they are."
            )
        if any(isinstance(sentence, Taught) for sentence in train):
            options.setdefault("dropout_scale", STUDENT_DROPOUT)
        return cls(
            model,
            mentions=collect_mentions(examples) if options.get("mention_replacement") else None,
            **options,
        )


class SourceSteps(_FromCorpus):
    """Trains a tagger from scratch: a source model, or the in-domain baseline."""

    @classmethod
    def from_corpus(
        cls,
        train: Sequence[Sentence],
        vectors: Vectors | None = None,
        *,
        base: str = "bilstm",
        base_settings: Mapping[str, Any] | None = None,
        sentence_adapter: AdapterChoice = None,
        output_adapter: AdapterChoice = None,
        gazetteer: Gazetteer | None = None,
        tied_tags: bool = False,
        **options: Any,
    ) -> Self:
        """Return an untrained module for the types in `train`.

        Args:
            vectors: Pretrained vectors (by default `subword_vectors()`), or a width to learn them at.
            base_settings: The base's sizes and dropout, as in `conf/model/`.
            options: Those of the constructor.
        """
        labels, segmenter = labels_of(train), Segmenter().fitted(train)
        examples = [*map(segmenter.example, train)]
        known_text = [*examples, *map(segmenter.example, options.get("source_train", ()))]
        encoder = base_class(base).for_corpus(known_text, vectors, **(base_settings or {}))
        network = Network(encoder, labels, sentence_adapter, output_adapter, gazetteer, tied=tied_tags)
        return cls._for(Model(network, segmenter), train, examples, **options)


class AdaptedSteps(_FromCorpus):
    """Adapts a source model to new text and types. The defaults are the `lift` method."""

    @classmethod
    def from_source(
        cls,
        source: Source,
        train: Sequence[Sentence],
        *,
        psi: Psi | Literal["auto"] | AutoPsi | ByBase[float] = ByBase(0.6, 0.15),
        lr: float | ByBase[float] = ByBase(4e-3, 1e-3),
        tuned_layers: int | str = 6,
        depth_decay: float = 0.85,
        keep_labels: bool = False,
        sentence_adapter: AdapterChoice | ByBase[str | None] = ByBase("residual_bilstm", None),
        output_adapter: AdapterChoice = None,
        head_start: bool = True,
        tied_tags: bool = True,
        averaging: float | ByBase[float] = ByBase(0.99, 0.0),
        mention_replacement: float | ByBase[float] = ByBase(0.5, 0.8),
        recasing: float | ByBase[float] = ByBase(0.15, 0.0),
        vectors: WordVectors | None = None,
        word_adapter: WordAdapter | None = WordAdapter(),  # noqa: B008
        gazetteer: Gazetteer | None = None,
        reset: Sequence[str] = (),
        **options: Any,
    ) -> Self:
        """Return a module that starts from the source model, with a new head for the types in `train`.

        Args:
            source: A model folder, or another module's `model`.
            psi: With `auto`, it is chosen by short trial runs, here and now.
            keep_labels: Go on tagging the source's other types, which `train` need not label.
            head_start: Start the head from how the source's types co-occur with the new ones.
            tied_tags: Let the head's tags share weights by type and by place in an entity.
            vectors: Other vectors than the source's, which `word_adapter` maps onto them.
            reset: Base layers that start from random weights, for ablations.
            options: Those of the constructor.
        """
        adapters: dict[str, Any] = {"sentence_adapter": sentence_adapter, "output_adapter": output_adapter}
        whole = _open(source, **{slot: own for slot, own in adapters.items() if not isinstance(own, ByBase)})
        kind = whole.network.base.kind
        adapters = {slot: preset(choice, kind) for slot, choice in adapters.items()}
        if keep_labels and not whole.labels:
            raise NerliftError("The source is a bare encoder, with no types to keep. Leave out keep_labels.")
        options.update(lr=lr, tuned_layers=tuned_layers, depth_decay=depth_decay)
        options.update(averaging=averaging, mention_replacement=mention_replacement, recasing=recasing)
        options = {name: preset(value, kind) for name, value in options.items()}

        def make(train: Sequence[Sentence], psi: Psi) -> Any:
            labels = labels_of(train)
            model = deepcopy(starting_part(whole, labels))
            model.network.requires_grad_(True).cpu()
            segmenter = model.segmenter.fitted(train)
            examples = [*map(segmenter.example, train)]
            if vectors is not None:
                swap_vectors(model, vectors, word_adapter, examples)
            base = model.network.base
            if reset:
                reset_layers(base, reset)
            for layer, factor in psi_by_layer(psi, base.layers()).items():
                if factor:
                    base.extend(layer, examples)
            network, inherited = adapted_network(model.network, labels, adapters, gazetteer, tied_tags)
            if head_start and model.labels:
                start_head(network, model.network, examples)
            base.prepare_for_new_head()
            keep = whole if keep_labels else None
            adapted = Model(network, segmenter, whole.history)
            return cls._for(adapted, train, examples, keep, inherited=inherited, psi=psi, **options)

        chosen = AutoPsi() if psi == "auto" else preset(psi, kind)
        if isinstance(chosen, AutoPsi):
            chosen = chosen.choose(lambda part, tried: deepcopy(make(part, tried)), train, kind)
        return make(train, chosen)


class MultSteps(SourceSteps, AdaptedSteps):
    """Trains one base under two heads, on the target's sentences and the source's.

    Each sentence of a step comes from the source with probability `lam`. The DataLoader gives the target's,
    so an epoch is one pass over them, and the module draws the source's from `source_train`.
    `from_corpus` gives MULT, and `from_source` MULT+INIT. Both need `source_train=`.
    """

    def __init__(
        self,
        model: Model,
        *,
        lam: float = 0.3,
        source_train: Sequence[Sentence] = (),
        source_labels: Sequence[str] = (),
        **options: Any,
    ) -> None:
        super().__init__(model, **options)
        if not (source_train or source_labels):
            raise NerliftError("MULT also trains on the source's sentences. Pass them as source_train=.")
        if not 0 <= lam < 1:
            raise NerliftError(f"lam is {lam}. It is the source's share of the sentences, from 0 to below 1.")
        self.hparams.update(lam=float(lam), source_labels=list(source_labels or labels_of(source_train)))
        self.source_train = source_train
        self.source_head = self.network.new_head(self.hparams["source_labels"])
        # In a list, as it has no weights to train or save: the source's vectors, if the target has others.
        self._source_words: list[nn.Module] = []

    @classmethod
    def from_source(  # type: ignore[override]
        cls, source: Source, train: Sequence[Sentence], *, source_train: Sequence[Sentence], **options: Any
    ) -> Self:
        """MULT+INIT: start from the source model, with the switches of `AdaptedModule.from_source` off."""
        off = dict.fromkeys(("sentence_adapter", "output_adapter", "word_adapter"))
        options = {
            **off,
            "psi": 1.0,
            "lr": ByBase(4e-3, 5e-5),
            "tuned_layers": "all",
            "depth_decay": 1.0,
            "head_start": False,
            "tied_tags": False,
            "averaging": 0.0,
            "mention_replacement": 0.0,
            "recasing": 0.0,
            **options,
        }
        model = _open(
            source, sentence_adapter=options["sentence_adapter"], output_adapter=options["output_adapter"]
        )
        module = super().from_source(model, train, source_train=source_train, **options)
        old, new = starting_part(model, module.network.labels).network, module.network
        if (
            old.labels == module.source_head.crf.tags.labels
            and old.width == new.width
            and not options.get("reset")
        ):
            module.source_head.copy_from(old.head)
        if old.base.vectors is not new.base.vectors:
            module._source_words = [deepcopy(old.base.get_submodule("words"))]
        return module

    def new_layers(self) -> dict[str, nn.Module]:
        return {**super().new_layers(), "source_head": self.source_head}

    def draw_source(self, targets: int) -> list[Sentence]:
        """Return the source sentences that come up in a stream of both, until it has `targets` others."""
        if not self.source_train:
            raise NerliftError(
                "A checkpoint does not hold the source's sentences. Pass them as source_train=."
            )
        random, drawn = step_random(), []
        for _ in range(targets):
            while random.random() < self.hparams["lam"]:
                drawn.append(self._model.segmenter.example(random.choice(self.source_train)))
        return drawn

    def loss(self, sentences: Sequence[Sentence]) -> Tensor:
        total = super().loss(sentences) * len(sentences)
        if drawn := self.draw_source(len(sentences)):
            total = total + self._source_loss(drawn)
        else:  # DDP waits for a gradient from every parameter.
            total = total + 0 * sum(parameter.sum() for parameter in self.source_head.parameters())
        return total / (len(sentences) + len(drawn))

    def _source_loss(self, sentences: Sequence[Sentence]) -> Tensor:
        if not self._source_words:
            return self.network.loss(sentences, self.source_head)
        base = self.network.base
        own, base.words = base.words, self._source_words[0].to(self.device)
        try:
            return self.network.loss(sentences, self.source_head)
        finally:
            base.words = own
