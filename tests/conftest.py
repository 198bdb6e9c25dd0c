import functools
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import nerlift

SAMPLES = Path(nerlift.__file__).parent / "samples"
SMALL = {"units": 24, "char_dim": 8, "char_units": 8}

# The test models are too small to gain from threads, and several processes run at once.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NERLIFT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def sample(name):
    return [nerlift.read_corpus(SAMPLES / name / f"{part}.conll") for part in ("train", "dev")]


@pytest.fixture(scope="session")
def news():
    return sample("sample_news")[0]


@pytest.fixture(scope="session")
def posts():
    return sample("sample_posts")[0]


@pytest.fixture(scope="session")
def vector_file(tmp_path_factory):
    """Random vectors for the samples' words, and for `Zanzibar`, which is in none of them."""
    parts = [*sample("sample_news"), *sample("sample_posts")]
    words = sorted({token for part in parts for sentence in part for token in sentence.tokens} | {"Zanzibar"})
    rows = np.random.default_rng(0).normal(size=(len(words), 24)).round(3).astype(str)
    path = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    path.write_text("".join(f"{w} {' '.join(row)}\n" for w, row in zip(words, rows, strict=True)), "utf-8")
    return path


@pytest.fixture(scope="session")
def small_vectors(vector_file):
    return nerlift.file_vectors(vector_file)


@pytest.fixture(scope="session")
def fit():
    """Train a module under a stock Trainer and a plain DataLoader."""
    from pytorch_lightning import Trainer
    from torch.utils.data import DataLoader

    def fit(module, train, epochs=1, dev=None, **options):
        quiet = ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary")
        trainer = Trainer(max_epochs=epochs, accelerator="cpu", **{**dict.fromkeys(quiet, False), **options})
        dev = dev and DataLoader(dev, 64, collate_fn=module.collate)
        trainer.fit(module, DataLoader(train, 16, shuffle=True, collate_fn=module.collate), dev)
        return trainer

    return fit


@pytest.fixture(scope="session")
def news_model(tmp_path_factory, news, small_vectors, fit):
    import torch

    torch.manual_seed(0)
    settings = {**SMALL, "dropout": 0.1}
    module = nerlift.SourceModule.from_corpus(news, small_vectors, base_settings=settings, lr=0.02)
    fit(module, news, epochs=25)
    module.save_model(folder := tmp_path_factory.mktemp("news") / "model")
    return folder


@pytest.fixture(scope="session")
def make_encoder(tmp_path_factory, news, posts):
    """Save a random encoder of three layers as transformers does, with a tokenizer of its family's kind."""
    import tokenizers
    import torch
    import transformers

    text = [sentence.text for sentence in news + posts]
    bert = {"unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]", "pad_token": "[PAD]"}
    roberta = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>", "unk_token": "<unk>"}

    @functools.cache
    def tokenizer(family):
        marks, options = bert if family in ("bert", "distilbert") else roberta, {"min_frequency": 1}
        if marks is bert:
            cutter = tokenizers.BertWordPieceTokenizer(lowercase=family == "distilbert")
        elif family == "roberta":
            cutter = tokenizers.ByteLevelBPETokenizer(add_prefix_space=True)
        else:
            cutter, options = tokenizers.SentencePieceUnigramTokenizer(), {"unk_token": "<unk>"}
        cutter.train_from_iterator(
            text, 4000, special_tokens=[*marks.values()], show_progress=False, **options
        )
        return transformers.PreTrainedTokenizerFast(tokenizer_object=cutter._tokenizer, **marks)

    def make(family="bert", tags=("O", "B-PER", "I-PER", "B-LOC", "I-LOC"), positions=64):
        cutter = tokenizer(family)
        sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
        sizes["hidden_dim" if family == "distilbert" else "intermediate_size"] = 48
        config = transformers.AutoConfig.for_model(
            family,
            vocab_size=len(cutter),
            max_position_embeddings=positions,
            pad_token_id=cutter.pad_token_id,
            initializer_range=0.2,
            **sizes,
            **({"id2label": dict(enumerate(tags))} if tags else {}),
        )
        with torch.random.fork_rng():
            torch.manual_seed(0)
            kind = transformers.AutoModelForTokenClassification if tags else transformers.AutoModel
            model = kind.from_config(config)
            for name, weight in model.named_parameters():
                if weight.dim() == 1 and "classifier" not in name:
                    weight.data += 0.1 * torch.randn_like(weight)
            if tags:  # Otherwise one tag might win everywhere.
                model.classifier.bias.data -= model(torch.randint(5, 500, (9, 30))).logits.mean((0, 1))
        model.save_pretrained(folder := tmp_path_factory.mktemp(family))
        cutter.save_pretrained(folder)
        return folder

    return make


@pytest.fixture
def needs_hub():
    """Skips a test of a real model where the hub does not answer and the cache lacks that model."""
    from nerlift.lexicon.hub import hub_file

    def need(name):
        try:
            hub_file(name, "model.safetensors")
        except nerlift.NerliftError as error:
            pytest.skip(str(error))

    return need


@pytest.fixture(scope="session")
def offline_hub(tmp_path_factory, make_encoder):
    """The variables under which tiny models stand in for those that the docs name."""
    cache = tmp_path_factory.mktemp("hub")
    tags = ("O", *(f"{prefix}-{label}" for label in ("PER", "LOC", "ORG", "MISC") for prefix in "BI"))
    models = {
        "FacebookAI--roberta-base": make_encoder("roberta", None),
        "dslim--bert-base-NER": make_encoder(tags=tags),
    }
    for name, folder in models.items():
        shutil.copytree(folder, cache / f"models--{name}/snapshots" / ("0" * 40))
        (cache / f"models--{name}/refs").mkdir()
        (cache / f"models--{name}/refs/main").write_text("0" * 40)
    return {"HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": "1", "NERLIFT_CACHE": str(cache / "nerlift")}


@pytest.fixture(scope="session")
def hub_tagger(make_encoder):
    return make_encoder()
