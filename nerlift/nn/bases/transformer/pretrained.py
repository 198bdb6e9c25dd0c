"""A model in the transformers library's format, as a base and a head. None of its own code is run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from nerlift.errors import NerliftError
from nerlift.lexicon.hub import DEFAULT_ENCODER, SHIPPED, model_config, model_folder
from nerlift.lexicon.vectors.encoders import plain_tokenizer
from nerlift.nn.bases.transformer.auto_model import (
    AutoModelBase,
    stored_tokenizer,
    take_classifier,
    transformers_library,
)
from nerlift.nn.bases.transformer.bert_weights import bert_base, is_usual_bert, own_weights
from nerlift.nn.bases.transformer.hub_labels import hub_head, hub_tags
from nerlift.nn.bases.transformer.pieces_base import PiecesBase
from nerlift.nn.bases.transformer.pinned import PINNED, open_pinned
from nerlift.nn.head import Head

_LONGEST_WINDOW = 512


def pretrained_base(encoder: str = DEFAULT_ENCODER, dropout: float = 0.1) -> PiecesBase:
    """Return a pretrained encoder, for a new head."""
    base, _ = open_pretrained(encoder)
    base.dropout = dropout
    base.prepare_for_new_head()
    return base


def open_pretrained(location: str) -> tuple[PiecesBase, Head]:
    """Open a hub id or a folder. The head of a bare encoder has no types."""
    config, folder = model_config(location), Path(location).expanduser()
    if PINNED in config:
        return open_pinned(model_folder(location), config)
    if location.startswith(SHIPPED):
        raise NerliftError(f"{location} is not a transformer. Give it as source.model.")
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
            if isinstance(stored, str) and is_usual_bert(config):
                full = model.config.to_dict()
                base = bert_base(name, full, own_weights(full, model.base_model.state_dict()), stored, marks)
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
