"""The command line as people type it, rewritten in Hydra's grammar."""

import os
import re
from collections.abc import Sequence
from dataclasses import fields

from hydra.core.override_parser.types import Quote, QuotedString

from nerlift.experiments.config.settings import Settings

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
    "data.terms",
    "method.word_adapter.pairs",
    "method.word_adapter.source_counts",
    "method.word_adapter.target_counts",
}
_OPEN_SECTIONS = (
    "trainer.",
    "model.",
    "gazetteer.types",
    "method.psi",
    "method.sentence_",
    "method.output_",
    "method.per_base",
    "optim.per_base",
)
_OVERRIDE = re.compile(r"(\+{0,2})([\w.]+)=(.*)", re.DOTALL)
_INTERPOLATION = re.compile(r"(\\*)\$\{([\w.]*)(:?)")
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
            if key.startswith(_OPEN_SECTIONS):
                prefix = "++"
            argument = f"{prefix}{key}={value}"
        rewritten.append(argument)
    # argparse takes the overrides as one run, so -m may not stand among them.
    return sorted(rewritten, key=lambda argument: argument not in ("-m", "--multirun"))


def typed_keys(arguments: Sequence[str]) -> tuple[str, ...]:
    return tuple(match[2] for match in map(_OVERRIDE.fullmatch, arguments) if match)


def literal(path: str, keep_settings: bool = False) -> str:
    """Escape each `${`, or with `keep_settings` each that names neither a setting nor a resolver."""
    known = {"hydra", *(each.name for each in fields(Settings))}

    def escaped(match: re.Match[str]) -> str:
        is_meant = keep_settings and (match[3] or match[2].partition(".")[0] in known)
        return match[0] if is_meant else f"{match[1]}\\{match[0]}"

    return _INTERPOLATION.sub(escaped, path)


def _paths(value: str, is_sweep: bool) -> str:
    value = os.path.expanduser(value)  # noqa: PTH111 (Path would rewrite the rest)
    if not (exists := os.path.exists(value)):  # noqa: PTH110 (Path raises on a list longer than a file name)
        if _ALREADY_HYDRA.fullmatch(value):
            return value
        if value.startswith("[") and value.endswith("]"):
            return f"[{','.join(_paths(part.strip(), False) for part in value[1:-1].split(','))}]"
        if is_sweep:
            return ",".join(_paths(part, False) for part in value.split(","))
    return QuotedString(literal(value, keep_settings=not exists), Quote.single).with_quotes()
