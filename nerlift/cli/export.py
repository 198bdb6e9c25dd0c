"""`nerlift export`: a model as ONNX, and as a wheel that needs no torch."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from nerlift.cli.tagging import Model


def export(
    model: Model,
    name: Annotated[str, typer.Option(help="The package's name, such as my_tagger.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for model.onnx and the wheel.")],
    version: Annotated[str, typer.Option(help="The wheel's version.")] = "1.0",
    int8: Annotated[
        bool, typer.Option("--int8", help="Round a transformer's weights to 8 bits, for speed and size.")
    ] = False,
) -> None:
    """Write a model as ONNX, and as a package that tags text with no torch."""
    from nerlift.serving.export import export
    from nerlift.serving.wheel import package_name

    wheel = export(model, name, out, version, int8)
    print(f"pip install {shlex.quote(str(wheel))}")
    print(f"python -c \"import {package_name(name)} as t; print(t.load().tag(['Some text']))\"")
