import copy
import json
import multiprocessing
import os
import pickle
import shutil
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from xxhash import xxh3_128_hexdigest

from nerlift.errors import NerliftError
from nerlift.lexicon import vectors as builders
from nerlift.lexicon.vectors import file_vectors, glove_vectors, load_vectors, spacy_vectors
from nerlift.lexicon.vectors.pooling import pool
from nerlift.lexicon.vectors.tables import WordTable, write_vectors

WORDS = ["the", "Paris", "apple", "Apple", "New York", "<user>", "<url>", "<number>", "café"]
TABLE = np.random.default_rng(0).normal(1, 3, (len(WORDS), 6))
SCALED = TABLE * 0.5 / TABLE.std()


@pytest.fixture
def vectors(make_vectors):
    return make_vectors(WORDS, TABLE)


def test_a_narrow_table_is_only_scaled(vectors):
    assert (vectors.dim, vectors.name, vectors.ranked_words()) == (6, "vectors.txt", WORDS)
    assert vectors.lookup(WORDS).dtype == np.float32
    np.testing.assert_allclose(vectors.lookup(WORDS), SCALED, atol=1e-3)
    assert vectors.lookup([]).shape == (0, 6)


def test_a_wide_table_keeps_its_principal_components(make_vectors):
    rng = np.random.default_rng(1)
    table = rng.normal(size=(300, 12)) * np.arange(1, 13) @ np.linalg.qr(rng.normal(size=(12, 12)))[0] + 7
    words = [f"w{index}" for index in range(300)]
    left, strengths, _ = np.linalg.svd(table - table.mean(axis=0), full_matrices=False)
    scores = left[:, :4] * strengths[:4]
    found = make_vectors(words, table, dim=4).lookup(words)
    np.testing.assert_allclose(found, scores * np.sign(scores[0] * found[0]) * 0.5 / scores.std(), atol=2e-3)


def test_pooling_equals_numpy_for_every_finite_float16():
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    table = values[np.isfinite(values)].reshape(-1, 32)
    rows = np.arange(len(table), dtype=np.int32)
    np.testing.assert_array_equal(pool(table, rows, np.ones(len(table), np.int64)), table.astype(np.float32))


def test_other_spellings_are_tried_in_order(vectors):
    answers = {
        "Apple": "Apple",
        "APPLE": "apple",
        "paris": "Paris",
        "#Apple": "Apple",
        "@PARIS": "Paris",
        "@nobody": "<user>",
        "https://example.org": "<url>",
        "3.14": "<number>",
        "cafe\u0301": "café",
    }
    np.testing.assert_array_equal(vectors.lookup(list(answers)), vectors.lookup(list(answers.values())))
    assert vectors.lookup(list(answers)).all()
    assert not vectors.lookup(["", "#", "pear", "\ud800", "the\0", "x" * 100_000]).any()


def test_coverage_counts_tokens_and_words(vectors):
    line = vectors.coverage({"The": 7, "pear": 1, "plum": 1, "fig": 1})
    assert line == "vectors.txt (6 dimensions): 70.0% of tokens and 25.0% of distinct words have a vector"
    assert "0.0% of tokens" in vectors.coverage({})


def test_a_file_is_parsed_once_and_hashed_once(glove_file, monkeypatch):
    path = glove_file(WORDS, TABLE)
    first = file_vectors(path)
    monkeypatch.setattr(builders, "read_vector_file", None)
    twin = file_vectors(shutil.copy(path, path.with_name("twin.txt")))
    assert (twin.name, twin.fingerprint) == ("twin.txt", first.fingerprint)
    monkeypatch.setattr("nerlift.lexicon.vectors.cache.xxh3_128", None)
    assert file_vectors(path).fingerprint == first.fingerprint


def test_a_changed_file_or_width_is_built_again(glove_file):
    path = glove_file(WORDS, TABLE)
    first, stat = file_vectors(path), path.stat()
    glove_file(WORDS[::-1], TABLE)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    np.testing.assert_array_equal(file_vectors(path).lookup(WORDS[::-1]), first.lookup(WORDS))
    assert file_vectors(path, dim=3).dim == 3


def test_parallel_jobs_build_once(glove_file, monkeypatch):
    path, reads, read = glove_file(WORDS, TABLE), [], builders.read_vector_file

    def slow_read(*arguments):
        reads.append(time.sleep(0.1))
        return read(*arguments)

    monkeypatch.setattr(builders, "read_vector_file", slow_read)
    with ThreadPoolExecutor(4) as jobs:
        assert len({built.fingerprint for built in jobs.map(file_vectors, [path] * 4)}) == 1
    assert len(reads) == 1


def test_saved_tables_are_copies_and_outlive_everything_else(vectors, tmp_path, cache):
    for name in ("a", "b", "b"):
        vectors.save(tmp_path / name)
    assert sorted(path.name for path in (tmp_path / "b").iterdir()) == ["vectors.json", "vectors.safetensors"]
    assert (tmp_path / "a/vectors.safetensors").stat().st_nlink == 1
    assert len({path.stat().st_mode for path in (tmp_path / "a").iterdir()}) == 1
    shutil.rmtree(cache)
    (tmp_path / "vectors.txt").unlink()
    vectors.save(tmp_path / "c")
    for folder in ((tmp_path / "a").rename(tmp_path / "déplacé 1"), tmp_path / "c"):
        loaded = load_vectors(folder)
        assert (loaded.name, loaded.fingerprint) == (vectors.name, vectors.fingerprint)
        np.testing.assert_array_equal(loaded.lookup(WORDS), vectors.lookup(WORDS))


def test_saving_to_another_file_system_copies(vectors, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(18, "Invalid cross-device link")

    monkeypatch.setattr(os, "link", refuse)
    vectors.save(tmp_path / "model")
    np.testing.assert_array_equal(load_vectors(tmp_path / "model").lookup(WORDS), vectors.lookup(WORDS))


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0x80
    path.write_bytes(content)


def link_elsewhere(path):
    path.symlink_to(path.rename(path.parent.with_name("outside")))


@pytest.mark.parametrize("name", ["vectors.json", "vectors.safetensors"])
@pytest.mark.parametrize(
    "damage", [flip_a_byte, link_elsewhere, os.unlink, lambda path: os.truncate(path, 0)]
)
def test_damage_is_refused_by_name(vectors, tmp_path, name, damage):
    vectors.save(tmp_path / "model")
    damage(tmp_path / "model" / name)
    with pytest.raises(NerliftError, match=rf"model are damaged.*{name}"):
        load_vectors(tmp_path / "model")


def test_a_newer_format_is_refused(vectors, tmp_path):
    vectors.save(tmp_path)
    manifest = json.loads((tmp_path / "vectors.json").read_text())
    assert manifest["fingerprint"] == xxh3_128_hexdigest((tmp_path / "vectors.safetensors").read_bytes())
    (tmp_path / "vectors.json").write_text(json.dumps(manifest | {"format": 99}))
    with pytest.raises(NerliftError, match=r"format 99.*Upgrade"):
        load_vectors(tmp_path)


@pytest.mark.parametrize("row", [-1, 2])
def test_an_index_that_leaves_the_table_is_refused(tmp_path, row):
    write_vectors(tmp_path / "model", "words", "x", WordTable.arrays(np.ones((2, 3), np.float16), {"a": row}))
    with pytest.raises(NerliftError, match="outside the table"):
        load_vectors(tmp_path / "model")


def test_damage_after_opening_is_not_saved(vectors, tmp_path, cache):
    flip_a_byte(next(cache.glob("vectors/*/vectors.safetensors")))
    with pytest.raises(NerliftError, match="damaged"):
        vectors.save(tmp_path / "new")


def test_a_copy_shares_the_table_and_a_pickle_needs_no_file(vectors, cache):
    expected, pickled = vectors.lookup(WORDS), pickle.dumps(vectors)
    assert copy.deepcopy(vectors) is vectors
    shutil.rmtree(cache)
    np.testing.assert_array_equal(pickle.loads(pickled).lookup(WORDS), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(vectors)).lookup(WORDS), expected)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_gets_the_same_vectors(vectors):
    expected = vectors.lookup(WORDS)
    with multiprocessing.get_context("fork").Pool(1) as workers:
        np.testing.assert_array_equal(workers.apply_async(vectors.lookup, [WORDS]).get(30), expected)


def test_glove_is_downloaded_once_by_name(glove_file, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "download", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(glove_file(WORDS, -TABLE), "glove.6B.50d.txt")
        archive.write(glove_file(WORDS, TABLE), "glove.6B.100d.txt")
    asked = []
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda *file, revision: asked.append(file) or tmp_path / "download"
    )
    for name in ("glove.6B.100d", "6B.100d"):
        np.testing.assert_allclose(glove_vectors(name).lookup(WORDS), SCALED, atol=1e-3)
    assert asked == [("stanfordnlp/glove", "glove.6B.zip")]
    with pytest.raises(NerliftError, match=r"'6B\.70d'.*glove\.twitter\.27B\.200d"):
        glove_vectors("6B.70d")


def test_spacy_words_share_rows_and_the_package_is_not_run(tmp_path, monkeypatch):
    spacy = pytest.importorskip("spacy")
    vocab = spacy.vocab.Vocab()
    vocab.vectors = spacy.vectors.Vectors(strings=vocab.strings, shape=(50, 6))
    for word, row in zip(["ORG", *WORDS[1:]], TABLE, strict=True):
        vocab.vectors.add(vocab.strings.add(word), vector=row.astype(np.float32))
    vocab.vectors.add(vocab.strings.add("Lutetia"), row=vocab.vectors.find(key="Paris"))
    (tmp_path / "xx_tiny/xx_tiny-1.0").mkdir(parents=True)
    (tmp_path / "xx_tiny/__init__.py").write_text("raise SystemExit")
    vocab.to_disk(tmp_path / "xx_tiny/xx_tiny-1.0/vocab")
    monkeypatch.syspath_prepend(tmp_path)
    installed = spacy_vectors("xx_tiny")
    np.testing.assert_allclose(installed.lookup(["ORG", "Lutetia", "Paris"]), SCALED[[0, 1, 1]], atol=1e-3)
    monkeypatch.setitem(sys.modules, "spacy.vocab", None)
    assert spacy_vectors(tmp_path / "xx_tiny/xx_tiny-1.0").fingerprint == installed.fingerprint
    with pytest.raises(NerliftError, match="needs spaCy"):
        spacy_vectors("xx_tiny", dim=2)


def test_unusable_requests_get_a_message(tmp_path, glove_file):
    for request, message in [
        (lambda: file_vectors(tmp_path / "absent.txt"), "no vector file"),
        (lambda: file_vectors(glove_file(WORDS, TABLE), dim=0), "dim is 0"),
        (lambda: file_vectors(glove_file(WORDS, TABLE * 0)), "all the same"),
        (lambda: spacy_vectors("xx_absent"), "spacy download"),
        (lambda: spacy_vectors(tmp_path), "no spaCy vocabulary"),
    ]:
        with pytest.raises(NerliftError, match=message):
            request()
