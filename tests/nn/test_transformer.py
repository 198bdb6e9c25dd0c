"""The transformer base against the transformers library's own models."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers

import nerlift
from nerlift import NerliftError
from nerlift.nn.bases.base import to_inputs
from nerlift.nn.bases.transformer import bert_layers as transformer
from nerlift.nn.bases.transformer.bert import BertBase
from nerlift.nn.bases.transformer.bert_weights import BERT_FAMILIES
from nerlift.nn.bases.transformer.piece_windows import MOST_PIECES, Padding, PieceWindows, padding
from nerlift.nn.text import Text
from nerlift.tagging.opening import load_model
from nerlift.text.schemes import spans_from_tags


def reference(location, sentences):
    """Yield the states and scores of each word's first piece."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(location, add_prefix_space=True)
    model = transformers.AutoModelForTokenClassification.from_pretrained(location)
    for sentence in sentences:
        cut = tokenizer(list(sentence.tokens), is_split_into_words=True, add_special_tokens=False)
        pieces = torch.tensor([[tokenizer.cls_token_id, *cut["input_ids"], tokenizer.sep_token_id]])
        firsts = [1 + cut.word_ids().index(word) for word in range(len(sentence))]
        with torch.no_grad():
            output = model(pieces, output_hidden_states=True)
        yield output.hidden_states[-1][0, firsts], output.logits[0, firsts]


@pytest.mark.parametrize("family", BERT_FAMILIES)
def test_states_are_those_of_transformers(make_encoder, news, family):
    folder = make_encoder(family, positions=130)
    with torch.no_grad():
        found, _ = load_model(folder).network(Text.of(news[:20]))
    wanted = torch.cat([states for states, _ in reference(folder, news[:20])])
    torch.testing.assert_close(found, wanted, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "tags",
    [
        ("O", "B-PER", "I-PER", "B-LOC", "I-LOC"),
        ("I-PER", "I-LOC", "O"),
        ("O", "PER", "LOC"),
        ("O", "I-LOC", "B-MISC", "I-MISC"),
    ],
)
def test_a_hub_tagger_finds_what_conlleval_reads_from_its_best_tags(make_encoder, news, tags):
    folder, sentences = make_encoder(tags=tags, positions=128), news[:40]
    spelled = [tag if tag == "O" or "-" in tag else f"I-{tag}" for tag in tags]
    wanted = [
        spans_from_tags(spelled[row] for row in scores.argmax(1))
        for _, scores in reference(folder, sentences)
    ]
    assert sum(map(len, wanted)) > 20
    assert [
        [*tagged.applied_to(each).spans]
        for tagged, each in zip(nerlift.load(folder).predict(sentences), sentences, strict=True)
    ] == wanted


def test_the_real_hub_tagger(news, needs_hub):
    needs_hub("dslim/bert-base-NER")
    tagger = nerlift.load("dslim/bert-base-NER")
    with torch.no_grad():
        found, _ = tagger.model.network(Text.of(news[:3]))
    wanted = torch.cat([states for states, _ in reference("dslim/bert-base-NER", news[:3])])
    torch.testing.assert_close(found, wanted, atol=1e-3, rtol=0)
    entities = tagger.tag(["Angela Merkel flew to New York."])[0]
    assert [entity[:2] for entity in entities] == [("Angela Merkel", "PER"), ("New York", "LOC")]


def test_under_a_new_head_a_word_is_the_mean_of_its_pieces(hub_tagger):
    words, base = ["Zanzibarians", "met", "in", "Ouagadougou"], load_model(hub_tagger).network.base
    base.prepare_for_new_head()
    cutter = transformers.AutoTokenizer.from_pretrained(hub_tagger)
    cut = cutter(words, is_split_into_words=True, add_special_tokens=False)
    pieces = torch.tensor([[cutter.cls_token_id, *cut["input_ids"], cutter.sep_token_id]])
    rows = transformers.AutoModel.from_pretrained(hub_tagger)(pieces)[0][0, 1:-1]
    wanted = torch.stack([part.mean(0) for part in rows.split(np.bincount(cut.word_ids()).tolist())])
    found = base(to_inputs(base.read(Text([words])), torch.device("cpu")))
    assert len(rows) > len(words)
    torch.testing.assert_close(found, wanted, atol=1e-4, rtol=0)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.integers(1, 80), min_size=1, max_size=6))
def test_padded_attention_equals_one_window_at_a_time(lengths):
    projected = torch.randn(sum(lengths), 24, generator=torch.Generator().manual_seed(0))
    wanted = transformer.Attention(2, lengths)(projected)
    exported = Padding(*map(torch.from_numpy, padding(np.array(lengths), 4)))
    buckets = transformer.Buckets.of(np.array(lengths), projected)
    for windows in (exported, buckets):
        torch.testing.assert_close(transformer.Attention(2, windows)(projected), wanted)
    assert len(buckets.rows) <= sum(max(2 * length, 16) for length in lengths)


def test_its_batches_are_not_sorted_by_length_as_a_bilstms_are(hub_tagger, news_model, news):
    def spread(source):
        module = nerlift.AdaptedModule.from_source(source, news, head_start=False)
        batches = nerlift.NerDataModule(news, [], batch_size=8).train_dataloader(module)
        return np.mean([np.ptp([*map(len, batch.sentences)]) for batch in batches])

    assert spread(hub_tagger) > 2 * spread(news_model)


def test_bfloat16_gives_nearly_the_same_states_and_gradients(hub_tagger, news):
    network, results = load_model(hub_tagger).network, []
    for is_mixed in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled=is_mixed):
            states, _ = network(Text.of(news[:9]))
        results.append([states, *torch.autograd.grad(states[:, 0].sum(), network.base.encoder[0].mix.weight)])
    for exact, mixed in zip(*results, strict=True):
        assert 0 < (exact - mixed).norm() < 0.1 * exact.norm()


def test_a_large_batch_keeps_little_for_its_gradients_and_has_the_same(hub_tagger, news, monkeypatch):
    network = load_model(hub_tagger).network.train()
    monkeypatch.setattr(transformer, "_CPU_PIECES", 40)

    def gradient_and_kept():
        torch.manual_seed(0)
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda x: sizes.append(x.numel()) or x, lambda x: x):
            states, _ = network(Text.of(news[:40]))
        return torch.autograd.grad(states[:, 0].sum(), network.base.encoder[0].mix.weight), sum(sizes)

    gradient, kept = gradient_and_kept()
    monkeypatch.setattr(transformer, "checkpoint", lambda function, rows, **_: function(rows))
    wanted, all_values = gradient_and_kept()
    torch.testing.assert_close(gradient, wanted)
    assert kept < all_values / 3


def test_a_sentence_has_the_same_states_in_any_batch(hub_tagger, news):
    network = load_model(hub_tagger).network
    with torch.no_grad():
        together, _ = network(Text.of(news))
        assert torch.equal(together, torch.cat([network(Text.of([sentence]))[0] for sentence in news]))


WORDS = st.sampled_from(["the", "Zanzibarian", "", "\u200b", "[SEP]", "x-" * 400, "日本語", "\ud83d", "a b"])


@pytest.fixture(scope="module")
def base(hub_tagger):
    return load_model(hub_tagger).network.base


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.lists(WORDS, max_size=70), max_size=4), st.sampled_from([10, 31, 64]))
def test_every_word_has_a_piece_with_context_in_a_window_that_fits(base, sentences, limit):
    windows = PieceWindows(base.windows.cutter, base.windows.marks, limit)
    arrays, tokens = windows.read(Text(sentences)), [token for each in sentences for token in each]
    sizes = arrays["window_lengths"]
    assert (sizes <= limit).all() and arrays["piece_lengths"].sum() == sizes.sum() == len(arrays["pieces"])
    assert arrays["owners"][arrays["firsts"]].tolist() == [*range(len(tokens))]
    assert arrays["own_rows"][arrays["own_starts"]].tolist() == arrays["firsts"].tolist()
    assert (np.diff(arrays["owners"][arrays["own_rows"]]) >= 0).all()
    cuts = [windows.cutter.cut([token])[0].tolist() or windows.marks[2:] for token in tokens]
    assert arrays["pieces"][arrays["firsts"]].tolist() == [cut[0] for cut in cuts]
    assert windows.marks[1] not in {piece for cut in cuts for piece in cut}
    ends = np.cumsum([len(each) for each in sentences])
    for token, row in enumerate(arrays["firsts"]):
        start = row - arrays["places"][row]
        owners = arrays["owners"][start + 1 : start + sizes[sizes.cumsum().searchsorted(row, "right")] - 1]
        assert len({*ends.searchsorted(owners, "right")}) == 1 and (owners == token).sum() <= MOST_PIECES
        assert token in (0, *ends) or token - 1 in owners
        assert token + 1 in ends or token + 1 in owners


def test_odd_words_and_long_texts_are_tagged(hub_tagger):
    tagger = nerlift.load(hub_tagger)
    words = ["Oslo", "", "\u200b", "x-" * 400] * 60
    with torch.no_grad():
        states, _ = tagger.model.network(Text([words, [], words[:2]]))
    assert len(states) == 242 and states.isfinite().all()
    text = "Angela Merkel flew to Oslo and " * 500
    entities = tagger.tag([text, ""])
    assert entities[0][-1].end > len(text) - 200 and not entities[1]


def edited(folder, tmp_path, **changes):
    copy = shutil.copytree(folder, tmp_path / "copy")
    config = json.loads((copy / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps(config | changes))
    return copy


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "vit"}, "Cannot open|lack"),
        ({"num_hidden_layers": 4}, "lack encoder.layer.3"),
        ({"id2label": {str(n): f"LABEL_{n}" for n in range(5)}}, "is an encoder, not a tagger"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(hub_tagger, tmp_path, changes, message):
    with pytest.raises(NerliftError, match=message):
        nerlift.load(edited(hub_tagger, tmp_path, **changes))


def test_a_models_own_code_is_not_run(hub_tagger, tmp_path):
    folder = edited(hub_tagger, tmp_path, auto_map={"AutoModelForTokenClassification": "own.Model"})
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(NerliftError, match="code of its own"):
        nerlift.load(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("pattern", ["tokenizer*", "model.safetensors"])
def test_a_folder_that_lacks_a_part(hub_tagger, tmp_path, pattern):
    folder = edited(hub_tagger, tmp_path)
    for path in folder.glob(pattern):
        path.unlink()
    with pytest.raises(NerliftError, match=r"lacks a tokenizer|Cannot open"):
        nerlift.load(folder)


def test_a_new_head_reads_no_bare_space_before_han_or_punctuation_and_an_old_one_still_does():
    pieces = ["<s>", "</s>", "<unk>", "▁", "中", "国", ",", "▁前", "EY"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=2))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    sizes = {"pieces": 9, "limit": 64, "depth": 1, "heads": 1, "width": 4, "inner_width": 4, "epsilon": 1e-5}
    base = BertBase(tokenizer.to_str(), [0, 1, 2], mean_pooling=True, encoder="tiny", **sizes)

    def read():
        arrays = BertBase.restore(base.describe(), None).read(Text([["中", "国", ",", "前", "EY"]]))
        return " ".join(pieces[number] for number in arrays["pieces"][1:-1]), arrays["own_starts"].tolist()

    assert read() == ("▁ 中 ▁ 国 ▁ , ▁前 ▁ EY", [0, 2, 4, 6, 7])
    base.prepare_for_new_head()
    assert read() == ("中 国 , ▁前 ▁ EY", [0, 1, 2, 3, 4])
