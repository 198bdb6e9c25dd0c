"""A tagger that runs on ONNX Runtime. An exported wheel holds this file, and every file that it imports."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from nerlift.lexicon.gazetteer import Gazetteer
from nerlift.lexicon.vectors.pieces import PieceCutter
from nerlift.lexicon.vectors.tables import load_vectors
from nerlift.nn import numpy_crf
from nerlift.nn.bases.symbols import Alphabet, numbered, rows_of, words_and_letters
from nerlift.nn.bases.transformer.piece_windows import PieceWindows, padding
from nerlift.nn.predictions import Prediction, predictions_of
from nerlift.nn.tags import TagSet
from nerlift.nn.text import Text
from nerlift.tagging.domains import Router
from nerlift.tagging.prediction import predict
from nerlift.text.segmenting.segmenter import Segmenter
from nerlift.text.sentence import Entity

DESCRIPTION = "tagger.json"
# Sentences are padded, so those of like length go together, in batches that are light on memory.
_BATCH_TOKENS, _BATCH_SENTENCES, _TEXTS_AT_ONCE = 300, 128, 500


class Reader:
    """Makes the graph's inputs, as the model's own base does.

    `table` has a vector for each of the base's rows, where a `keep_labels` model needs them.
    """

    def __init__(self, folder: Path, base: Mapping[str, Any], lists: Mapping[str, list[str]]) -> None:
        self.gazetteer = Gazetteer(lists) if lists else None
        self.table = np.load(folder / base["table"], "r") if base.get("table") else None
        self.windows = None
        if "tokenizer" in base:
            self.windows = PieceWindows(
                PieceCutter(base["tokenizer"], respell=False), base["marks"], base["limit"]
            )
            return
        self.alphabet, self.rows = Alphabet(base["alphabet"]), numbered(base["vocabulary"] or ())
        self.vectors = None if base["vocabulary"] is not None else load_vectors(folder, mapped=True)

    def __call__(self, text: Text) -> dict[str, np.ndarray]:
        if self.windows:
            arrays = self.windows.read(text)
            arrays |= padding(arrays["window_lengths"])._asdict()
        else:
            read = self.word_vectors if self.vectors else partial(rows_of, self.rows)
            arrays = words_and_letters(text, read, self.alphabet)
        matches = {"matches": self.gazetteer.mark(text.tokens)} if self.gazetteer else {}
        return {**arrays, **matches, "lengths": text.lengths()}

    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        table: Any = self.table
        if self.windows:
            rows, sizes = self.windows.cutter.cut(words)
        elif self.vectors:
            table, (rows, sizes) = self.vectors.table, self.vectors.rows(words)
        else:
            return table[rows_of(self.rows, words)]
        means, known = np.zeros((len(words), table.shape[1]), np.float32), sizes > 0
        if known.any():
            sums = np.add.reduceat(table[rows].astype(np.float32), (sizes.cumsum() - sizes)[known])
            means[known] = sums / sizes[known, None]
        return means


class OnnxNetwork:
    def __init__(self, folder: Path, part: Mapping[str, Any], threads: int | None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 0
        # A thread that spins while it waits slows everything down on a busy machine.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.session = onnxruntime.InferenceSession(folder / part["graph"], options, ["CPUExecutionProvider"])
        self.inputs = [each.name for each in self.session.get_inputs()]
        self.base, self.tags = Reader(folder, part["base"], part["gazetteer"]), TagSet(part["labels"])
        self.labels, self.calibration = self.tags.labels, part["calibration"]
        self.transitions = np.array(part["transitions"], np.float32)

    def predict(self, text: Text) -> list[Prediction]:
        lengths = text.lengths()
        order = lengths.argsort(kind="stable")[np.count_nonzero(lengths == 0) :].tolist()
        found: list[Prediction] = []
        for batch in text.select(order).batches(_BATCH_TOKENS, _BATCH_SENTENCES):
            arrays, sizes = self.base(batch), batch.lengths()
            [emissions] = self.session.run(None, {name: arrays[name] for name in self.inputs})
            path, evidence = numpy_crf.decode(emissions, self.transitions, sizes)
            found += predictions_of(self.tags, path, evidence, sizes, self.calibration)
        by_number = dict(zip(order, found, strict=True))
        return [by_number.get(number) or Prediction([], [], 1.0) for number in range(len(lengths))]


@dataclass
class _Part:
    network: OnnxNetwork
    segmenter: Segmenter
    router: Router | None


class Tagger:
    """Threads can share one, and it can be pickled.

    Attributes:
        labels: The entity types.
    """

    def __init__(self, folder: str | Path, threads: int | None = None) -> None:
        self._arguments = (folder := Path(folder)), threads
        description = json.loads((folder / DESCRIPTION).read_bytes())
        self.labels = tuple(description["labels"])
        self.parts = [
            _Part(
                OnnxNetwork(folder, part, threads),
                Segmenter.restore(part["segmenter"]),
                part["router"] and Router(np.array(part["router"])),
            )
            for part in description["parts"]
        ]
        self.kept = self.parts[:-1]

    def tag(self, texts: Iterable[str | Sequence[str]], min_score: float = 0.0) -> list[list[Entity]]:
        """Return the entities of each text, which is a string or a list of tokens.

        Offsets count code points in the string, or in the tokens joined by single spaces.
        """
        model: Any = self
        texts = texts if isinstance(texts, str) else [*texts]
        return [
            tagged.entities
            for start in range(0, len(texts), _TEXTS_AT_ONCE)
            for tagged in predict(model, texts[start : start + _TEXTS_AT_ONCE], min_score)
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments
