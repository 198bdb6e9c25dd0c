"""A model in the transformers library's format, as a base and a head. None of its own code is run."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from nerlift.errors import NerliftError
from nerlift.lexicon.hub import model_config
from nerlift.lexicon.vectors.encoders import plain_tokenizer
from nerlift.nn.bases.transformer import TransformerBase
from nerlift.nn.head import Head
from nerlift.text.schemes import split_tag

log = logging.getLogger(__name__)

FAMILIES = ("bert", "roberta", "xlm-roberta", "camembert", "distilbert")
# Where each part of a layer lies in BERT, and in DistilBERT.
_PARTS = {
    "project": (
        ("attention.self.query", "attention.self.key", "attention.self.value"),
        ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
    ),
    "mix": (("attention.output.dense",), ("attention.out_lin",)),
    "widen": (("intermediate.dense",), ("ffn.lin1",)),
    "narrow": (("output.dense",), ("ffn.lin2",)),
    "attention_norm": (("attention.output.LayerNorm",), ("sa_layer_norm",)),
    "output_norm": (("output.LayerNorm",), ("output_layer_norm",)),
}
# A tag that the model lacks takes the scores of the first of these that it has.
_STAND_INS = {"S": "SBIE", "B": "BISE", "E": "EIBS", "I": "IEBS"}
# Where a stand-in could also go on with an entity, this keeps it from cutting that one in two.
_RELUCTANCE = 8.0


def open_pretrained(location: str) -> tuple[TransformerBase, Head]:
    """Open a hub id or a folder. The head of a bare encoder has no types."""
    _check_family(location, model_config(location))
    with torch.random.fork_rng(devices=[]):
        model, tokenizer, missing = _load(location)
        if absent := sorted(name for name in missing if not name.startswith("classifier.")):
            raise NerliftError(f"The weights of {location} lack {absent[0]}. Get the model again.")
        base = _base(location, model, tokenizer)
        tags = {} if missing else _tags(location, model.config.id2label)
        return base, _head(base, tags, model.classifier)


def _check_family(location: str, config: Mapping[str, Any]) -> None:
    family = config.get("model_type")
    if "AutoModel" in str(config.get("auto_map")):
        problem = "needs code of its own, which nerlift does not run"
    elif family not in FAMILIES:
        problem = f"is a model of the type {family!r}"
    elif (
        config.get("hidden_act", config.get("activation", "gelu")) != "gelu"
        or config.get("position_embedding_type", "absolute") != "absolute"
        or config.get("is_decoder")
    ):
        problem = f"is not a usual {family} encoder, with GELU and absolute positions"
    else:
        return
    raise NerliftError(f"{location} {problem}. Choose a model of the type {', '.join(FAMILIES)}.")


def _load(location: str) -> tuple[Any, Any, set[str]]:
    try:
        import transformers
    except ImportError:
        raise NerliftError(
            f"Opening {location} needs the transformers library: pip install 'nerlift[transformers]'."
        ) from None
    place = str(Path(location).expanduser())
    try:
        with _quiet(transformers.logging):
            tokenizer = transformers.AutoTokenizer.from_pretrained(place, trust_remote_code=False)
            model, report = transformers.AutoModelForTokenClassification.from_pretrained(
                place, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
            )
    except Exception as error:  # Each kind of file, and each HTTP client, has errors of its own.
        reason = str(error).strip().partition("\n")[0]
        raise NerliftError(f"Cannot open {location}: {reason} Check its files and the connection.") from None
    is_tagger = "TokenClassification" in str(model.config.architectures)
    return model, tokenizer, {*report["missing_keys"], *(() if is_tagger else ["classifier.weight"])}


@contextmanager
def _quiet(logs: Any) -> Iterator[None]:
    """The library warns of every head that it drops or adds, which here is meant."""
    level = logs.get_verbosity()
    logs.set_verbosity_error()
    try:
        yield
    finally:
        logs.set_verbosity(level)


@torch.no_grad()
def _base(location: str, model: Any, tokenizer: Any) -> TransformerBase:
    config, inputs = model.config, model.base_model.embeddings
    is_distilled = config.model_type == "distilbert"
    marks = [tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.unk_token_id]
    table = inputs.word_embeddings.weight
    # With no files to read, the library makes a tokenizer of the marks alone.
    if None in marks or not len(tokenizer.all_special_ids) < len(tokenizer) <= len(table):
        raise NerliftError(f"{location} lacks a tokenizer that fits its weights. Save both in one folder.")
    # RoBERTa counts positions from after its padding mark. Every piece here is of the first segment.
    positions = inputs.position_embeddings.weight[getattr(inputs, "padding_idx", -1) + 1 :]
    weights: dict[str, Tensor] = {
        "words.table": table,
        "words.positions": positions + (0 if is_distilled else inputs.token_type_embeddings.weight[0]),
        **{f"words.norm.{kind}": value for kind, value in inputs.LayerNorm.state_dict().items()},
    }
    layers = model.base_model.get_submodule("transformer.layer" if is_distilled else "encoder.layer")
    for number, layer in enumerate(layers):
        for part, places in _PARTS.items():
            for kind in ("weight", "bias"):
                found = [layer.get_parameter(f"{place}.{kind}") for place in places[is_distilled]]
                weights[f"encoder.{number}.{part}.{kind}"] = torch.cat(found).t()
    folder = Path(location).expanduser()
    base = TransformerBase(
        plain_tokenizer(tokenizer.backend_tokenizer.to_str()),
        marks,
        pieces=len(table),
        limit=len(positions),
        depth=len(layers),
        heads=config.num_attention_heads,
        width=table.shape[1],
        inner_width=len(weights["encoder.0.widen.bias"]),
        epsilon=inputs.LayerNorm.eps,
        mean_pooling=False,
        encoder=folder.resolve().name if folder.is_dir() else location,
    )
    base.load_state_dict(weights)
    return base


def _tags(location: str, names: Mapping[int, str]) -> dict[tuple[str, str], int]:
    """Return the classifier's row for each prefix and type. A bare type counts as its I tag."""
    tags = {split_tag(name) or ("I", name): row for row, name in sorted(names.items())}
    if ("O", "") not in tags:
        log.warning("No label of %s is O, so it counts as a bare encoder. Name its id2label.", location)
        return {}
    has_prefixes = any(split_tag(name) for name in names.values() if name not in ("O", "o"))
    # Beside real tags, a name with no prefix is padding or the like.
    return {tag: row for tag, row in tags.items() if split_tag(names[row]) or not has_prefixes}


@torch.no_grad()
def _head(base: TransformerBase, tags: Mapping[tuple[str, str], int], classifier: Any) -> Head:
    labels = sorted({label for _, label in tags if label})
    is_strict = any(prefix in "SE" for prefix, _ in tags)
    head = Head(base.width, labels, base.dropout, lenient=not is_strict)
    for column, name in enumerate(head.crf.tags.names if tags else ()):
        prefix, _, label = name.partition("-")
        used = next(other for other in _STAND_INS.get(prefix, "O") if (other, label) in tags)
        head.scores.weight[:, column] = classifier.weight[tags[used, label]]
        head.scores.bias[column] = classifier.bias[tags[used, label]]
        head.scores.bias[column] -= _RELUCTANCE * ((prefix in "SB") != (used in "SB"))
    return head
