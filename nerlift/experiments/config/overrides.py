"""The command line as people type it, rewritten in Hydra's grammar."""

import os
import re
from collections.abc import Sequence

from hydra.core.override_parser.types import Quote, QuotedString

PATH_SETTINGS = {
    "out",
    "data.train",
    "data.dev",
    "data.test",
    "source.model",
    "teacher",
    "model.encoder",
    "source.data.train",
    "embeddings.path",
    "gazetteer.path",
    "data.unlabelled",
    "method.word_adapter.pairs",
    "method.word_adapter.source_counts",
    "method.word_adapter.target_counts",
}
_OVERRIDE = re.compile(r"(\+{0,2})([\w.]+)=(.*)", re.DOTALL)
_ALREADY_HYDRA = re.compile(r"""null|'.*'|".*"|choice\(.*\)""", re.DOTALL)


def for_hydra(arguments: Sequence[str]) -> list[str]:
    """Quote paths, and let a key into an open section without a `+`. Unknown keys are refused later."""
    is_sweep = bool({"-m", "--multirun", "hydra.mode=MULTIRUN"} & {*arguments})
    rewritten = []
    for argument in arguments:
        if match := _OVERRIDE.fullmatch(argument):
            prefix, key, value = match.groups()
            if key in PATH_SETTINGS:
                value = _paths(value, is_sweep and key != "out")
            if key.startswith(
                ("trainer.", "model.", "gazetteer.types", "method.psi", "method.sentence_", "method.output_")
            ):
                prefix = "++"
            argument = f"{prefix}{key}={value}"
        rewritten.append(argument)
    # argparse takes the overrides as one run, so -m may not stand among them.
    return sorted(rewritten, key=lambda argument: argument not in ("-m", "--multirun"))


def _paths(value: str, is_sweep: bool) -> str:
    value = os.path.expanduser(value)  # noqa: PTH111 (Path would rewrite the rest)
    if not os.path.exists(value):  # noqa: PTH110 (Path raises on a list longer than a file name)
        if _ALREADY_HYDRA.fullmatch(value):
            return value
        if value.startswith("[") and value.endswith("]"):
            return f"[{','.join(_paths(part.strip(), False) for part in value[1:-1].split(','))}]"
        if is_sweep:
            return ",".join(_paths(part, False) for part in value.split(","))
    return QuotedString(value, Quote.single).with_quotes()
