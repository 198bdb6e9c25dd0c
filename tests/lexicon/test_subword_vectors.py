import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file

from nerlift.errors import NerliftError
from nerlift.lexicon.vectors import load_vectors, subword_vectors
from nerlift.lexicon.vectors.tables import SubwordTable, write_vectors

BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
BYTES = [chr(code) for code in [*range(33, 127), *range(161, 173), *range(174, 324)]]
PIECES = {
    "wordpiece": ["[UNK]", "[SEP]", "ab", "##c", "c", "[", "]", "a", "Sep"],
    "bpe": ["<unk>", "[SEP]", "Ġa", "Ġab", *BYTES],
    "unigram": ["<unk>", "[SEP]", "▁ab", "c", "▁", "a", "b", "[", "]", "SEP"],
}
CUTS = {
    "wordpiece": {"ab": ["ab"], "abc": ["ab", "##c"], "[SEP]": ["[", "Sep", "]"]},
    "bpe": {"ab": ["Ġab"], "abc": ["Ġab", "c"], "[SEP]": list("Ġ[Sep]")},
    "unigram": {"ab": ["▁ab"], "abc": ["▁ab", "c"], "[ab]": ["▁", "[", "a", "b", "]"]},
}
KEY = "encoder.embeddings.word_embeddings.weight"


def tokenizer_json(kind):
    vocab = {piece: index for index, piece in enumerate(PIECES[kind])}
    pre_tokenizer, model = {
        "wordpiece": (
            {"type": "BertPreTokenizer"},
            {"type": "WordPiece", "vocab": vocab, "unk_token": "[UNK]"}
            | {"continuing_subword_prefix": "##", "max_input_chars_per_word": 100},
        ),
        "bpe": (
            BYTE_LEVEL,
            {"type": "BPE", "vocab": vocab, "merges": ["Ġ a", "Ġa b"], "unk_token": "<unk>", "dropout": 0.9},
        ),
        "unigram": (
            {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True},
            {"type": "Unigram", "vocab": [[piece, -1.0] for piece in vocab], "unk_id": 0},
        ),
    }[kind]
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    return json.dumps(
        {
            "version": "1.0",
            "truncation": {"max_length": 1, "stride": 0, "strategy": "LongestFirst", "direction": "Right"},
            "added_tokens": [{"id": 1, "content": "[SEP]", "special": True, **flags}],
            "pre_tokenizer": pre_tokenizer,
            "model": model,
        }
    )


def write_encoder(folder, kind="wordpiece"):
    """Write a tiny model. Its whole numbers are exact in every float type."""
    table = np.random.default_rng(0).integers(-100, 100, (len(PIECES[kind]), 4)).astype(np.float32)
    folder.mkdir(exist_ok=True)
    (folder / "tokenizer.json").write_text(tokenizer_json(kind))
    save_file({KEY: table, "encoder.position_embeddings.weight": -table}, folder / "model.safetensors")
    return table


@pytest.mark.parametrize("kind", PIECES)
def test_a_word_is_the_mean_of_its_pieces(kind, tmp_path):
    table = write_encoder(tmp_path / "tiny", kind)
    subword_vectors(tmp_path / "tiny").save(tmp_path / "model")
    for folder in ("tiny", "cache"):
        shutil.rmtree(tmp_path / folder)
    vectors = load_vectors(tmp_path / "model")
    means = [table[[PIECES[kind].index(piece) for piece in cut]].mean(axis=0) for cut in CUTS[kind].values()]
    np.testing.assert_allclose(
        vectors.lookup(list(CUTS[kind])), np.multiply(means, 0.5 / table.std()), atol=1e-3
    )
    assert vectors.name == "tiny"
    assert not vectors.lookup([""]).any()
    assert vectors.lookup([]).shape == (0, 4)
    assert vectors.ranked_words()[0] in ("a", "ab")


@pytest.mark.parametrize("kind", PIECES)
def test_a_vector_does_not_depend_on_the_other_words(kind, tmp_path):
    write_encoder(tmp_path, kind)
    vectors = subword_vectors(tmp_path)
    odd = st.sampled_from(["", " ", "[SEP]", "\ud800", "a\0b", "ab c", "ab" * 5000, "\n"])

    @settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
    @given(st.lists(odd | st.text("abc[] ") | st.text(), min_size=1))
    def check(words):
        np.testing.assert_array_equal(vectors.lookup(words), [vectors.lookup([word])[0] for word in words])

    check()


def test_coverage_tells_whole_pieces_from_cut_and_unknown_words(tmp_path):
    write_encoder(tmp_path)
    vectors = subword_vectors(tmp_path)
    assert not vectors.lookup(["😀"]).any()
    assert vectors.coverage({"ab": 6, "abc": 2, "😀": 1, "": 1}).endswith(
        "80.0% of tokens and 50.0% of distinct words are spelled by known pieces; "
        "60.0% of tokens and 25.0% of distinct words are one whole piece"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forks_agree_and_stay_quiet(tmp_path, capfd):
    write_encoder(tmp_path)
    vectors = subword_vectors(tmp_path)
    batches = [["ab" + "c" * (index % size) for index in range(2000)] for size in range(1, 9)]
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(vectors.lookup, batches))
    np.testing.assert_array_equal(results, [subword_vectors(tmp_path).lookup(batch) for batch in batches])
    if (child := os.fork()) == 0:
        os._exit(int((vectors.lookup([*batches[3], "aa"])[:-1] != results[3]).any()))
    assert os.waitpid(child, 0)[1] == 0
    assert capfd.readouterr().err == ""


def test_bfloat16_shards_give_the_same_table(tmp_path):
    import torch
    from safetensors.torch import save_file as save_tensors

    table = write_encoder(tmp_path)
    whole = subword_vectors(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    save_tensors({KEY: torch.tensor(table).bfloat16()}, tmp_path / "part-2.safetensors")
    shards = {"head.weight": "part-1.safetensors", KEY: "part-2.safetensors"}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert subword_vectors(tmp_path).fingerprint == whole.fingerprint


def test_the_hub_is_asked_only_for_the_first_build(tmp_path, monkeypatch):
    def offline(*_, **options):
        raise LocalEntryNotFoundError("No connection.")

    write_encoder(tmp_path)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda _, name, revision: tmp_path / name)
    first = subword_vectors("someone/tiny")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    assert (subword_vectors("someone/tiny").fingerprint, first.name) == (first.fingerprint, "someone/tiny")
    with pytest.raises(NerliftError, match=r"'someone/other'.*Check the connection"):
        subword_vectors("someone/other")


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("tokenizer.json", os.unlink, "no tokenizer.json"),
        ("tokenizer.json", lambda path: path.write_text("{}"), "not a usable tokenizer"),
        (
            "model.safetensors",
            lambda path: path.rename(path.with_name("pytorch_model.bin")),
            "no model.safet",
        ),
        ("model.safetensors", lambda path: os.truncate(path, 40), "Cannot read the weights"),
        ("model.safetensors", lambda path: save_file({"x": np.ones((9, 4))}, path), "no input vectors"),
        ("model.safetensors", lambda path: save_file({KEY: np.ones((3, 4))}, path), "9 pieces.*3 input"),
        ("model.safetensors", lambda path: save_file({KEY: np.full((9, 4), np.nan)}, path), "NaN"),
    ],
)
def test_an_unusable_encoder_is_refused(tmp_path, name, damage, message):
    write_encoder(tmp_path)
    damage(tmp_path / name)
    with pytest.raises(NerliftError, match=message):
        subword_vectors(tmp_path, dim=2)


def test_pieces_outside_the_table_are_never_read(tmp_path):
    arrays = SubwordTable.arrays(np.ones((3, 4), np.float16), tokenizer_json("wordpiece"))
    write_vectors(tmp_path / "model", "subword", "x", arrays)
    with pytest.raises(NerliftError, match="more pieces than the table"):
        load_vectors(tmp_path / "model").lookup(["c"])


@pytest.mark.parametrize("kind", PIECES)
def test_another_case_or_a_hashtag_finds_the_whole_piece(kind, tmp_path):
    write_encoder(tmp_path / "tiny", kind)
    vectors = subword_vectors(tmp_path / "tiny")
    found = vectors.lookup(["ab", "AB", "Ab", "#ab", "@AB", "abc"])
    assert (found[:5] == found[0]).all() and (found[5] != found[0]).any()


def test_the_memory_of_words_is_bounded_and_changes_no_vector(tmp_path, monkeypatch):
    write_encoder(tmp_path / "tiny")
    vectors = subword_vectors(tmp_path / "tiny")
    words = ["ab" + "c" * size for size in range(40)]
    expected = vectors.lookup(words)
    monkeypatch.setattr("nerlift.lexicon.vectors.pieces.REMEMBERED_WORDS", 5)
    vectors = load_vectors(vectors._file.path.parent)
    np.testing.assert_array_equal([vectors.lookup([word])[0] for word in words * 2], [*expected, *expected])
    assert len(vectors._cutter._remembered) < 15
