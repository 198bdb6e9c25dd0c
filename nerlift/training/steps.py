"""The steps that the three LightningModules share."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from math import isfinite
from os import PathLike
from random import Random
from typing import Any

import torch
from torch import Tensor, nn

from nerlift.errors import NerliftError
from nerlift.nn.calibration import UNCALIBRATED, fit_calibration
from nerlift.nn.frozen_state_cache import StateMemory
from nerlift.nn.layers import scaled_dropout
from nerlift.nn.text import Text
from nerlift.tagging.folder import save_model
from nerlift.tagging.model import Model
from nerlift.tagging.prediction import judged, predict
from nerlift.text.segmenting.pieces import rejoined
from nerlift.text.sentence import Entity, Sentence
from nerlift.training.capture import CapturedLoss, can_capture
from nerlift.training.checkpoints import Checkpointing
from nerlift.training.data import Batch
from nerlift.training.mentions import Mentions, recase, replace_mentions
from nerlift.training.metric import SpanF1
from nerlift.training.optimising import OPTIMISERS, Optimising
from nerlift.training.presets import ByBase, preset
from nerlift.training.psi import Psi, psi_groups, psi_of_base
from nerlift.training.teaching import Taught


class TaggerSteps(Optimising, Checkpointing):
    """Trains a network. It logs `train/loss`, and `dev/f1`, `dev/PER/f1`, `test/f1` and their kin.

    Args:
        lr: The full learning rate, which psi scales.
        optimiser: `adam` or `rmsprop`.
        decay: Whether the rates fall in a line to zero over the Trainer's steps.
        warmup: The share of the steps over which they first rise from zero.
        clip: The largest norm of the gradient, unless the Trainer sets its own. 0 is no clipping.
        psi: The base layers' share of `lr`: one number, or one for each layer's name.
        tuned_layers: How many of a transformer's top layers learn, or `all`, if psi is one number.
        depth_decay: Each of those layers' share of the rate of the one above it.
        averaging: The decay of a running average of the weights, which is then what is scored and saved.
        mention_replacement: The share of sentences whose entities are swapped for others from `mentions`.
        recasing: The share of sentences whose case is changed.
        dropout_scale: Multiplies the network's dropout rates in this training, but not in the saved model.
        inherited: The adapters, and the gazetteer layer, that learn as the base's encoder does.
    """

    def __init__(
        self,
        model: Model,
        *,
        lr: float | ByBase[float] = ByBase(4e-3, 5e-5),
        optimiser: str = "adam",
        decay: bool = True,
        warmup: float | ByBase[float] = ByBase(0.0, 0.1),
        clip: float = 5.0,
        psi: Psi = 1.0,
        tuned_layers: int | str = "all",
        depth_decay: float = 1.0,
        averaging: float = 0.0,
        mention_replacement: float = 0.0,
        recasing: float = 0.0,
        dropout_scale: float = 1.0,
        inherited: Sequence[str] = (),
        mentions: Mentions | None = None,
    ) -> None:
        super().__init__()
        lr, warmup = preset(lr, model.network.base.kind), preset(warmup, model.network.base.kind)
        if optimiser not in OPTIMISERS:
            raise NerliftError(f"There is no optimiser {optimiser!r}. Choose from {', '.join(OPTIMISERS)}.")
        for name, share in (("mention_replacement", mention_replacement), ("recasing", recasing)):
            if not 0 <= share <= 1:
                raise NerliftError(f"{name} is {share}. It is a share of the sentences, from 0 to 1.")
        if not (lr > 0 and clip >= 0 and 0 <= averaging < 1 and 0 <= warmup < 1):
            raise NerliftError(
                f"One of {lr=}, {clip=}, {warmup=} and {averaging=} is out of range. "
                "lr is above 0, clip is 0 or more, and the others are from 0 to below 1."
            )
        psi_of_base(psi, model.network.base, tuned_layers, depth_decay)
        self.hparams.update(
            lr=float(lr),
            optimiser=optimiser,
            decay=decay,
            warmup=float(warmup),
            clip=float(clip),
            psi={name: float(psi[name]) for name in psi} if isinstance(psi, Mapping) else float(psi),
            tuned_layers=tuned_layers,
            depth_decay=float(depth_decay),
            averaging=float(averaging),
            mention_replacement=float(mention_replacement),
            recasing=float(recasing),
            dropout_scale=float(dropout_scale),
            inherited=list(inherited),
        )
        self.network, self._model, self.mentions = model.network.train(), model, mentions or {}
        # Freezing cannot wait for the optimiser, since DDP takes stock of the parameters first.
        psi_groups(self.base_layers(), {}, lr, self._psi())
        frozen = {id(weight): weight for weight in self.network.parameters() if not weight.requires_grad}
        self.average = deepcopy(self.network, frozen).requires_grad_(False) if averaging else None
        self.kept_networks = nn.ModuleList(part.network for part in model.kept).requires_grad_(False).train()
        self._judged: list[tuple[float, bool]] = []
        self.span_f1 = SpanF1(self.network.labels)
        self._losses: list[Tensor] = []
        self._captured: CapturedLoss | None = None

    collate = Batch
    """A DataLoader's `collate_fn`."""

    @property
    def hparams_initial(self) -> Any:
        return self.hparams

    @property
    def model(self) -> Model:
        """The weights that are scored and saved: the averaged ones, if there are any."""
        return replace(self._model, network=self.average or self.network)

    def forward(self, texts: Batch | Sequence[str | Sequence[str] | Sentence]) -> list[list[Entity]]:
        """Return each text's entities, as `Tagger.tag` does."""
        was_training = self.training
        try:
            found = predict(self.eval().model, texts.sentences if isinstance(texts, Batch) else texts)
            return [tagged.entities for tagged in found]
        finally:
            self.train(was_training)

    def save_model(self, folder: str | PathLike[str]) -> None:
        """Write a model folder for `nerlift.load`. Under DDP only the first process writes."""
        if self.global_rank == 0:
            save_model(self.model, folder)

    def loss(self, sentences: Sequence[Sentence]) -> Tensor:
        """Return the mean negative log-likelihood of a sentence."""
        return (self._captured or self.network.loss)(sentences) / len(sentences)

    def training_step(self, batch: Batch, batch_index: int = 0) -> Tensor:
        sentences = _sentences_of(batch)
        if any(isinstance(sentence, Taught) for sentence in sentences):
            random = step_random()
            sentences = [each.drawn(random) if isinstance(each, Taught) else each for each in sentences]
        sentences = [*map(self._model.segmenter.example, sentences)]
        if self.network.memory is not None:
            self.network.memory.expect(Text.of(sentences))
        if share := self.hparams["mention_replacement"]:
            random = step_random()
            sentences = [
                replace_mentions(sentence, self.mentions, random) if random.random() < share else sentence
                for sentence in sentences
            ]
        if share := self.hparams["recasing"]:
            random = step_random()
            sentences = [recase(each, random) if random.random() < share else each for each in sentences]
        with scaled_dropout(self, self.hparams["dropout_scale"]):
            loss = self.loss(sentences)
        if batch.weight != 1:
            loss = loss * batch.weight
        self._losses.append(loss.detach())
        return loss

    def on_train_batch_end(self, outputs: Any, batch: Batch, batch_index: int) -> None:
        # Reading a loss waits for the GPU, and each call of `log` costs a tenth of a step.
        trainer = self.trainer
        every = getattr(trainer, "log_every_n_steps", 0) or 50
        if self._losses and (
            (trainer.global_step % every == 0) or batch_index + 1 == trainer.num_training_batches
        ):
            loss = trainer.strategy.reduce(torch.stack(self._losses).mean())
            self._losses.clear()
            if not isfinite(loss.item()):
                raise NerliftError(
                    f"The loss is {loss.item()} by step {trainer.global_step}, so training stopped. "
                    f"Lower the learning rate from {self.hparams['lr']:g}, or train in 32-bit precision."
                )
            self.log("train/loss", loss, prog_bar=True)

    def validation_step(self, batch: Batch, batch_index: int = 0) -> None:
        records = rejoined(_sentences_of(batch))
        # The user's labels say nothing of the kept types.
        found = predict(self.model.parts[-1], records)
        gold = [record.gold_spans for record in records]
        if self._is_calibrating():
            self._judged += judged(found, gold)
        self.span_f1.update([tagged.spans for tagged in found], gold)

    def test_step(self, batch: Batch, batch_index: int = 0) -> None:
        self.validation_step(batch, batch_index)

    def predict_step(self, batch: Batch, batch_index: int = 0, dataloader_idx: int = 0) -> list[list[Entity]]:
        return self(batch)

    def _is_calibrating(self) -> bool:
        return self.trainer.state.fn == "fit" and not self.trainer.sanity_checking

    def on_validation_epoch_start(self) -> None:
        if self._is_calibrating():
            self._judged = []
            self.model.network.head.calibration.copy_(torch.tensor(UNCALIBRATED))

    def on_validation_epoch_end(self) -> None:
        if self._is_calibrating():
            shares = [self._judged] * self.trainer.world_size
            if len(shares) > 1:
                torch.distributed.all_gather_object(shares, self._judged)
            fitted = fit_calibration(sorted(pair for share in shares for pair in share))
            self.model.network.head.calibration.copy_(torch.tensor(fitted))
        self._log_scores("dev")

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    def _log_scores(self, part: str) -> None:
        for name, value in self.span_f1.compute().items():
            # Every process has the same value, which a maximum keeps exactly and a mean might not.
            self.log(f"{part}/{name}", value, prog_bar=name == "f1", sync_dist=True, reduce_fx="max")
        self.span_f1.reset()

    def setup(self, stage: str) -> None:
        # On a GPU, each process's search for psi may end a little differently.
        self.hparams["psi"] = self.trainer.strategy.broadcast(self.hparams["psi"])

    def on_fit_start(self) -> None:
        if self.global_rank:  # Processes that were seeded alike would all draw the same.
            torch.manual_seed(step_random().getrandbits(31) + self.global_rank)
        self._remember_states(self.network.new_memory(self.trainer.precision))

    def on_train_start(self) -> None:
        super().on_train_start()
        self._captured = CapturedLoss(self.network) if can_capture(self.trainer, self.network) else None

    def on_fit_end(self) -> None:
        self._captured = None
        self._remember_states(None)

    def _remember_states(self, memory: StateMemory | None) -> None:
        self.network.memory = self.model.network.memory = memory


def _sentences_of(batch: Batch) -> list[Sentence]:
    if not isinstance(batch, Batch):
        raise NerliftError("Give the DataLoader a list of Sentences, and collate_fn=module.collate.")
    return batch.sentences


def step_random() -> Random:
    """Return a generator drawn from torch's, which is the one that seeds set and checkpoints keep."""
    return Random(int(torch.randint(1 << 62, ())))
