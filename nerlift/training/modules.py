"""The LightningModules: one that trains any network, and three that say how the network is made."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from os import PathLike
from typing import Any, Self

import torch
from pytorch_lightning import Callback, LightningModule
from torch import Tensor, nn
from torch.optim import Optimizer

from nerlift.errors import NerliftError
from nerlift.formats.raw_text import texts_to_tag
from nerlift.formats.reading import Data, read_corpus
from nerlift.lexicon.gazetteer import Gazetteer
from nerlift.lexicon.vectors import WordVectors
from nerlift.nn.bases.base import Vectors
from nerlift.nn.bases.custom import CustomChoice
from nerlift.nn.layers import evaluating, scaled_dropout
from nerlift.nn.network import OPTIONAL_LAYERS, Outputs
from nerlift.recipe import Recipe, WordAdapter
from nerlift.tagging.folder import save_model
from nerlift.tagging.model import Model
from nerlift.tagging.prediction import Tagged, judged, predict
from nerlift.text.segmenting.pieces import rejoined
from nerlift.text.sentence import Entity, Sentence
from nerlift.training import checkpoints, construction
from nerlift.training.adapting.psi import freeze_where_zero, psi_groups, psi_of_base
from nerlift.training.adapting.transfer import labels_of, starting_part
from nerlift.training.callbacks.averaging import Averaging, averaged_copy
from nerlift.training.callbacks.calibration import Calibration
from nerlift.training.callbacks.graph_capture import GraphCapture
from nerlift.training.callbacks.logs import LossLog, ScoreLog
from nerlift.training.callbacks.optimiser_groups import OptimiserGroups
from nerlift.training.callbacks.processes import Processes
from nerlift.training.callbacks.state_caching import StateCaching
from nerlift.training.callbacks.threads import Threads
from nerlift.training.data import Batch, sentences_of
from nerlift.training.metric import SpanF1
from nerlift.training.partial_loss import PartialLoss
from nerlift.training.schedule import LinearSchedule
from nerlift.training.sentences.augmentation import Mentions, augmented, step_random
from nerlift.training.sentences.teaching import with_drawn_labels


class TaggerModule(LightningModule):
    """Trains a model's network by a recipe. It logs `train/loss`, `dev/f1`, `dev/PER/f1` and their kin.

    Args:
        recipe: By default, the plain recipe of the model's base.
        inherited: The adapters, and the gazetteer layer, that learn as the base's encoder does.
        mentions: The entities that mention replacement draws from.
        settings: Changes to the recipe, such as `lr=0.01`.
    """

    collate = Batch
    """A DataLoader's `collate_fn`."""

    def __init__(
        self,
        model: Model,
        recipe: Recipe | None = None,
        *,
        inherited: Sequence[str] = (),
        mentions: Mentions | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        self.recipe = (recipe or model.network.base.defaults.plain).updated(settings, "training")
        self.network, self._model = model.network.train(), model
        self.inherited, self.mentions = [*inherited], mentions or {}
        # Freezing cannot wait for the optimiser, since DDP takes stock of the parameters first.
        freeze_where_zero(self.base_layers(), self.psi_by_layer())
        self.average = averaged_copy(self.network) if self.recipe.averaging else None
        self.kept_networks = nn.ModuleList(part.network for part in model.kept).requires_grad_(False).train()
        share = self.recipe.partial
        if share is True:
            raise NerliftError("With no sentences to judge by, give the share that is marked: partial=0.5.")
        self.partial_loss = PartialLoss(self.network.head.crf.tags, share)
        self.span_f1 = SpanF1(self.network.labels)
        self.hparams.update(self.recipe.hyperparameters(), inherited=self.inherited)

    @property
    def model(self) -> Model:
        """The weights that are scored and saved: the averaged ones, if there are any."""
        return replace(self._model, network=self.average or self.network)

    def forward(self, texts: Batch | Iterable[Any]) -> list[list[Entity]]:
        """Return each text's entities, as `Tagger.tag` does."""
        with evaluating(self):
            found = predict(self.model, texts.sentences if isinstance(texts, Batch) else texts_to_tag(texts))
        return [tagged.entities for tagged in found]

    def outputs(self, sentences: Sequence[Sentence]) -> Outputs:
        """Return the states, emissions and usual loss, for a head or a loss of your own."""
        examples = [*map(self._model.segmenter.example, sentences)]
        if self.partial_loss.is_needed(examples):
            return self.partial_loss(self.network, examples)
        return self.network.outputs(examples)

    def loss(self, sentences: Sequence[Sentence]) -> Tensor:
        """Return the mean negative log-likelihood of a sentence. Their tokens are the network's words."""
        return self._summed_loss(sentences) / len(sentences)

    def _summed_loss(self, sentences: Sequence[Sentence]) -> Tensor:
        if self.partial_loss.is_needed(sentences):
            return len(sentences) * self.partial_loss(self.network, sentences).loss
        return self.network.loss(sentences)

    def training_step(self, batch: Batch, batch_index: int = 0) -> Tensor:
        sentences = [*map(self._model.segmenter.example, with_drawn_labels(sentences_of(batch)))]
        self.network.expect_again(sentences)
        with scaled_dropout(self, self.recipe.dropout_scale):
            return batch.weight * self.loss(augmented(sentences, self.recipe, self.mentions))

    def validation_step(self, batch: Batch, batch_index: int = 0, dataloader_idx: int = 0) -> dict[str, Any]:
        records = rejoined(sentences_of(batch))
        # The user's labels say nothing of the kept types.
        found = [*map(Tagged.judged_by, predict(self.model.parts[-1], records), records, strict=True)]
        gold = [record.gold_spans for record in records]
        self.span_f1.update([tagged.spans for tagged in found], gold)
        # Calibrating on labels with gaps would count unmarked mentions as errors, or never see an error.
        has_gaps = self.recipe.partial or any(each.partial and each.partial.skips for each in records)
        return {} if has_gaps else {"judged": judged(found, gold)}

    def test_step(self, batch: Batch, batch_index: int = 0, dataloader_idx: int = 0) -> None:
        self.validation_step(batch, batch_index)

    def predict_step(self, batch: Batch, batch_index: int = 0, dataloader_idx: int = 0) -> list[list[Entity]]:
        return self(batch)

    def configure_optimizers(self) -> Any:
        recipe, groups = self.recipe, self.parameter_groups()
        optimiser: Optimizer
        if recipe.optimiser == "rmsprop":
            optimiser = torch.optim.RMSprop(groups, alpha=0.9)
        else:
            # Lightning leaves a fused optimiser's gradients scaled under float16, which would spoil clipping.
            is_scaled = getattr(self.trainer.precision_plugin, "scaler", None) is not None
            optimiser = torch.optim.Adam(groups, fused=self.device.type in ("cpu", "cuda") and not is_scaled)
        steps = self.trainer.estimated_stepping_batches if recipe.decay or recipe.warmup else 0
        if not 0 < steps < float("inf"):
            return optimiser
        schedule = LinearSchedule(optimiser, steps, recipe.warmup, recipe.decay)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def configure_gradient_clipping(
        self,
        optimizer: Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: Any = None,
    ) -> None:
        # Not Lightning's own clipping, which refuses a fused optimiser under mixed precision.
        clip = nn.utils.clip_grad_value_ if gradient_clip_algorithm == "value" else nn.utils.clip_grad_norm_
        if limit := self.recipe.clip if gradient_clip_val is None else gradient_clip_val:
            clip([parameter for group in optimizer.param_groups for parameter in group["params"]], limit)

    def configure_callbacks(self) -> list[Callback]:
        return [
            Processes(),
            Threads(),
            OptimiserGroups(),
            StateCaching(),
            GraphCapture(),
            Averaging(),
            Calibration(),
            LossLog(),
            ScoreLog(),
        ]

    def base_layers(self) -> dict[str, list[nn.Parameter]]:
        """Return the layers whose rate psi scales."""
        inherited = {slot: [*getattr(self.network, slot).parameters()] for slot in self.inherited}
        return {**self.network.base.layers(), **inherited}

    def new_layers(self) -> dict[str, list[nn.Parameter]]:
        """Return the layers that learn at the full rate: adapters, head, and whatever a subclass adds."""
        taken = {*self.kept_networks.parameters(), *(self.average.parameters() if self.average else ())}
        taken = {
            *taken - {*self.network.parameters()},
            *(p for each in self.base_layers().values() for p in each),
        }
        layers: dict[str, list[nn.Parameter]] = {name: [] for name in (*OPTIONAL_LAYERS, "head")}
        for name, parameter in self.named_parameters():
            if parameter not in taken:
                layers.setdefault(name.removeprefix("network.").partition(".")[0], []).append(parameter)
        return layers

    def psi_by_layer(self) -> dict[str, float]:
        factors = psi_of_base(self.recipe, self.network.base)
        return {**factors, **dict.fromkeys(self.inherited, [*factors.values()][-1])}

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Return one named group for each layer that learns, for any optimiser."""
        return psi_groups(self.base_layers(), self.new_layers(), self.recipe.lr, self.psi_by_layer())

    @property
    def hparams_initial(self) -> Any:
        return self.hparams

    def save_model(self, folder: str | PathLike[str]) -> None:
        """Write a model folder for `nerlift.load`. Under DDP only the first process writes."""
        if self.global_rank == 0:
            save_model(self.model, folder)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoints.add_model(checkpoint, self)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoints.check_resumable(checkpoint, self)
        checkpoints.restore_bonus(checkpoint, self)

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: str | PathLike[str],
        map_location: str | torch.device | None = None,
        *,
        strict: bool = True,
        **options: Any,
    ) -> Self:
        """Rebuild the module from the checkpoint alone, running no code from it. `options` override its own.

        A part of your own needs its class or an instance, as `base`, `sentence_adapter` or `output_adapter`.
        """
        return checkpoints.load_module(cls, checkpoint_path, strict, options).to(map_location or "cpu")


class SourceModule(TaggerModule):
    """Trains a tagger from scratch: a source model, or the in-domain baseline."""

    @classmethod
    def from_corpus(
        cls,
        train: Data,
        vectors: Vectors | None = None,
        *,
        base: str | CustomChoice = "bilstm",
        base_settings: Mapping[str, Any] | None = None,
        gazetteer: Gazetteer | None = None,
        recipe: Recipe | None = None,
        **options: Any,
    ) -> Self:
        """Return an untrained module for the types in `train`, which is anything that `read_corpus` takes.

        Args:
            vectors: Pretrained vectors (by default `subword_vectors()`), or a width to learn them at.
            base: `bilstm`, `hampton`, `transformer`, or an `nn.Module` of your own.
            base_settings: Its sizes and dropout, or a transformer's `encoder`.
            options: Changes to the recipe, and the arguments of a subclass.
        """
        return construction.from_scratch(
            cls,
            train,
            vectors,
            recipe or "plain",
            options,
            base=base,
            base_settings=base_settings,
            gazetteer=gazetteer,
        )


class AdaptedModule(TaggerModule):
    """Adapts a source model to new text and types. The default recipe is the `lift` method."""

    @classmethod
    def from_source(
        cls,
        source: construction.Source,
        train: Data,
        *,
        vectors: WordVectors | None = None,
        word_adapter: WordAdapter | None = WordAdapter(),  # noqa: B008
        gazetteer: Gazetteer | None = None,
        recipe: Recipe | None = None,
        **options: Any,
    ) -> Self:
        """Return a module that starts from the source model, with a new head for the types in `train`.

        Args:
            source: A run or model folder, a hub id, or another module's `model`.
            vectors: Other vectors than the source's, which `word_adapter` maps onto them.
            options: Changes to the recipe, and the arguments of a subclass. With `psi="auto"`, psi is chosen
                by short trial runs, here and now.
        """
        model = construction.opened(source, recipe, options)
        return construction.from_source(
            cls,
            model,
            train,
            recipe or "lift",
            options,
            vectors=vectors,
            word_adapter=word_adapter,
            gazetteer=gazetteer,
        )


class MultModule(TaggerModule):
    """Trains one base under two heads, on the target's sentences and the source's.

    Each sentence of a step comes from the source with probability `lam`. The DataLoader gives the target's,
    so an epoch is one pass over them, and the module draws the source's from `source_train`.
    """

    def __init__(
        self,
        model: Model,
        recipe: Recipe | None = None,
        *,
        source_train: Data = (),
        source_labels: Sequence[str] = (),
        **options: Any,
    ) -> None:
        super().__init__(model, recipe or model.network.base.defaults.mult, **options)
        self.source_train = read_corpus(source_train)
        if not (self.source_train or source_labels):
            raise NerliftError("MULT also trains on the source's sentences. Pass them as source_train=.")
        self.hparams["source_labels"] = [*(source_labels or labels_of(self.source_train))]
        self.source_head = self.network.new_head(self.hparams["source_labels"])
        # In a list, as it has no weights to train or save: the source's vectors, if the target has others.
        self._source_words: list[nn.Module] = []

    @classmethod
    def from_corpus(
        cls,
        train: Data,
        vectors: Vectors | None = None,
        *,
        recipe: Recipe | None = None,
        **options: Any,
    ) -> Self:
        """MULT. It takes `source_train`, and the arguments of `SourceModule.from_corpus`."""
        parts = {
            name: options.pop(name) for name in ("base", "base_settings", "gazetteer") if name in options
        }
        return construction.from_scratch(cls, train, vectors, recipe or "mult", options, **parts)

    @classmethod
    def from_source(
        cls,
        source: construction.Source,
        train: Data,
        *,
        recipe: Recipe | None = None,
        **options: Any,
    ) -> Self:
        """MULT+INIT. It takes `source_train`, and the arguments of `AdaptedModule.from_source`."""
        parts = {
            name: options.pop(name) for name in ("vectors", "word_adapter", "gazetteer") if name in options
        }
        model = construction.opened(source, recipe, options)
        module = construction.from_source(cls, model, train, recipe or "mult", options, **parts)
        old, new = starting_part(model, module.network.labels).network, module.network
        if (
            old.labels == module.source_head.crf.tags.labels
            and old.width == new.width
            and not module.recipe.reset
        ):
            module.source_head.copy_from(old.head)
        if old.base.vectors is not new.base.vectors:
            module._source_words = [deepcopy(old.base.get_submodule("words"))]
        return module

    def loss(self, sentences: Sequence[Sentence]) -> Tensor:
        total = self._summed_loss(sentences)
        if drawn := self.draw_source(len(sentences)):
            total = total + self._source_loss(drawn)
        else:  # DDP waits for a gradient from every parameter.
            total = total + 0 * sum(parameter.sum() for parameter in self.source_head.parameters())
        return total / (len(sentences) + len(drawn))

    def draw_source(self, targets: int) -> list[Sentence]:
        """Return the source sentences that come up in a stream of both, until it has `targets` others."""
        if not self.source_train:
            raise NerliftError(
                "A checkpoint does not hold the source's sentences. Pass them as source_train=."
            )
        random, drawn = step_random(), []
        for _ in range(targets):
            while random.random() < self.recipe.lam:
                drawn.append(self._model.segmenter.example(random.choice(self.source_train)))
        return drawn

    def _source_loss(self, sentences: Sequence[Sentence]) -> Tensor:
        if not self._source_words:
            return self.network.loss(sentences, self.source_head)
        base = self.network.base
        own, base.words = base.words, self._source_words[0].to(self.device)
        try:
            return self.network.loss(sentences, self.source_head)
        finally:
            base.words = own
