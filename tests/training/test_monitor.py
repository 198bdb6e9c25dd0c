import csv
from copy import deepcopy

import pytest
import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint
from torch.nn.utils import parameters_to_vector

from nerlift.experiments.loggers.csv_log import CsvLog
from nerlift.text.sentence import Sentence
from nerlift.training import monitor
from nerlift.training.data import NerDataModule
from nerlift.training.modules import AdaptedModule, SourceModule

SENTENCES = [Sentence(["Ada", "likes", "Oslo"], [(0, 1, "PER"), (2, 3, "LOC")])] * 4


class Clock(Callback):
    """A step takes a second, and a dev check ten."""

    now = 100.0

    def monotonic(self):
        return self.now

    def on_train_batch_start(self, *_):
        self.now += 1

    def on_validation_start(self, *_):
        self.now += 10


def test_each_check_logs_time_speed_rates_and_drift_through_a_resume(tmp_path, monkeypatch):
    torch.manual_seed(0)
    source = SourceModule.from_corpus(SENTENCES, 8, base_settings={"units": 8, "char_units": 4}).model
    psi = {"chars": 0, "encoder": 0.5}
    start = AdaptedModule.from_source(source, SENTENCES, psi=psi, lr=0.01, decay=False)

    def fit(epochs, checkpoint=None):
        monkeypatch.setattr(monitor, "time", clock := Clock())
        trainer = Trainer(
            accelerator="cpu",
            max_epochs=epochs,
            logger=CsvLog(tmp_path / "metrics.csv"),
            callbacks=[clock, monitor.Monitor(), ModelCheckpoint(tmp_path, "latest")],
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        data = NerDataModule(SENTENCES, SENTENCES, batch_size=2)
        trainer.fit(module := deepcopy(start), data, ckpt_path=checkpoint, weights_only=True)
        return module

    fit(2)
    module = fit(3, tmp_path / "latest.ckpt")
    with (tmp_path / "metrics.csv").open() as file:
        rows = [{name: float(value) for name, value in row.items()} for row in csv.DictReader(file)]
    assert [(row["step"], row["seconds"], row["train/tokens_per_second"]) for row in rows] == [
        (1, 12, 6),
        (3, 24, 6),
        (5, 36, 6),
    ]
    last = rows[-1]
    assert "dev/f1" in last
    assert "lr/chars" not in last
    assert (last["lr/encoder"], last["lr/head"]) == pytest.approx((0.005, 0.01))
    assert len({row["train/loss"] for row in rows}) == 3
    before = parameters_to_vector(source.network.base.layers()["encoder"]).detach()
    after = parameters_to_vector(module.base_layers()["encoder"]).detach()
    assert last["drift/encoder"] == pytest.approx(float((after - before).norm() / before.norm()), rel=1e-4)
    assert last["drift/encoder"] > rows[0]["drift/encoder"] > last["drift/chars"] == 0
