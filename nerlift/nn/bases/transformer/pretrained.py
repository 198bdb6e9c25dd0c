"""A model in the transformers library's format, as a base and a head. None of its own code is run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from nerlift.errors import NerliftError
from nerlift.lexicon.hub import DEFAULT_ENCODER, model_config
from nerlift.lexicon.vectors.encoders import plain_tokenizer
from nerlift.nn.bases.transformer.auto_model import (
    AutoModelBase,
    stored_tokenizer,
    take_classifier,
    transformers_library,
)
from nerlift.nn.bases.transformer.bert import BertBase
from nerlift.nn.bases.transformer.hub_labels import hub_head, hub_tags
from nerlift.nn.bases.transformer.pieces_base import PiecesBase
from nerlift.nn.head import Head

BERT_FAMILIES = ("bert", "roberta", "xlm-roberta", "camembert", "distilbert")
_LONGEST_WINDOW = 512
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


def pretrained_base(encoder: str = DEFAULT_ENCODER, dropout: float = 0.1) -> PiecesBase:
    """Return a pretrained encoder, for a new head."""
    base, _ = open_pretrained(encoder)
    base.dropout = dropout
    base.prepare_for_new_head()
    return base


def open_pretrained(location: str) -> tuple[PiecesBase, Head]:
    """Open a hub id or a folder. The head of a bare encoder has no types."""
    config, folder = model_config(location), Path(location).expanduser()
    name = folder.resolve().name if folder.is_dir() else location
    # Its type may be one that the library knows, whose code would then read its weights wrongly.
    if "AutoModel" in str(config.get("auto_map")):
        raise NerliftError(
            f"{location} needs code of its own, which nerlift does not run. Choose another model."
        )
    with torch.random.fork_rng(devices=[]), transformers_library(location) as library:
        try:
            tokenizer = library.AutoTokenizer.from_pretrained(str(folder), trust_remote_code=False)
            model, is_tagger = _load(library, str(folder), config)
            classifier = take_classifier(model) if is_tagger else None
            marks = _marks(location, model, tokenizer)
            is_fast = hasattr(tokenizer, "backend_tokenizer")
            stored = (
                plain_tokenizer(tokenizer.backend_tokenizer.to_str())
                if is_fast
                else stored_tokenizer(tokenizer)
            )
            base: PiecesBase
            if isinstance(stored, str) and _is_usual_bert(config):
                base = _bert_base(name, model, stored, marks)
            else:
                # Some models keep two positions for their padding.
                positions = getattr(model.config, "max_position_embeddings", None) or 0
                limit = min(positions - 2, _LONGEST_WINDOW) if positions > 0 else _LONGEST_WINDOW
                base = AutoModelBase(model, stored, marks, limit, is_tagger, False, name)
        except NerliftError:
            raise
        except Exception as error:  # Each kind of file, of model and of HTTP client has errors of its own.
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            raise NerliftError(
                f"Cannot open {location} as a text encoder: {reason}. Check its files and the connection."
            ) from None
        tags = hub_tags(location, model.config.id2label) if classifier is not None else {}
        return base, hub_head(base.width, base.dropout, tags, classifier)


def _load(library: Any, place: str, config: Mapping[str, Any]) -> tuple[Any, bool]:
    """Return the model, and whether it is a tagger. With no `architectures`, its weights tell."""

    def load(kind: Any) -> tuple[Any, list[str]]:
        model, report = kind.from_pretrained(
            place, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
        )
        return model, sorted(name for name in report["missing_keys"] if "pooler" not in name)

    architectures = config.get("architectures")
    if "TokenClassification" in str(architectures) or (not architectures and "id2label" in config):
        model, missing = load(library.AutoModelForTokenClassification)
        if not missing:
            return model, True
    model, missing = load(library.AutoModel)
    if missing := [name for name in missing if not name.startswith("decoder.")]:
        raise NerliftError(f"The weights of {place} lack {missing[0]}. Get the model again.")
    return model, False


def _marks(location: str, model: Any, tokenizer: Any) -> list[int]:
    """Return the pieces that open a window, close it, and stand for a word that has none."""
    wanted = ("cls", "bos", "pad", "eos"), ("sep", "eos"), ("unk", "pad", "eos")
    found = [
        [n for name in names if (n := getattr(tokenizer, f"{name}_token_id")) is not None] for names in wanted
    ]
    # With no files to read, the library makes a tokenizer of the marks alone.
    if not (
        all(found)
        and len(tokenizer.all_special_ids) < len(tokenizer) <= len(model.get_input_embeddings().weight)
    ):
        raise NerliftError(f"{location} lacks a tokenizer that fits its weights. Save both in one folder.")
    return [numbers[0] for numbers in found]


def _is_usual_bert(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") in BERT_FAMILIES
        and config.get("hidden_act", config.get("activation", "gelu")) == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
    )


@torch.no_grad()
def _bert_base(name: str, model: Any, tokenizer: str, marks: list[int]) -> BertBase:
    config, inputs = model.config, model.base_model.embeddings
    is_distilled = config.model_type == "distilbert"
    table = inputs.word_embeddings.weight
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
    base = BertBase(
        tokenizer,
        marks,
        pieces=len(table),
        limit=len(positions),
        depth=len(layers),
        heads=config.num_attention_heads,
        width=table.shape[1],
        inner_width=len(weights["encoder.0.widen.bias"]),
        epsilon=inputs.LayerNorm.eps,
        mean_pooling=False,
        encoder=name,
    )
    base.load_state_dict(weights)
    return base
