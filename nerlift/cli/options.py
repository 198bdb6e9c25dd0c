"""The options of every command that reads a corpus."""

import os
import sys
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import IO, Annotated, Any

import typer

from nerlift.formats.read_options import ReadOptions

Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of tables.")]

CORPUS_HELP = "A labelled file or folder in any format, corpus:NAME/FILE, or - for standard input."

_READ_OPTIONS = {
    "format": ("NAME", "Such as conll, csv, json, parquet, brat or webanno."),
    "encoding": ("NAME", "Such as cp1251 or shift_jis."),
    "token_column": ("COLUMN", "The tokens or text: a heading, a key or a number from 1."),
    "tag_column": ("COLUMN", "The tags or spans: a heading, a key or a number from 1."),
    "sentence_column": ("COLUMN", "The column that tells sentences apart."),
    "tag_names": ("NAMES", "Names for numbered tags: O,B-PER,I-PER or a file of them."),
    "utf16_offsets": (None, "Span offsets count UTF-16 units."),
}


def reads_corpora(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `given: ReadOptions` to the user as one option for each of its fields."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        given = ReadOptions(**{name: arguments.pop(name) for name in _READ_OPTIONS})
        command(**arguments, given=given)

    own = signature(command)
    parameters = [parameter for name, parameter in own.parameters.items() if name != "given"]
    for name, (metavar, help) in _READ_OPTIONS.items():
        flag = f"--{name.replace('_', '-')}"
        option = typer.Option(flag, metavar=metavar, help=help, rich_help_panel="For ambiguous files")
        kind = Annotated[str | None, option] if metavar else Annotated[bool, option]
        parameters.append(
            Parameter(name, Parameter.KEYWORD_ONLY, default=getattr(ReadOptions, name), annotation=kind)
        )
    with_options.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


def source(file: str) -> str | IO[bytes]:
    return sys.stdin.buffer if file == "-" else located(file)


def located(file: str | Path) -> str:
    """Return the path of a named corpus, which may be downloaded first. Any other path stays as it is."""
    name = str(file).replace(os.sep, "/")
    if not name.startswith("corpus:"):
        return str(file)
    from nerlift.experiments.config.corpora import locate

    return str(locate(name, "FILE"))
