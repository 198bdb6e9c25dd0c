import shutil

import pytest
import torch
from pytorch_lightning import Trainer, seed_everything
from pytorch_lightning.callbacks import LambdaCallback

import nerlift
from nerlift import AdaptedModule, MultModule, NerDataModule, NerliftError, SourceModule, psi_groups
from nerlift.nn.text import Text
from nerlift.tagging.opening import load_model

PLAIN = {
    "sentence_adapter": None,
    "output_adapter": None,
    "head_start": False,
    "tied_tags": False,
    "averaging": 0,
    "mention_replacement": 0,
    "recasing": 0,
}


def same_weights(first, second):
    a, b = first.state_dict(), second.state_dict()
    return a.keys() == b.keys() and all(torch.equal(a[name], b[name]) for name in a)


def size(module):
    return sum(parameter.numel() for parameter in module.network.parameters())


@pytest.mark.parametrize("options", [{}, PLAIN, {"sentence_adapter": "bilstm", "output_adapter": "bilstm"}])
def test_psi_zero_leaves_the_base_bit_identical(news_model, posts, fit, options):
    module = AdaptedModule.from_source(news_model, posts, psi=0, **options)
    head = module.network.head.scores.weight.clone()
    trainer = fit(module, posts)
    source = load_model(news_model).network.base
    assert same_weights(module.network.base, source) and same_weights(module.model.network.base, source)
    assert not torch.equal(module.network.head.scores.weight, head)
    assert not {*module.network.base.parameters()} & {*trainer.optimizers[0].state}
    inputs = module.network.read(Text.of(posts[:9]))
    assert torch.equal(module.network.base.train()(inputs), source(inputs))


def test_each_layer_has_its_own_group_and_rate(news_model, posts, fit, caplog):
    caplog.set_level("INFO", "nerlift")
    module = AdaptedModule.from_source(
        news_model, posts, psi={"chars": 0, "encoder": 0.25}, lr=0.01, decay=False
    )
    before = {name: parameter.clone() for name, parameter in module.network.named_parameters()}
    groups = fit(module, posts, max_steps=1).optimizers[0].param_groups
    assert {group["name"]: group["lr"] for group in groups} == {
        "encoder": 0.0025,
        "sentence_adapter": 0.01,
        "head": 0.01,
    }
    # Adam's first step moves a weight by its learning rate.
    moved = {
        name: float((p.detach() - before[name].detach()).abs().max())
        for name, p in module.network.named_parameters()
    }
    assert moved["base.encoder.input"] == pytest.approx(0.0025, rel=1e-2)
    assert moved["head.scores.weight"] == pytest.approx(0.01, rel=1e-2)
    assert moved["base.chars.lstm.input"] == 0
    assert "learning rate 0.0025" in caplog.text and "frozen" in caplog.text


@pytest.mark.parametrize(
    ("psi", "message"), [(-1, "psi is -1"), ({"lstm": 1}, "layer 'lstm'"), ("high", "psi is 'high'")]
)
def test_a_bad_psi_is_explained(news_model, posts, psi, message):
    with pytest.raises(NerliftError, match=message):
        AdaptedModule.from_source(news_model, posts, psi=psi)


def test_a_layers_own_psi_wins_over_its_parents():
    layers = {name: torch.nn.Linear(1, 1) for name in ("encoder.0", "encoder.1", "words")}
    groups = psi_groups(layers, {}, 1.0, {"encoder": 0, "encoder.1": 0.5})
    assert [(group["name"], group["lr"]) for group in groups] == [("encoder.1", 0.5), ("words", 1.0)]


def test_a_frozen_base_runs_once_for_each_sentence_and_changes_no_result(news_model, posts, fit, monkeypatch):
    modules, runs = [], []
    for remembers in (True, False):
        seed_everything(0, verbose=False)
        module = AdaptedModule.from_source(news_model, posts, psi=0, **PLAIN)
        if not remembers:
            monkeypatch.setattr(type(module.network), "has_fixed_base", False)
        seen = []
        module.network.base.register_forward_hook(
            lambda _, inputs, __, seen=seen: seen.append(len(inputs[0]["lengths"]))
        )
        fit(module, posts[:200], epochs=3, dev=posts[200:], num_sanity_val_steps=0)
        modules.append(module)
        runs.append(sum(seen))
    assert runs == [240, 720] and same_weights(*modules)


@pytest.mark.parametrize("lam", [0, 0.3, 0.8])
def test_mult_draws_source_sentences_at_rate_lambda(news_model, news, posts, fit, lam):
    torch.manual_seed(0)
    module = MultModule.from_source(news_model, posts, source_train=news, lam=lam)
    assert same_weights(module.source_head, load_model(news_model).network.head)
    seen, loss = [], module.network.loss
    module.network.loss = lambda sentences, *head: (
        seen.extend((s, bool(head)) for s in sentences) or loss(sentences, *head)
    )
    fit(module, posts, epochs=4)
    assert sorted(s.text for s, is_source in seen if not is_source) == sorted(s.text for s in posts * 4)
    assert {s for s, is_source in seen if is_source} <= set(news)
    assert sum(is_source for _, is_source in seen) / len(seen) == pytest.approx(lam, abs=0.03)


def test_the_same_seed_gives_the_same_model(news_model, posts, fit):
    def trained(seed):
        seed_everything(seed, verbose=False)
        fit(module := AdaptedModule.from_source(news_model, posts), posts[:64])
        return module

    assert same_weights(trained(0), trained(0)) and not same_weights(trained(0), trained(1))


def test_lift_starts_as_the_source_and_its_head_knows_the_same_types(news_model, news):
    module, source = AdaptedModule.from_source(news_model, news), nerlift.load(news_model)
    assert torch.equal(module.network.eval()(Text.of(news))[0], source.model.network(Text.of(news))[0])
    agreed = [
        [e[:4] for e in a] == [e[:4] for e in b] for a, b in zip(module(news), source.tag(news), strict=True)
    ]
    assert sum(agreed) > 0.8 * len(news)


def test_the_average_follows_the_weights_and_is_what_is_saved(news_model, posts, fit, tmp_path):
    module = AdaptedModule.from_source(news_model, posts, averaging=0.5)
    history = [module.network.head.scores.bias.detach().clone()]
    watch = LambdaCallback(
        on_train_batch_end=lambda *_: history.append(module.network.head.scores.bias.detach().clone())
    )
    fit(module, posts, callbacks=watch)
    expected = history[0]
    for step, weights in enumerate(history[1:], 1):
        decay = min(0.5, step / (step + 9))
        expected = decay * expected + (1 - decay) * weights
    module.save_model(tmp_path / "model")
    torch.testing.assert_close(load_model(tmp_path / "model").network.head.scores.bias, expected)


def test_adapting_again_does_not_grow_the_model(news_model, posts, tmp_path):
    first = AdaptedModule.from_source(news_model, posts)
    first.save_model(tmp_path / "first")
    assert size(AdaptedModule.from_source(tmp_path / "first", posts)) == size(first)
    frozen = AdaptedModule.from_source(tmp_path / "first", posts, psi=0, **PLAIN)
    assert [group["name"] for group in frozen.parameter_groups()] == ["head"]


def test_rotated_vectors_are_mapped_back_by_z(news_model, news, small_vectors, tmp_path):
    words = small_vectors.ranked_words()
    rotation = torch.linalg.qr(torch.randn(30, 24, generator=torch.Generator().manual_seed(0)))[0].numpy().T
    rows = (small_vectors.lookup(words) @ rotation).astype(str)
    (tmp_path / "other.txt").write_text(
        "".join(f"{w} {' '.join(r)}\n" for w, r in zip(words, rows, strict=True)), "utf-8"
    )
    other = nerlift.file_vectors(tmp_path / "other.txt")
    with pytest.raises(NerliftError, match="word adapter"):
        AdaptedModule.from_source(news_model, news, vectors=other, word_adapter=None)
    module = AdaptedModule.from_source(
        news_model, news, vectors=other, word_adapter=nerlift.WordAdapter(orthogonal=False)
    )
    module.save_model(tmp_path / "model")
    states = [
        nerlift.load(model).model.network(Text.of(news[:20]))[0] for model in (tmp_path / "model", news_model)
    ]
    torch.testing.assert_close(*states, atol=0.02, rtol=0)


def test_reset_layers_start_afresh(news_model, posts):
    base, source = (
        AdaptedModule.from_source(news_model, posts, reset=["encoder"]).network.base,
        load_model(news_model).network.base,
    )
    assert same_weights(base.chars.lstm, source.chars.lstm) and not same_weights(base.encoder, source.encoder)


@pytest.mark.parametrize("kind", [SourceModule, AdaptedModule, MultModule])
def test_a_checkpoint_needs_only_its_path(kind, news_model, news, posts, small_vectors, fit, tmp_path):
    source = shutil.copytree(news_model, tmp_path / "source")
    if kind is SourceModule:
        module = kind.from_corpus(posts, small_vectors)
    else:
        module = kind.from_source(
            source, posts, psi=0.5, **({"source_train": news} if kind is MultModule else {})
        )
    fit(module, posts).save_checkpoint(tmp_path / "last.ckpt")
    shutil.rmtree(source)
    loaded = kind.load_from_checkpoint(tmp_path / "last.ckpt")
    assert (
        same_weights(loaded, module) and loaded.hparams == module.hparams and loaded(posts) == module(posts)
    )


def test_a_checkpoint_that_holds_code_is_refused(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"nerlift": Trap()}, tmp_path / "bad.ckpt")
    with pytest.raises(NerliftError, match=r"bad\.ckpt"):
        SourceModule.load_from_checkpoint(tmp_path / "bad.ckpt")
    assert not (tmp_path / "ran").exists()


def test_the_logged_scores_count_types_that_training_lacks(news_model, news, posts):
    module = AdaptedModule.from_source(news_model, news)
    trainer = Trainer(logger=False, enable_progress_bar=False)
    [scores] = trainer.test(module, NerDataModule(news, news, news + posts), verbose=False)
    assert scores["test/support"] == sum(len(sentence.spans) for sentence in news + posts)
    assert scores["test/(other)/recall"] == 0 and scores["test/LOC/recall"] > 0.8
