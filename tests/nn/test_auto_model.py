"""Encoders outside the BERT family, and hub taggers' labels, against the transformers library."""

import json
import shutil

import pytest
import torch
import transformers

import nerlift
from nerlift import AdaptedModule
from nerlift.nn.bases.transformer.hub_labels import hub_tags
from nerlift.nn.text import Text
from nerlift.tagging.opening import load_model
from nerlift.text.schemes import spans_from_tags

TAGS = ("O", "B-PER", "I-PER", "B-LOC", "I-LOC")
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
FAMILIES = {
    "deberta-v2": {
        "relative_attention": True,
        "position_biased_input": False,
        "pos_att_type": ["p2c", "c2p"],
    },
    "electra": {"embedding_size": 16},
    "modernbert": {"bos_token_id": 0, "eos_token_id": 1, "cls_token_id": 0, "sep_token_id": 1},
    "bertweet": {},
    "bert": {"hidden_act": "relu"},
}


def bertweet_tokenizer(folder, news):
    letters = sorted({letter for sentence in news for letter in sentence.text} - {" "})
    pieces = [*letters, *(f"{letter}@@" for letter in letters), "th@@", "the"]
    (folder / "vocab.txt").write_text("".join(f"{piece} 1\n" for piece in pieces), "utf-8")
    (folder / "bpe.codes").write_text("t h 2\nth e</w> 1\n")
    return transformers.BertweetTokenizer(str(folder / "vocab.txt"), str(folder / "bpe.codes"))


def deberta_v3_tokenizer(folder, news):
    import sentencepiece

    with (folder / "spm.model").open("wb") as file:
        marks = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "user_defined_symbols": "[MASK]"}
        marks |= {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}
        texts = (sentence.text for sentence in news)
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=texts, model_writer=file, vocab_size=500, minloglevel=2, **marks
        )
    return transformers.DebertaV2Tokenizer.from_pretrained(folder)


@pytest.fixture(scope="module", params=FAMILIES)
def tagger_folder(request, tmp_path_factory, make_encoder, news):
    family, folder = request.param, tmp_path_factory.mktemp("auto")
    makers = {"bertweet": bertweet_tokenizer, "deberta-v2": deberta_v3_tokenizer}
    if family in makers:
        tokenizer = makers[family](folder, news)
    else:
        tokenizer = transformers.AutoTokenizer.from_pretrained(make_encoder("bert"))
    if family != "deberta-v2":  # As on the hub, that one has only its sentencepiece file.
        tokenizer.save_pretrained(folder)
    config = transformers.AutoConfig.for_model(
        "roberta" if family == "bertweet" else family,
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        initializer_range=0.2,
        id2label=dict(enumerate(TAGS)),
        **SIZES,
        **FAMILIES[family],
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForTokenClassification.from_config(config)
    model.classifier.bias.data -= model.eval()(torch.randint(5, 60, (9, 30))).logits.mean((0, 1))
    model.save_pretrained(folder)
    return folder


def test_a_tagger_finds_what_its_own_library_does(tagger_folder, news):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tagger_folder)
    model = transformers.AutoModelForTokenClassification.from_pretrained(tagger_folder)
    sentences, wanted = [each for each in news if max(map(len, each.tokens)) < 10][:25], []
    for sentence in sentences:
        cuts = [tokenizer.encode(word, add_special_tokens=False) for word in sentence.tokens]
        pieces = [tokenizer.cls_token_id, *(piece for cut in cuts for piece in cut), tokenizer.sep_token_id]
        firsts = torch.tensor([1, *map(len, cuts[:-1])]).cumsum(0)
        wanted.append(
            spans_from_tags(TAGS[row] for row in model(torch.tensor([pieces])).logits[0, firsts].argmax(1))
        )
    tagger = nerlift.load(tagger_folder)
    found = [
        [*tagged.applied_to(each).spans]
        for tagged, each in zip(tagger.predict(sentences), sentences, strict=True)
    ]
    assert tagger.model.network.base.kind == "auto_model" and sum(map(len, wanted)) > 20 and found == wanted


def test_it_adapts_its_top_layer_and_is_stored_whole(tagger_folder, posts, fit, tmp_path):
    source, train = shutil.copytree(tagger_folder, tmp_path / "source"), posts[:32]
    before = load_model(source).network.base.layers()
    module = AdaptedModule.from_source(
        source, train, tuned_layers=1, sentence_adapter="residual_conv", lr=0.02, mention_replacement=0
    )
    fit(module, train, 40).save_checkpoint(tmp_path / "last.ckpt")
    module.save_model(tmp_path / "model")
    shutil.rmtree(source)
    after = module.network.base.layers()
    changed = [name for name in after if not all(map(torch.equal, after[name], before[name], strict=True))]
    assert changed == ["encoder.1"]
    expected = module([*train, ["a"] * 600, []])
    assert any(expected) and nerlift.load(tmp_path / "model").tag([*train, ["a"] * 600, []]) == expected
    assert AdaptedModule.load_from_checkpoint(tmp_path / "last.ckpt")([*train, ["a"] * 600, []]) == expected
    assert str(tmp_path.parent) not in (tmp_path / "model/config.json").read_text()


@pytest.mark.parametrize(
    ("family", "sizes"),
    [
        ("electra", SIZES),
        ("albert", SIZES),
        ("t5", {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 2, "num_heads": 2}),
    ],
)
def test_every_weight_of_a_bare_encoder_gets_a_gradient(make_encoder, posts, tmp_path, family, sizes):
    (tokenizer := transformers.AutoTokenizer.from_pretrained(make_encoder("bert"))).save_pretrained(tmp_path)
    config = transformers.AutoConfig.for_model(family, vocab_size=len(tokenizer), **sizes)
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    module = nerlift.SourceModule.from_corpus(
        posts[:8], base="transformer", base_settings={"encoder": str(tmp_path)}
    )
    module.loss(posts[:8]).backward()
    assert all(weight.grad is not None for weight in module.parameters())
    module.save_model(tmp_path / "saved")
    with torch.no_grad():
        states = [
            each.network.eval()(Text.of(posts[:8]))[0] for each in (module, load_model(tmp_path / "saved"))
        ]
    torch.testing.assert_close(*states)


@pytest.mark.parametrize(
    ("names", "tags"),
    [
        ("O PER-B PER-I LOC_B", "O- B-PER I-PER B-LOC"),
        ("B I O", "B-ENTITY I-ENTITY O-"),
        ("O E-MAIL PERSON", "O- I-E-MAIL I-PERSON"),
        ("O E-MAIL", "O- I-E-MAIL"),
        ("O B-E-MAIL I-E-MAIL", "O- B-E-MAIL I-E-MAIL"),
        ("O B-PER I-PER E-MAIL", "O- B-PER I-PER I-E-MAIL"),
        ("0 B-PER I-PER E-PER S-PER", "O- B-PER I-PER E-PER S-PER"),
        ("O B-GRADE-B I-GRADE-B", "O- B-GRADE-B I-GRADE-B"),
        ("O B-PER I-PER [PAD]", "O- B-PER I-PER"),
        ("0 1 2", ""),
        ("POSITIVE NEGATIVE", ""),
    ],
)
def test_the_ways_in_which_labels_are_spelled(names, tags):
    found = hub_tags("model", dict(enumerate(names.split())))
    assert {"-".join(tag): row for tag, row in found.items()} == {
        tag: row for row, tag in enumerate(tags.split())
    }


def test_a_tagger_whose_config_names_no_architecture(hub_tagger, news, tmp_path):
    config = json.loads((hub_tagger / "config.json").read_text())
    del config["architectures"]
    (shutil.copytree(hub_tagger, tmp_path / "copy") / "config.json").write_text(json.dumps(config))
    assert nerlift.load(tmp_path / "copy").tag(news[:9]) == nerlift.load(hub_tagger).tag(news[:9])
