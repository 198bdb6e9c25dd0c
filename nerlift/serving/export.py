"""Exporting a model: its network as ONNX, and a wheel that tags raw text with no torch."""

import json
import re
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from packaging.version import InvalidVersion, Version

from nerlift.errors import NerliftError, needing_extra
from nerlift.nn.adapters import describe_adapter
from nerlift.nn.bases.bilstm import BiLSTMBase
from nerlift.nn.bases.transformer.pieces_base import PiecesBase
from nerlift.nn.bases.words import Lookup
from nerlift.nn.network import SLOTS, Network
from nerlift.nn.text import Text
from nerlift.progress import showing_progress
from nerlift.serving.wheel import MODEL_FOLDER, package_name, write_wheel
from nerlift.tagging.card import model_card
from nerlift.tagging.model import Model
from nerlift.tagging.tagger import Tagger, load

GRAPH = "model.onnx"
# Every size in it differs, and is above 1, so that tracing takes none for fixed.
_EXAMPLE = ["The first of three examples is the longest of them .", "Xylophonists , again .", "A third one"]


def export(
    model: str | PathLike[str] | Tagger,
    name: str,
    out: str | PathLike[str],
    version: str = "1.0",
    int8: bool = False,
) -> Path:
    """Write `model.onnx` and a wheel into the folder `out`, and return the wheel's path.

    Args:
        name: That of the package. Once the wheel is installed, `NAME.load().tag(texts)` tags.
        version: That of the wheel.
        int8: Round a transformer's weights to 8 bits, which makes it smaller and faster, and a little other.
    """
    name, version, out = package_name(name), _normal(version), Path(out).expanduser()
    if taken := [*out.glob(GRAPH), *out.glob("*.whl")]:
        raise NerliftError(f"{taken[0]} already exists. Export to another folder, or delete that first.")
    with needing_extra("export", "Exporting"):
        from nerlift.serving.onnx_graph import quantise, write_graph
        from nerlift.serving.runtime import DESCRIPTION, Reader
    opened = (Tagger(model.model) if isinstance(model, Tagger) else load(model)).model
    opened.networks().cpu()
    for part in opened.parts:
        _check(part, int8)
    out.mkdir(parents=True, exist_ok=True)
    with showing_progress("Exporting"), TemporaryDirectory(dir=out, prefix=".") as scratch:
        (folder := Path(scratch, "wheel", name, MODEL_FOLDER)).mkdir(parents=True)
        if vectors := opened.network.base.vectors:
            vectors.save(folder)
        parts = [_describe(part, number, opened, folder) for number, part in enumerate(opened.parts, 1)]
        (folder / DESCRIPTION).write_text(json.dumps({"labels": opened.labels, "parts": parts}))
        for part, described in zip(opened.parts, parts, strict=True):
            example = Reader(folder, described["base"], described["gazetteer"])(
                Text([*map(str.split, _EXAMPLE)])
            )
            write_graph(part.network, example, folder / described["graph"])
            if int8:
                quantise(folder / described["graph"])
        card = re.sub(
            r"(?s)import nerlift\n.*?\)",
            f"import {name}\n\ntagger = {name}.load()",
            model_card(opened),
            count=1,
        )
        wheel = write_wheel(folder.parents[1], name, version, card.split("---\n", 2)[-1], Path(scratch))
        for graph in folder.glob("*.onnx*"):
            graph.replace(out / graph.name)
        return wheel.replace(out / wheel.name)


def _normal(version: str) -> str:
    try:
        return str(Version(version))
    except InvalidVersion:
        raise NerliftError(f"{version!r} is not a version. Write one such as 1.0 or 2027.1.4.") from None


def _check(part: Model, int8: bool) -> None:
    network, base = part.network, part.network.base
    adapters = [describe_adapter(getattr(network, slot)) or {} for slot in SLOTS]
    if not isinstance(base, BiLSTMBase | PiecesBase) or any(
        each.get("kind") == "custom" for each in adapters
    ):
        problem = "it is Hampton's model, or has a module of your own"
    elif isinstance(base, PiecesBase) and not isinstance(base.tokenizer, str):
        problem = "its tokenizer needs the transformers library"
    elif part.router and part.router.exact:
        problem = "it keeps old types in the way of nerlift 0.1"
    elif int8 and isinstance(base, BiLSTMBase):
        raise NerliftError("int8 is for a transformer. A BiLSTM would gain nothing, so leave it out.")
    else:
        return
    raise NerliftError(f"This model cannot be exported: {problem}. Teach a BiLSTM from it, and export that.")


def _describe(part: Model, number: int, whole: Model, folder: Path) -> dict[str, Any]:
    network, is_newest = part.network, number == len(whole.parts)
    base, table = _describe_base(network)
    # The oldest network's word vectors tell which network a text is for.
    if whole.kept and number == 1 and table is not None:
        base["table"] = "words.npy"
        np.save(folder / base["table"], table.numpy().astype(np.float16))
    return {
        "graph": GRAPH if is_newest else f"kept-{number}.onnx",
        "labels": network.labels,
        "transitions": network.head.crf.transitions.tolist(),
        "calibration": network.head.calibration.tolist(),
        "base": base,
        "gazetteer": network.gazetteer.gazetteer.lists if network.gazetteer else {},
        "segmenter": part.segmenter.describe(),
        "router": part.router and part.router.weights.tolist(),
    }


def _describe_base(network: Network) -> tuple[dict[str, Any], Any]:
    """Return what a `Reader` needs, and the base's own table of vectors if it has one."""
    base: Any = network.base
    if isinstance(base, PiecesBase):
        described = base.describe()
        return {key: described[key] for key in ("tokenizer", "marks", "limit")}, base.table
    is_learnt = isinstance(base.words, Lookup)
    vocabulary = [*base.words.rows] if is_learnt else None
    return {
        "alphabet": base.chars.alphabet,
        "vocabulary": vocabulary,
    }, base.words.table if is_learnt else None
