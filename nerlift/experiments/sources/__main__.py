"""`python -m nerlift.experiments.sources FOLDER` trains both models, and writes a folder for each."""

import json
import logging
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor

from nerlift.experiments.sources.accurate import train_update
from nerlift.experiments.sources.cards import card
from nerlift.experiments.sources.corpora import read_corpora
from nerlift.experiments.sources.fast import piece_features, train_student, with_states
from nerlift.lexicon.hub import ACCURATE, CONFIG, FAST, model_config, model_folder
from nerlift.nn.bases.transformer.pinned import UPDATE, open_pinned
from nerlift.nn.network import Network
from nerlift.tagging.folder import CARD, save_model
from nerlift.tagging.model import Model
from nerlift.text.segmenting.segmenter import Segmenter
from nerlift.training.adapting.transfer import labels_of


def rebuild(out: Path) -> None:
    out.mkdir(parents=True)
    corpora = [[*map(Segmenter().example, sentences)] for sentences in read_corpora()]
    torch.manual_seed(0)
    encoder, _ = open_pinned(model_folder(ACCURATE), {**model_config(ACCURATE), "labels": []})
    write_accurate(out / "accurate", train_update(encoder, corpora), labels_of(corpora[0]))
    base, head = open_pinned(out / "accurate", model_config(out / "accurate"))
    teacher = Network(base, head).eval().to("cuda" if torch.cuda.is_available() else "cpu")
    features, examples = piece_features(base), with_states(teacher, corpora)
    torch.manual_seed(0)
    write_fast(out / "fast", train_student(features, str(base.tokenizer), examples))


def write_accurate(folder: Path, update: dict[str, Tensor], labels: list[str]) -> None:
    folder.mkdir(exist_ok=True)
    (folder / CONFIG).write_text(json.dumps({**model_config(ACCURATE), "labels": labels}, indent=1) + "\n")
    save_file(update, folder / UPDATE)
    (folder / CARD).write_text(card(ACCURATE), "utf-8")


def write_fast(folder: Path, network: Network) -> None:
    save_model(Model(network), folder)
    (folder / CARD).write_text(card(FAST), "utf-8")


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("nerlift").setLevel(logging.INFO)
    rebuild(Path(sys.argv[1]))
