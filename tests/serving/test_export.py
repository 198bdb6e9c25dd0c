import json
import pickle
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import onnx
import pytest
import torch

import nerlift
from nerlift import NerliftError
from nerlift.serving.export import export

ODD = [
    "",
    " ",
    "Zoë\u00a0Ibáñez\n\nflew to 東京 😀 http://a.example/b",
    "\ud83d half",
    ["Given", "", "tokens"],
]


def installed(wheel, site):
    zipfile.ZipFile(wheel).extractall(site)
    sys.path.insert(0, str(site))
    try:
        return import_module(wheel.name.partition("-")[0])
    finally:
        sys.path.pop(0)


@pytest.fixture(scope="module")
def exported(news_model, tmp_path_factory):
    out = tmp_path_factory.mktemp("exported")
    return export(news_model, "news-tagger", out / "dist", "2.1"), out


def assert_same(ours, theirs, texts):
    wanted = ours.tag(texts)
    assert sum(map(len, wanted)) > 10 and theirs.labels == ours.labels
    for expected, found in zip(wanted, theirs.tag(texts), strict=True):
        assert [entity[:4] for entity in found] == [entity[:4] for entity in expected]
        assert [e.score for e in found] == pytest.approx([e.score for e in expected], abs=1e-3)


def test_the_wheel_tags_as_the_model_does(exported, news_model, news):
    wheel, out = exported
    assert sorted(path.name for path in wheel.parent.iterdir()) == [
        "model.onnx",
        "news_tagger-2.1-py3-none-any.whl",
    ]
    onnx.checker.check_model(wheel.with_name("model.onnx"))
    ours, theirs = nerlift.load(news_model), installed(wheel, out / "site").load()
    texts = [each.text for each in news]
    assert_same(ours, pickle.loads(pickle.dumps(theirs)), [*texts, *ODD, " ".join(texts)])
    assert theirs.tag([]) == [] and theirs.tag([""]) == [[]]
    assert [*map(len, theirs.tag(texts, 0.9))] == [*map(len, ours.tag(texts, 0.9))]
    with pytest.raises(ValueError, match="takes a list of texts"):
        theirs.tag("one text")


def test_it_imports_only_what_it_declares_and_names_no_path(exported, tmp_path):
    wheel, _ = exported
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-deps", "-t", tmp_path, wheel], check=True)
    script = "import sys, json, news_tagger as n; n.load().tag(['Oslo']); print(json.dumps([*sys.modules]))"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True)
    modules = {name.partition(".")[0] for name in json.loads(done.stdout) if not name.startswith("_")}
    assert not modules & {"torch", "nerlift", "numba", "safetensors", "platformdirs", "msgspec", "jaxtyping"}
    with zipfile.ZipFile(wheel) as archive:
        needs = archive.read("news_tagger-2.1.dist-info/METADATA").decode()
        assert needs.count("Requires-Dist") == 6 and "news_tagger.load()" in needs
        paths = str(Path(nerlift.__file__).parent).encode(), sys.prefix.encode()
        assert not any(path in archive.read(name) for name in archive.namelist() for path in paths)
        segmenter = archive.read("news_tagger/_nerlift/text/segmenting/segmenter.py").decode()
    own = Path(nerlift.__file__).with_name("text").joinpath("segmenting/segmenter.py").read_text("utf-8")
    assert segmenter.replace("news_tagger._nerlift", "nerlift") == own


def shaken(module):
    """Adapters start as the identity, which would hide a fault in them."""
    with torch.no_grad():
        for weight in module.model.network.parameters():
            weight += 0.1 * torch.randn_like(weight)
        module.model.network.head.scores.bias[0] -= 2
    return nerlift.Tagger(module.model)


@pytest.mark.parametrize(
    "kind", ["adapters", "learnt_vectors", "hub_tagger", "kept_transformer", "auto_model"]
)
def test_each_kind_of_network(kind, news_model, hub_tagger, make_encoder, news, posts, tmp_path):
    torch.manual_seed(0)
    adapt = nerlift.AdaptedModule.from_source
    if kind == "adapters":
        lists = nerlift.Gazetteer({"names": ["Emma", "New York"]})
        tagger = shaken(
            adapt(news_model, posts, output_adapter="residual_conv", gazetteer=lists, keep_labels=True)
        )
    elif kind == "learnt_vectors":
        many = [nerlift.Sentence(each.tokens, [(0, 1, f"T{n % 80}")]) for n, each in enumerate(news)]
        tagger = shaken(nerlift.SourceModule.from_corpus(many, 8, base_settings={"units": 8}))
    elif kind == "hub_tagger":
        tagger = nerlift.load(hub_tagger)
    elif kind == "kept_transformer":
        tagger = shaken(adapt(hub_tagger, posts, keep_labels=True))
    else:
        tagger = shaken(adapt(make_encoder("electra"), posts))
    theirs = installed(export(tagger, f"tagger_{kind}", tmp_path / "dist"), tmp_path / "site").load(1)
    texts = [each.text for each in news[:30] + posts[:30]]
    assert_same(tagger, theirs, [*texts, *ODD, " and ".join(texts[:12]).replace(".", "")])


def test_int8_is_smaller_and_mostly_agrees(hub_tagger, news, tmp_path):
    theirs = installed(export(hub_tagger, "rounded", tmp_path / "dist", int8=True), tmp_path / "site").load()
    operators = {node.op_type for node in onnx.load(tmp_path / "dist/model.onnx").graph.node}
    assert "MatMulInteger" in operators and "Gemm" not in operators
    texts = [each.text for each in news]
    ours, found = (
        {(n, *entity[:4]) for n, entities in enumerate(tagger.tag(texts)) for entity in entities}
        for tagger in (nerlift.load(hub_tagger), theirs)
    )
    assert len(ours & found) > 0.8 * len(ours)


@pytest.mark.parametrize(
    ("name", "message"), [("my tagger", "cannot name"), ("class", "cannot name"), ("json", "Choose another")]
)
def test_a_bad_name_is_refused(name, message, news_model, tmp_path):
    with pytest.raises(NerliftError, match=message):
        export(news_model, name, tmp_path)


def test_an_earlier_export_is_never_replaced(exported, news_model):
    with pytest.raises(NerliftError, match="already exists"):
        export(news_model, "other", exported[0].parent)
