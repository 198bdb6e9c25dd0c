"""Any encoder of the transformers library as the base, run by that library's own code."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from nerlift.errors import NerliftError
from nerlift.lexicon.vectors import WordVectors
from nerlift.lexicon.vectors.pieces import MAX_WORD_LENGTH, PieceCutter
from nerlift.nn.bases.base import Front, Inputs
from nerlift.nn.bases.transformer.piece_windows import PieceWindows
from nerlift.nn.bases.transformer.pieces_base import PiecesBase
from nerlift.nn.layers import evaluating, is_frozen
from nerlift.nn.rows import live_positions, pad

# Padded pieces in one pass: what stays in a CPU's cache, and what fills a GPU.
_CPU_PIECES, _GPU_PIECES = 512, 16384


@contextmanager
def transformers_library(needed_by: str) -> Iterator[Any]:
    """Yield the library, kept from warning of every head that it drops or adds, which here is meant."""
    try:
        import transformers
    except ImportError:
        raise NerliftError(
            f"Opening {needed_by} needs the transformers library: pip install 'nerlift[transformers]'."
        ) from None
    level = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield transformers
    finally:
        transformers.logging.set_verbosity(level)


def take_classifier(model: nn.Module) -> nn.Linear | None:
    """Remove a tagger's last layer, so that its `logits` are the states that the layer read."""
    for name, layer in reversed([*model.named_modules()]):
        if isinstance(layer, nn.Linear) and layer.out_features == model.config.num_labels:  # type: ignore[union-attr]
            model.set_submodule(name, nn.Identity())
            return layer
    return None


def encoder_of(model: Any) -> nn.Module:
    """Drop what no word's state depends on, which would never get a gradient."""
    if getattr(model, "pooler", None) is not None:
        model.pooler = None
    return model.get_encoder() if model.config.is_encoder_decoder else model


def stored_tokenizer(tokenizer: Any) -> dict[str, str]:
    """Return the files of a tokenizer that has no `tokenizer.json`."""
    with TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder)
        files = {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir()) if path.is_file()}
    config = json.loads(files["tokenizer_config.json"])
    without_paths = {key: value for key, value in config.items() if not key.endswith(("_file", "_path"))}
    files["tokenizer_config.json"] = json.dumps(without_paths).encode()
    return {name: b64encode(content).decode() for name, content in files.items()}


class SlowCutter:
    """`PieceCutter`, for a tokenizer that is written in Python."""

    def __init__(self, files: Mapping[str, str], name: str) -> None:
        with transformers_library(name) as library, TemporaryDirectory() as folder:
            for file, content in files.items():
                Path(folder, Path(file).name).write_bytes(b64decode(content))
            self._tokenizer = library.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def ranked_words(self) -> list[str]:
        pieces = sorted((vocabulary := self._tokenizer.get_vocab()), key=vocabulary.__getitem__)
        return [word for piece in pieces if len(word := piece.lstrip("▁")) > 1 and word.isalnum()]

    def cut(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        texts = (word[:MAX_WORD_LENGTH].encode(errors="replace").decode() for word in words)
        ids = [
            self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
            for text in texts
        ]
        return np.fromiter(chain.from_iterable(ids), np.int32), np.fromiter(map(len, ids), np.int64, len(ids))


class AutoModelBase(PiecesBase):
    """Its layers are the model's largest stack, as `encoder.0` upwards, and all the rest, as `words`.

    Args:
        tokenizer: The content of `tokenizer.json`, or `stored_tokenizer`'s files.
        is_tagger: `model` is a token classifier, less its last layer.
    """

    kind = "auto_model"

    def __init__(
        self,
        model: Any,
        tokenizer: str | Mapping[str, str],
        marks: list[int],
        limit: int,
        is_tagger: bool,
        mean_pooling: bool,
        encoder: str,
        dropout: float = 0.1,
    ) -> None:
        cutter = (
            PieceCutter(tokenizer, respell=False)
            if isinstance(tokenizer, str)
            else SlowCutter(tokenizer, encoder)
        )
        super().__init__(encoder, PieceWindows(cutter, marks, limit), mean_pooling, dropout)
        config = json.loads(model.config.to_json_string(use_diff=False))
        self._config = {key: value for key, value in config.items() if not key.startswith("_")}
        self.tokenizer, self.limit, self.is_tagger = tokenizer, limit, is_tagger
        self.model: Any = model if is_tagger else encoder_of(model)
        self.input_width = self.table.shape[1]
        with torch.no_grad(), evaluating(self):
            self.width = self._encode(self.table[marks], torch.tensor([len(marks)])).shape[1]

    @classmethod
    def restore(cls, description: Mapping[str, Any], vectors: WordVectors | None) -> Self:
        settings = dict(description)
        with transformers_library(f"a model that is built on {settings['encoder']}") as library:
            stored = dict(settings.pop("config"))
            config = library.AutoConfig.for_model(stored.pop("model_type"), **stored)
            kind = library.AutoModelForTokenClassification if settings["is_tagger"] else library.AutoModel
            model = kind.from_config(config, trust_remote_code=False, dtype=torch.float32)
        if settings["is_tagger"]:
            take_classifier(model)
        return cls(model, **settings)

    def describe(self) -> dict[str, Any]:
        return {
            "encoder": self.name,
            "dropout": self.dropout,
            "marks": self.windows.marks,
            "limit": self.limit,
            "is_tagger": self.is_tagger,
            "mean_pooling": self.mean_pooling,
            "config": self._config,
            "tokenizer": self.tokenizer,
        }

    @property
    def table(self) -> Tensor:
        return self.model.get_input_embeddings().weight

    def _stack(self) -> nn.ModuleList:
        stacks = [module for module in self.model.modules() if isinstance(module, nn.ModuleList)]
        return max(
            stacks, key=lambda stack: sum(p.numel() for p in stack.parameters()), default=nn.ModuleList()
        )

    def layers(self) -> dict[str, list[nn.Parameter]]:
        stack = {f"encoder.{number}": [*layer.parameters()] for number, layer in enumerate(self._stack())}
        stacked = {*chain.from_iterable(stack.values())}
        return {"words": [weight for weight in self.model.parameters() if weight not in stacked], **stack}

    def train(self, mode: bool = True) -> Self:
        """A frozen layer has no dropout."""
        super().train(mode and self.table.requires_grad)
        for layer in self._stack():
            layer.train(mode and not is_frozen(layer))
        self.training = mode
        return self

    def forward(self, inputs: Inputs, front: Front | None = None) -> Tensor:
        rows = self.with_front(self.model.get_input_embeddings()(inputs["pieces"]), inputs, front)
        if padding := self.given_padding(inputs):
            states = self._states(rows[padding.padded_rows], padding.is_live.long())
            return self.pooled(states.flatten(0, 1)[padding.padded_places], inputs)
        return self.pooled(self._encode(rows, inputs["window_lengths"]), inputs)

    def _states(self, padded: Tensor, mask: Tensor) -> Tensor:
        output = self.model(inputs_embeds=padded, attention_mask=mask)
        return output.logits if self.is_tagger else output.last_hidden_state

    def _encode(self, rows: Tensor, lengths: Tensor) -> Tensor:
        """Transform the windows that lie end to end in `rows`, those of like lengths together."""
        windows, sizes = rows.split(lengths.tolist()), lengths.tolist()
        waiting = sorted(range(len(sizes)), key=sizes.__getitem__)
        done: dict[int, Tensor] = {}
        while waiting:
            longest = sizes[waiting[-1]]
            count = max(1, (_CPU_PIECES if rows.is_cpu else _GPU_PIECES) // longest)
            waiting, group = waiting[:-count], waiting[-count:]
            padded = pad(torch.cat([windows[number] for number in group]), lengths[group], longest)
            mask = live_positions(lengths[group], longest).to(rows.device, torch.int64)
            states = self._states(padded, mask)
            done |= {number: window[: sizes[number]] for number, window in zip(group, states, strict=True)}
        return torch.cat([done[number] for number in range(len(sizes))])
