"""`nerlift reproduce`: a paper's table or figure, from the source model to the report."""

from pathlib import Path
from typing import Annotated

import typer

from nerlift.cli.report import publish


def reproduce(
    name: Annotated[
        str | None,
        typer.Argument(metavar="NAME", help="An experiment, or a .yaml file. With none, list them."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[KEY=VALUE]...",
            help="out=FOLDER, seeds=0,1,2, an option of the experiment such as grid=full, "
            "or a setting of `nerlift train` for every job.",
        ),
    ] = None,
) -> None:
    """Run what a table or figure needs, skip the jobs that have finished, and report."""
    from nerlift.cli.tables import show
    from nerlift.experiments.config.plans import load_plan, shipped_names
    from nerlift.experiments.reproduce import reproduction

    if name is None:
        show(*(f"{each:<12}{load_plan(each)[0].title}" for each in shipped_names()))
        return
    plan, others = load_plan(name, settings or ())
    common = reproduction.by_key(others)
    out = Path(common.pop("out", "out=runs/papers").partition("=")[2]).expanduser()
    publish(reproduction.reproduce(plan, out, common), out / plan.name)
