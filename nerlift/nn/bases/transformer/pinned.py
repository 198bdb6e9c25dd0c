"""A shipped transformer: a hub encoder at a fixed revision, plus a low-rank update and a head if it has them.

It opens without the transformers library.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from nerlift.errors import NerliftError
from nerlift.lexicon.hub import CONFIG, hub_file
from nerlift.lexicon.vectors.encoders import plain_tokenizer
from nerlift.nn.bases.transformer.bert import BertBase
from nerlift.nn.bases.transformer.bert_weights import bert_base, own_weights
from nerlift.nn.bases.transformer.low_rank import updated
from nerlift.nn.head import Head

PINNED, UPDATE = "pinned", "update.safetensors"


def open_pinned(folder: Path, description: Mapping[str, Any]) -> tuple[BertBase, Head]:
    repository, revision = description[PINNED]["repository"], description[PINNED]["revision"]

    def fetch(name: str) -> Path:
        if path := hub_file(repository, name, revision):
            return path
        raise NerliftError(f"{repository} has no {name} at revision {revision}. Give another source.model.")

    config = json.loads(fetch(CONFIG).read_bytes())
    weights = own_weights(config, _under("roberta.", load_file(fetch("model.safetensors"))))
    update = load_file(folder / UPDATE) if description["labels"] else {}
    tokenizer = plain_tokenizer(fetch("tokenizer.json").read_bytes())
    base = bert_base(
        repository, config, updated(weights, _under("base.", update)), tokenizer, description["marks"]
    )
    base.prepare_for_new_head()
    with torch.random.fork_rng(devices=[]):
        head = Head(base.width, description["labels"], base.dropout, tied=bool(update))
    head.load_state_dict({**head.state_dict(), **_under("head.", update)})
    return base, head


def _under(prefix: str, weights: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)}
