"""From weights under the transformers library's names to a `BertBase`."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from nerlift.nn.bases.transformer.bert import BertBase

BERT_FAMILIES = ("bert", "roberta", "xlm-roberta", "camembert", "distilbert")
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


def is_usual_bert(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") in BERT_FAMILIES
        and config.get("hidden_act", config.get("activation", "gelu")) == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
    )


def own_weights(config: Mapping[str, Any], theirs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """`theirs` are those of the bare encoder."""
    is_distilled = config["model_type"] == "distilbert"
    # RoBERTa counts positions from after its padding mark. Every piece here is of the first segment.
    first = 0 if config["model_type"] in ("bert", "distilbert") else config["pad_token_id"] + 1
    segment = 0 if is_distilled else theirs["embeddings.token_type_embeddings.weight"][0]
    weights = {
        "words.table": theirs["embeddings.word_embeddings.weight"],
        "words.positions": theirs["embeddings.position_embeddings.weight"][first:] + segment,
    }
    layers = "transformer.layer" if is_distilled else "encoder.layer"
    for kind in ("weight", "bias"):
        weights[f"words.norm.{kind}"] = theirs[f"embeddings.LayerNorm.{kind}"]
        for number in range(config["n_layers" if is_distilled else "num_hidden_layers"]):
            for part, places in _PARTS.items():
                found = [theirs[f"{layers}.{number}.{place}.{kind}"] for place in places[is_distilled]]
                weights[f"encoder.{number}.{part}.{kind}"] = torch.cat(found).t().contiguous()
    return weights


def bert_base(
    name: str, config: Mapping[str, Any], weights: Mapping[str, Tensor], tokenizer: str, marks: list[int]
) -> BertBase:
    """The base takes the `own_weights` over."""
    with torch.device("meta"):
        base = BertBase(
            tokenizer,
            marks,
            pieces=len(weights["words.table"]),
            limit=len(weights["words.positions"]),
            depth=sum(key.endswith(".mix.bias") for key in weights),
            heads=config.get("n_heads") or config["num_attention_heads"],
            width=weights["words.table"].shape[1],
            inner_width=len(weights["encoder.0.widen.bias"]),
            epsilon=config.get("layer_norm_eps", 1e-12),
            mean_pooling=False,
            encoder=name,
        )
    base.load_state_dict(weights, assign=True)
    return base
