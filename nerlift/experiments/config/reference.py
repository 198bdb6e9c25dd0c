"""The recipe's settings in words, for `--help` and for docs/settings.md.

`python -m nerlift.experiments.config.reference` prints the table that the docs hold.
"""

import json
import textwrap
from typing import Any

from nerlift.recipe import BILSTM, SETTINGS, TRANSFORMER

_USAGE = {
    "adapt": """\
Adapt a tagger to your own text and entity types.

  nerlift adapt data.train=mine.jsonl out=runs/mine
  nerlift tag runs/mine letters.txt

You need to give:
  data.train=FILE       Your labelled text, in any format that `nerlift check` reads
""",
    "train": """\
Train a tagger from scratch. With little labelled text, `nerlift adapt` does better.

  nerlift train data.train=mine.conll out=runs/mine
  nerlift tag runs/mine letters.txt

You need to give:
  data.train=FILE       Your labelled text, in any format that `nerlift check` reads
""",
}
_COMMON = """
You may often want:
  source.model=MODEL    Where `adapt` starts: nerlift:accurate (default), nerlift:fast, a hub id or a folder
  out=FOLDER            Where the run goes. By default, runs/DATE_TIME
  data.dev=FILE         Labelled text to choose the best weights on. By default, part of data.train
  data.test=FILE        Labelled text to score the finished model on
  data=NAME             A named corpus in place of files, such as sample_posts or crossner/ai
  trainer.max_epochs=N  How long to train. By default, it follows from the amount of text
  resume=true           Go on with a run that was stopped
  teacher=MODEL         Learn from that model's labels for the raw text in data.unlabelled=FILE
  data.terms=FILE       Learn from a list of names, and from the raw text in data.unlabelled=FILE
  logger=wandb          Log to Weights & Biases

To run every combination of several values, add -m, as in: -m seed=0,1,2 optim.lr=0.002,0.004

How it trains, with the defaults. Where there are two, the second is for a transformer.
"""
_MORE = "\n`--cfg job` prints every setting. docs/settings.md explains the rest.\n"


def _written(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:f}".rstrip("0").rstrip(".")
    return value if isinstance(value, str) else json.dumps(value)


def _defaults(name: str, recipe: str) -> str:
    values = (_written(getattr(getattr(base, recipe), name)) for base in (BILSTM, TRANSFORMER))
    return " / ".join(dict.fromkeys(values))


def help_page(command: str) -> str:
    recipe = "lift" if command == "adapt" else "plain"
    lines: list[str] = []
    for name, about in SETTINGS.items():
        if about.key and (command == "adapt" or about.stage != "source"):
            lines += (
                f"  {about.key}={_defaults(name, recipe)}",
                textwrap.indent(textwrap.fill(about.meaning, 90), " " * 6),
            )
    return (
        f"Usage: nerlift {command} KEY=VALUE ...\n\n{_USAGE[command]}{_COMMON}"
        + "\n".join(lines)
        + f"\n{_MORE}"
    )


def recipe_table() -> str:
    rows = [
        f"| `{about.key}` | {_defaults(name, 'lift')} | {_defaults(name, 'plain')} | {about.meaning} |"
        for name, about in SETTINGS.items()
        if about.key
    ]
    return "\n".join(["| Key | In `lift` | In the baselines | Meaning |", "|---|---|---|---|", *rows]) + "\n"


if __name__ == "__main__":
    print(recipe_table(), end="")
