"""nerlift as users meet it: a stock Trainer on a plain DataLoader, `Tagger.tag`, and the commands."""

import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from tempfile import mkdtemp

from harness import BATCH, REPEATS, answer, device, job, now, seconds, sentences, single_rate, singles
from harness import spans as all_spans
from harness import token_count as tokens

import nerlift

folder = Path(job["folder"])
model = folder / "model"
# The baseline's network, so with both BiLSTM adapters, and without the rest of the recipe.
BASELINE_RECIPE = {
    **dict.fromkeys(("sentence_adapter", "output_adapter"), "residual_bilstm"),
    **dict.fromkeys(("averaging", "mention_replacement", "recasing"), 0),
    "tied_tags": False,
}


def corpus():
    return [nerlift.Sentence(*pair) for pair in zip(sentences, all_spans, strict=True)]


def fit(module):
    from pytorch_lightning import Trainer
    from pytorch_lightning.callbacks import LambdaCallback
    from torch.utils.data import DataLoader

    ends = []
    Trainer(
        accelerator=device,
        devices=1,
        max_epochs=REPEATS + 2,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        callbacks=LambdaCallback(on_train_epoch_end=lambda *_: ends.append(now())),
    ).fit(module, DataLoader(corpus(), BATCH, shuffle=True, collate_fn=module.collate))
    return tokens / min(end - start for start, end in pairwise(ends))


def train():
    speed = fit(module := nerlift.SourceModule.from_corpus(corpus()))
    if not model.exists():
        module.save_model(model)
    return speed


def adapt():
    return fit(nerlift.AdaptedModule.from_source(model, corpus(), **BASELINE_RECIPE))


def tag():
    def first_sight():
        tagger = nerlift.load(model, device)
        tagger.tag(singles[:1])
        return seconds(tagger.tag, sentences)

    return tokens / min(first_sight() for _ in range(REPEATS + 2))


def command(*arguments):
    program = [sys.executable, "-c", "from nerlift.cli.main import main; main()"]
    return seconds(lambda: subprocess.run([*program, *map(str, arguments)], check=True, capture_output=True))


def run_settings(epochs):
    from nerlift.formats.writing import write_jsonl

    for name, part in (("train", corpus()), ("dev", corpus()[: len(sentences) // 10])):
        with (folder / f"{name}.jsonl").open("wb") as file:
            write_jsonl(part, file)
    data = [f"data.{name}={folder / name}.jsonl" for name in ("train", "dev")]
    schedule = f"trainer.max_epochs={epochs}", f"optim.patience={epochs}", f"trainer.accelerator={device}"
    return *data, *schedule, f"data.batch_size={BATCH}", f"out={mkdtemp(dir=folder)}/run"


def train_command(epochs=20):
    return epochs * tokens / command("train", *run_settings(epochs))


def sweep(epochs=40, jobs=16):
    launcher = "-m", "hydra/launcher=joblib", f"hydra.launcher.n_jobs={jobs}", f"seed=range({jobs})"
    method = [f"method.{name}={value}" for name, value in BASELINE_RECIPE.items()]
    settings = f"source.model={model}", *method, *run_settings(epochs)
    return jobs * epochs * tokens / command("adapt", *launcher, *settings)


def tag_command():
    copies = max(1, 1_000_000 // tokens)
    (folder / "raw.txt").write_text("".join(" ".join(words) + "\n" for words in sentences) * copies, "utf-8")
    return copies * tokens / command("tag", model, folder / "raw.txt", "--device", device)


answer(
    train=train,
    adapt=adapt,
    tag=tag,
    single=lambda: single_rate(nerlift.load(model, device).tag),
    train_command=train_command,
    tag_command=tag_command,
    sweep=sweep,
)
