"""A release of Lightning or torch that moves one of these fails here, or in test_resume.py."""

import signal

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import LambdaCallback

from nerlift import NerDataModule, SourceModule
from nerlift.training import internals


def test_torch():
    starts, layer = [torch.zeros(2), torch.ones(1)], torch.nn.Linear(1, 1)
    internals.lerp_all(starts, [torch.ones(2), torch.zeros(1)], 0.25)
    assert torch.cat(starts).tolist() == [0.25, 0.25, 0.75] and not internals.has_hooks(layer)
    layer.register_forward_pre_hook(print)
    assert internals.has_hooks(layer)


def test_lightning(news):
    seen, module = [], SourceModule.from_corpus(news[:20], 4)
    watch = LambdaCallback(on_train_start=lambda *_: seen.append(signal.getsignal(signal.SIGTERM)))
    trainer = Trainer(
        max_steps=1, detect_anomaly=True, logger=False, enable_checkpointing=False, callbacks=watch
    )
    internals.leave_signals_alone(trainer)
    assert internals.detects_anomalies(trainer) and internals.attached_trainer(module) is None
    trainer.fit(module, NerDataModule(news[:20], []))
    assert seen == [signal.getsignal(signal.SIGTERM)] and internals.attached_trainer(module) is trainer
    assert internals.steps_already_taken(trainer) == 0
