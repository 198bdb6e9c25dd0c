"""Subclasses, callbacks and modules of the user's own, under a stock Trainer of either package."""

from importlib import import_module

import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader

import nerlift
from nerlift.text.scoring.counts import score_records

BARE = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)


@pytest.fixture(
    params=[("pytorch_lightning", "nerlift"), ("lightning.pytorch", "nerlift.lightning")],
    ids=["pl", "lightning"],
)
def packages(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NERLIFT_CACHE", str(tmp_path / "cache"))
    torch.manual_seed(0)
    return [*map(import_module, request.param)]


def train(pl, module, sentences, epochs=2, size=16, **options):
    trainer = pl.Trainer(max_epochs=epochs, accelerator="cpu", **BARE, **options)
    trainer.fit(module, DataLoader(sentences, size, collate_fn=module.collate))
    return trainer


def weights(module):
    return torch.cat([weight.detach().flatten() for weight in module.parameters()])


def f1(tagger, gold):
    return score_records(gold, [tagged.spans for tagged in tagger.predict(gold)])["f1"]


def test_a_subclass_adds_a_head_and_a_loss(packages, news_model, posts):
    pl, ours = packages

    class WithBoundaries(ours.AdaptedModule):
        def __init__(self, *arguments, share=1.0, **options):
            super().__init__(*arguments, **options)
            self.save_hyperparameters("share")
            self.inside = nn.Linear(self.network.width, 1)

        def extra(self, out):
            scores = self.inside(out.states)[..., 0]
            return nn.functional.binary_cross_entropy_with_logits(
                scores[out.mask], (out.tags > 0)[out.mask].float()
            )

        def loss(self, sentences):
            out = self.outputs(sentences)
            return out.loss + self.hparams["share"] * self.extra(out)

    module = WithBoundaries.from_source(news_model, posts, share=2.0, lr=0.02)
    before, out = module.inside.weight.clone(), module.eval().outputs(posts)
    torch.testing.assert_close(out.loss, ours.AdaptedModule.loss(module, posts))
    torch.testing.assert_close(
        out.loss * len(posts),
        module.network.head.crf(out.emissions, out.mask.sum(1), [s.spans for s in posts]),
    )
    train(pl, module.train(), posts, 3).save_checkpoint("last.ckpt")
    assert module.extra(module.eval().outputs(posts)) < 0.5 * module.extra(
        out._replace(states=0 * out.states)
    )
    loaded = WithBoundaries.load_from_checkpoint("last.ckpt")
    assert (
        loaded.hparams["share"] == 2
        and loaded.inside.weight.equal(module.inside.weight)
        and not before.equal(loaded.inside.weight)
    )


@pytest.mark.parametrize("source", ["news_model", "hub_tagger"])
@pytest.mark.parametrize("way", ["BaseFinetuning", "requires_grad"])
def test_a_callback_unfreezes_the_encoder(packages, request, posts, source, way):
    pl, ours = packages

    class Finetuning(pl.callbacks.BaseFinetuning):
        def freeze_before_training(self, module):
            self.freeze(module.network.base)

        def finetune_function(self, module, epoch, optimiser):
            if epoch == 1:
                self.unfreeze_and_add_param_group(module.network.base.encoder, optimiser, lr=0.001)

    def unfreeze(trainer, module):
        module.network.base.encoder.requires_grad_(trainer.current_epoch > 0)

    ends = []
    for state_cache in (True, False):
        torch.manual_seed(0)
        psi = 0 if way == "requires_grad" else 0.5
        options = {
            "psi": psi,
            "sentence_adapter": None,
            "mention_replacement": 0,
            "recasing": 0,
            "state_cache": state_cache,
        }
        module = ours.AdaptedModule.from_source(request.getfixturevalue(source), posts[:32], **options)
        start = [weight.clone() for weight in module.network.base.encoder.parameters()]
        callback = Finetuning() if psi else pl.callbacks.LambdaCallback(on_train_epoch_start=unfreeze)
        train(pl, module, posts[:32], 3, callbacks=[callback])
        assert not any(map(torch.equal, start, module.model.network.base.encoder.parameters(), strict=True))
        ends.append(weights(module))
    assert torch.equal(*ends)


def test_a_fit_that_unfroze_a_layer_is_resumed(packages, news_model, posts):
    pl, ours = packages

    def unfreeze_once(trainer, module):
        if trainer.global_step == 1:
            module.network.base.encoder.requires_grad_()

    first, second = (ours.AdaptedModule.from_source(news_model, posts[:16], psi=0, decay=False) for _ in "12")
    callback = pl.callbacks.LambdaCallback(on_train_epoch_start=unfreeze_once)
    train(pl, first, posts[:16], 2, callbacks=[callback]).save_checkpoint("last.ckpt")
    trainer = pl.Trainer(max_epochs=3, accelerator="cpu", **BARE)
    trainer.fit(second, DataLoader(posts[:16], 16, collate_fn=second.collate), ckpt_path="last.ckpt")
    assert trainer.optimizers[0].state[second.network.base.encoder.input]["step"] == 2


def test_a_layer_that_is_added_to_the_network_is_trained_and_averaged(packages, news_model, posts):
    pl, ours = packages
    module = ours.AdaptedModule.from_source(news_model, posts[:32])
    module.network.output_adapter = nerlift.ResidualConvAdapter(module.network.width)
    train(pl, module, posts[:32]).lightning_module.save_model("model")
    assert nerlift.load("model").model.network.output_adapter.out.weight.any()


def test_accumulating_gives_the_update_of_one_larger_batch(packages, posts, small_vectors):
    pl, ours = packages
    ends = []
    for size, batches in ((16, 1), (4, 4)):
        torch.manual_seed(0)
        options = {"averaging": 0.9, "base_settings": {"units": 8, "dropout": 0.0, "word_dropout": 0.0}}
        module = ours.SourceModule.from_corpus(posts[:48], small_vectors, **options)
        train(pl, module, posts[:48], 1, size, accumulate_grad_batches=batches)
        ends.append(weights(module))
    torch.testing.assert_close(*ends, atol=1e-4, rtol=0)


class Spelling(nn.Module):
    def __init__(self):
        super().__init__()
        self.letters, self.norm = nn.EmbeddingBag(512, 32), nn.BatchNorm1d(32)
        self.context = nn.GRU(32, 24, batch_first=True)

    def forward(self, sentences):
        words = [
            [(ord(letter) + 97 * n) % 512 for n, letter in enumerate(word)]
            for words in sentences
            for word in words
        ]
        starts = torch.tensor([0, *map(len, words[:-1])]).cumsum(0)
        rows = self.norm(self.letters(torch.tensor([code for word in words for code in word]), starts))
        return self.context(nn.utils.rnn.pad_sequence(rows.split([*map(len, sentences)]), True))[0]


def test_the_users_own_module_is_a_base_and_then_a_source(packages, news, posts):
    pl, ours = packages
    module = ours.SourceModule.from_corpus(news, base=Spelling(), lr=0.03, averaging=0.5)
    train(pl, module, news, 10).save_checkpoint("own.ckpt")
    module.save_model("own")
    tagger = nerlift.load("own", base=Spelling)
    assert f1(tagger, news) > 0.7 and tagger.tag([*news, []]) == module([*news, []])
    assert ours.SourceModule.load_from_checkpoint("own.ckpt", base=Spelling)(news) == module(news)
    with pytest.raises(nerlift.NerliftError, match=r"class 'Spelling'.*base="):
        nerlift.load("own")
    adapted = ours.AdaptedModule.from_source(
        "own", posts, base=Spelling, psi={"base.letters": 0}, keep_labels=True
    )
    train(pl, adapted, posts)
    old, new = tagger.model.network.base.module, adapted.model.network.base.module
    assert new.letters.weight.equal(old.letters.weight) and not new.context.weight_hh_l0.equal(
        old.context.weight_hh_l0
    )
    assert any(adapted(news))


def test_a_base_of_the_wrong_shape_is_explained(news):
    class Flat(nn.Module):
        def forward(self, sentences):
            return torch.zeros(4, 8)

    with pytest.raises(nerlift.NerliftError, match=r"Flat gave the shape \[4, 8\]"):
        nerlift.SourceModule.from_corpus(news, base=Flat)


def test_a_tagger_made_in_mid_training_changes_nothing(packages, news_model, posts):
    pl, ours = packages
    ends = []
    for peek in (lambda *_: None, lambda _, module: (nerlift.Tagger(module.model).tag(posts), module(posts))):
        torch.manual_seed(0)
        module = ours.AdaptedModule.from_source(news_model, posts[:32], averaging=0)
        train(pl, module, posts[:32], callbacks=[pl.callbacks.LambdaCallback(on_train_epoch_end=peek)])
        ends.append(weights(module))
    assert torch.equal(*ends)


def test_replaced_mentions_stay_out_of_the_cache_which_can_be_turned_off(
    packages, hub_tagger, posts, tmp_path
):
    pl, ours = packages
    options = {"tuned_layers": 1, "mention_replacement": 0.5}
    train(
        pl, ours.AdaptedModule.from_source(hub_tagger, posts[:16], state_cache=False, **options), posts[:16]
    )
    assert not (tmp_path / "cache/states").exists()
    train(pl, ours.AdaptedModule.from_source(hub_tagger, posts[:16], **options), posts[:16], 12)
    assert len([*tmp_path.glob("cache/states/*/*")]) == 16


@pytest.mark.parametrize(
    "options",
    [{"learning_rate": 1}, {"batch_size": 8}, {"tuned_layers": 2}, {"lam": 0.5}, {"final_fit": True}],
)
def test_an_argument_that_would_have_no_effect_is_refused(news_model, posts, options):
    with pytest.raises(nerlift.NerliftError, match=next(iter(options))):
        nerlift.AdaptedModule.from_source(news_model, posts[:20], **options)


def test_lift_beats_scratch_on_a_few_sentences(news_model, news, small_vectors, fit):
    relabelled = [
        nerlift.Sentence(s.tokens, [(a, b, f"new {label}") for a, b, label in s.spans]) for s in news
    ]
    few, rest, scores = relabelled[:24], relabelled[24:], []
    for build in (
        lambda: nerlift.AdaptedModule.from_source(news_model, few),
        lambda: nerlift.SourceModule.from_corpus(few, small_vectors, lr=0.02),
    ):
        torch.manual_seed(0)
        fit(module := build(), few, 25)
        scores.append(f1(nerlift.Tagger(module.model), rest))
    assert scores[0] > scores[1] + 0.2 > 0.3
