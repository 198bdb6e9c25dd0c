"""Reading a transformer's tokenizer and input vectors, from the hub or a folder, without running its code."""

import json
import re
from pathlib import Path

import numpy as np

from nerlift.errors import NerliftError
from nerlift.lexicon.hub import hub_file
from nerlift.lexicon.vectors.arrays import ArrayFile
from nerlift.lexicon.vectors.pieces import PieceCutter
from nerlift.lexicon.vectors.reduction import reduce_table
from nerlift.lexicon.vectors.tables import SubwordTable

_INPUT_TABLE = re.compile(
    r"(^|\.)(word_embeddings?|tok_embeddings|embed_tokens|embed_in|wte|shared)\.weight$"
)
_NEEDS = "Subword vectors need a model with tokenizer.json and safetensors weights."


def encoder_files(model: str) -> tuple[Path, Path]:
    """Return the tokenizer file, and the weights file that holds the input vectors."""

    def find(name: str) -> Path | None:
        if not Path(model).is_dir():
            return hub_file(model, name)
        return path if (path := Path(model, name)).is_file() else None

    if not (tokenizer := find("tokenizer.json")):
        raise NerliftError(f"{model} has no tokenizer.json. {_NEEDS}")
    weights = find("model.safetensors")
    if not weights and (index := find("model.safetensors.index.json")):
        try:
            shards = json.loads(index.read_bytes())["weight_map"]
            weights = find(Path(shards[min(filter(_INPUT_TABLE.search, shards))]).name)
        except (ValueError, LookupError, TypeError) as error:
            raise NerliftError(f"Cannot find the input vectors through {index}: {error}") from None
    if not weights:
        raise NerliftError(f"{model} has no model.safetensors. {_NEEDS}")
    return tokenizer, weights


def encoder_arrays(model: str, dim: int) -> dict[str, np.ndarray]:
    tokenizer_path, weights_path = encoder_files(model)
    return piece_arrays(model, _read_input_table(weights_path), tokenizer_path.read_bytes(), dim)


def piece_arrays(model: str, table: np.ndarray, tokenizer: bytes, dim: int) -> dict[str, np.ndarray]:
    tokenizer_json, pieces, unknown = _read_tokenizer(tokenizer, f"The tokenizer.json of {model}")
    if len(table) < pieces:
        raise NerliftError(
            f"{model} has {pieces} pieces in its tokenizer but {len(table)} input vectors. "
            "Use the tokenizer that the model was trained with."
        )
    table = reduce_table(table[:pieces], dim, model)
    if unknown is not None:
        table[unknown] = 0
    return SubwordTable.arrays(table, tokenizer_json)


def plain_tokenizer(content: str | bytes) -> str:
    """Return a tokenizer's JSON without its padding, truncation and dropout."""
    spec = json.loads(content) | {"padding": None, "truncation": None}
    if spec["model"].get("dropout"):
        spec["model"]["dropout"] = None
    return json.dumps(spec, ensure_ascii=False, separators=(",", ":"))


def _read_tokenizer(content: bytes, name: str) -> tuple[str, int, int | None]:
    """Return the tokenizer, its size and its unknown piece."""
    try:
        tokenizer_json = plain_tokenizer(content)
        model = json.loads(tokenizer_json)["model"]
        vocabulary = PieceCutter(tokenizer_json).vocabulary
        unknown = model.get("unk_id", vocabulary.get(model.get("unk_token")))
        return tokenizer_json, max(vocabulary.values()) + 1, unknown
    except Exception as error:  # tokenizers raises a bare Exception
        raise NerliftError(f"{name} is not a usable tokenizer ({error}). Get the file again.") from None


def _read_input_table(path: Path) -> np.ndarray:
    try:
        file = ArrayFile(path)
        names = sorted(filter(_INPUT_TABLE.search, file.entries))
        table = file[names[0]] if names else None
    except (ValueError, LookupError, TypeError) as error:
        raise NerliftError(f"Cannot read the weights in {path} ({error}). Get the file again.") from None
    if table is None or table.ndim != 2:
        raise NerliftError(f"{path} holds no input vectors under a known name. Choose a text encoder.")
    return table
