"""One base under a head for each corpus, since the corpora's types do not agree."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.utils.data import DataLoader

from nerlift.nn.network import Network
from nerlift.nn.precision import mixed_precision
from nerlift.nn.text import Text
from nerlift.text.sentence import Sentence
from nerlift.training.adapting.transfer import labels_of
from nerlift.training.callbacks.progress import Progress
from nerlift.training.data import StepSampler
from nerlift.training.schedule import LinearSchedule
from nerlift.training.sentences.augmentation import recase, step_random
from nerlift.training.trainers import make_trainer, without_advice

_RECASED, _WARMUP = 0.08, 0.05


class Example(NamedTuple):
    """`states` are a teacher's for each word, where there are any."""

    corpus: int
    sentence: Sentence
    states: Tensor | None = None


class _Step:
    """Lightning would search a list for tensors to move."""

    def __init__(self, examples: list[Example]) -> None:
        self.examples = examples


class ManyCorporaModule(LightningModule):
    """The network's own head is the first corpus's.

    With `imitation` above 0, a linear map of the network's states must also give the teacher's.
    """

    def __init__(
        self,
        network: Network,
        corpora: Sequence[Sequence[Sentence]],
        lr: float,
        imitation: float = 0.0,
        teacher_width: int = 1,
    ) -> None:
        super().__init__()
        self.network, self.lr, self.imitation = network, lr, imitation
        others = [network.new_head(labels_of(sentences), tied=True) for sentences in corpora[1:]]
        self.heads = nn.ModuleList([network.head, *others])
        self.to_teacher = nn.Linear(network.width, teacher_width)

    def training_step(self, step: _Step) -> Tensor:
        random, examples = step_random(), step.examples
        sentences = [
            recase(each.sentence, random) if random.random() < _RECASED else each.sentence
            for each in examples
        ]
        states, lengths = self.network(Text.of(sentences))
        groups = {corpus: [*group] for corpus, group in groupby(examples, lambda each: each.corpus)}
        their_lengths = lengths.split([*map(len, groups.values())])
        their_states = states.split([int(each.sum()) for each in their_lengths])
        loss = states.new_zeros(())
        for (corpus, group), rows, sizes in zip(groups.items(), their_states, their_lengths, strict=True):
            head: Any = self.heads[corpus]
            loss = loss + head.crf(head(rows, sizes), sizes, [each.sentence.spans for each in group])
        if self.imitation and any(each.states is not None for each in examples):
            loss = loss + self.imitation * self._distance(states.split(lengths.tolist()), examples)
        self.log("train/loss", loss / len(examples), batch_size=len(examples))
        return loss / len(examples)

    def _distance(self, states: Sequence[Tensor], examples: Sequence[Example]) -> Tensor:
        own = [rows for rows, each in zip(states, examples, strict=True) if each.states is not None]
        wanted = torch.cat([each.states for each in examples if each.states is not None])
        return (self.to_teacher(torch.cat(own)) - wanted.to(self.device)).square().mean(1).sum()

    def configure_optimizers(self) -> Any:
        optimiser = torch.optim.Adam([p for p in self.parameters() if p.requires_grad], self.lr, fused=True)
        schedule = LinearSchedule(optimiser, self.trainer.estimated_stepping_batches, _WARMUP, decay=True)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def configure_gradient_clipping(self, optimizer: Any, *_: Any, **__: Any) -> None:
        nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 5.0)


def fit(
    module: ManyCorporaModule,
    examples: Sequence[Example],
    batch_size: int,
    epochs: int,
    is_mixed: bool = False,
) -> None:
    loader: DataLoader[Example] = DataLoader(
        np.fromiter(examples, object, len(examples)),  # type: ignore[arg-type]
        batch_size=None,
        sampler=StepSampler([len(each.sentence) for each in examples], batch_size, 0, lambda: 0),
        collate_fn=lambda step: _Step(sorted(step, key=lambda each: each.corpus)),
    )
    arguments = {
        "max_epochs": epochs,
        "devices": 1,
        "precision": mixed_precision("auto") if is_mixed else "32-true",
        "logger": False,
        "enable_checkpointing": False,
        "callbacks": [Progress()],
    }
    with without_advice():
        make_trainer(module, arguments).fit(module, loader)
