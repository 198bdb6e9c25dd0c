"""nerlift inside someone else's Lightning project, through its public names alone."""

import subprocess
import sys
from importlib import import_module

import pandas
import pytest
import torch
from torch.utils.data import DataLoader

import nerlift

QUIET = {"accelerator": "cpu", "enable_progress_bar": False, "enable_model_summary": False}
BARE = {**QUIET, "logger": False, "enable_checkpointing": False}


@pytest.fixture(
    params=[("pytorch_lightning", "nerlift"), ("lightning.pytorch", "nerlift.lightning")],
    ids=["pl", "lightning"],
)
def packages(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    return [*map(import_module, request.param)]


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed", "64-true"])
def test_a_stock_trainer_with_the_users_own_parts(packages, news_model, posts, precision):
    pl, ours = packages
    module = ours.AdaptedModule.from_source(news_model, posts, psi=0.6, lr=0.02)
    loader = DataLoader(posts, 8, shuffle=True, collate_fn=module.collate)
    best, norms = pl.callbacks.ModelCheckpoint(monitor="dev/f1", mode="max"), []

    def after_step(*_):
        gradients = [p.grad for p in module.parameters() if p.grad is not None]
        norms.append(float(torch.nn.utils.get_total_norm(gradients)))

    trainer = pl.Trainer(
        max_epochs=3,
        precision=precision,
        gradient_clip_val=0.25,
        accumulate_grad_batches=2,
        logger=pl.loggers.CSVLogger("logs"),
        callbacks=[
            best,
            pl.callbacks.LearningRateMonitor(),
            pl.callbacks.LambdaCallback(on_train_batch_end=after_step),
        ],
        **QUIET,
    )
    trainer.fit(module, loader, DataLoader(posts, 120, collate_fn=module.collate))
    assert trainer.global_step == 45 and max(norms[1::2]) == pytest.approx(0.25, abs=1e-3)
    assert best.best_model_score > 0.2
    predicted = [
        found
        for batch in trainer.predict(module, DataLoader(posts, 100, collate_fn=module.collate))
        for found in batch
    ]
    assert len(predicted) == len(posts) and isinstance(max(predicted, key=len)[0], nerlift.Entity)

    loaded = ours.AdaptedModule.load_from_checkpoint(best.best_model_path)
    [scores] = pl.Trainer(**BARE).validate(
        loaded, DataLoader(posts, 64, collate_fn=loaded.collate), verbose=False
    )
    assert scores["dev/f1"] == pytest.approx(
        float(best.best_model_score), abs=0.02 * (precision != "32-true")
    )
    module.save_model("mine")
    assert any(nerlift.load("mine").tag(posts))


def test_all_three_modules_train_on_sentences_in_memory(packages, news_model, news, posts):
    pl, ours = packages
    data = ours.NerDataModule(posts[:100], test=posts[100:], batch_size=50)
    assert data.dev and len(data.train) + len(data.dev) == 100
    for module in (
        ours.SourceModule.from_corpus(data.train, 8),
        ours.AdaptedModule.from_source(news_model, data.train, psi=nerlift.AutoPsi(epochs=1)),
        ours.MultModule.from_corpus(data.train, 8, source_train=news),
    ):
        trainer = pl.Trainer(max_epochs=1, **BARE)
        trainer.fit(module, data)
        assert trainer.test(module, data, verbose=False)[0]["test/support"] == sum(
            len(s.spans) for s in posts[100:]
        )


def test_a_dataframe_serves_wherever_a_corpus_does(packages, news_model, news, posts):
    pl, ours = packages

    def frame(sentences):
        return pandas.DataFrame(
            {"text": each.text, "label": [*map(list, each.character_spans)]} for each in sentences
        )

    data = ours.NerDataModule(frame(posts[:60]), frame(posts[60:80]))
    module = ours.MultModule.from_source(news_model, frame(posts[:60]), source_train=frame(news[:30]))
    pl.Trainer(max_epochs=1, **BARE).fit(module, data)
    assert [each.entities for each in data.dev] == [each.entities for each in posts[60:80]]
    assert module(frame(posts)) == module([each.text for each in posts])
    taught = nerlift.teach(news_model, frame(news[:30])[["text"]], frame(news[:5]), frame(news[5:10]))
    assert [each.text for each in taught] == [each.text for each in news[:5] + news[10:30]]


def test_a_subclass_changes_the_optimiser(packages, news_model, posts):
    pl, ours = packages

    class WithSgd(ours.AdaptedModule):
        def configure_optimizers(self):
            return torch.optim.SGD(self.parameter_groups(), momentum=0.9)

    module = WithSgd.from_source(news_model, posts, psi=0.5, lr=0.1)
    before = module.model.network.base.encoder.input.clone()
    trainer = pl.Trainer(max_steps=3, **BARE)
    trainer.fit(module, DataLoader(posts, 8, collate_fn=module.collate))
    [optimiser] = trainer.optimizers
    assert isinstance(optimiser, torch.optim.SGD) and {group["lr"] for group in optimiser.param_groups} == {
        0.05,
        0.1,
    }
    assert not torch.equal(module.model.network.base.encoder.input, before)


def test_the_adapters_the_crf_and_psi_go_around_the_users_own_encoder(news):
    torch.manual_seed(0)
    sentences, words = news[:20], {}
    rows = [torch.tensor([words.setdefault(token, len(words)) for token in s.tokens]) for s in sentences]
    ids, lengths = torch.nn.utils.rnn.pad_sequence(rows, True), torch.tensor([*map(len, rows)])
    gold, crf = [s.spans for s in sentences], nerlift.CRF(["PER", "ORG", "LOC", "MISC"])
    embedding, encoder = torch.nn.Embedding(len(words), 16), torch.nn.GRU(16, 24, batch_first=True)
    adapter, scores = nerlift.ResidualBiLSTMAdapter(24, dropout=0), torch.nn.Linear(24, len(crf.tags))
    base, new = {"words": embedding, "encoder": encoder}, {"adapter": adapter, "scores": scores, "crf": crf}
    optimiser = torch.optim.Adam(nerlift.psi_groups(base, new, 0.02, {"words": 0, "encoder": 0.5}))
    frozen = embedding.weight.clone()
    for _ in range(60):
        emissions = scores(adapter(encoder(embedding(ids))[0], lengths))
        optimiser.zero_grad()
        crf(emissions, lengths, gold).backward()
        optimiser.step()
    predicted = [found.spans for found in crf.decode(emissions, lengths)]
    assert nerlift.SpanF1(crf.tags.labels)(predicted, gold)["f1"] > 0.95 and torch.equal(
        embedding.weight, frozen
    )


def test_importing_every_name_needs_no_hydra_and_changes_no_global_state():
    code = """
import logging, os, random, signal, sys, warnings
import lightning, numpy, pytorch_lightning, torch, torchmetrics
def state():
    return (dict(os.environ), torch.get_num_threads(), torch.get_rng_state().tolist(), random.getstate(),
            logging.root.level, [*logging.root.handlers], signal.getsignal(signal.SIGTERM), numpy.geterr())
before = state()
sys.modules["hydra"] = None
import nerlift, nerlift.lightning
for package in (nerlift, nerlift.lightning):
    assert all(getattr(package, name).__doc__ for name in package.__all__)
assert state() == before and not logging.getLogger("nerlift").handlers
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
