"""`nerlift dashboard`: a ready view of a project's runs in Weights & Biases."""

from typing import Annotated

import typer


def dashboard(
    project: Annotated[str, typer.Option(help="The runs' logger.project.")] = "nerlift",
    entity: Annotated[str | None, typer.Option(help="The project's team. By default, your own.")] = None,
    group: Annotated[str | None, typer.Option(help="Show one sweep: its out, or its logger.group.")] = None,
) -> None:
    """Build a Weights & Biases workspace of F1 by psi, data size and method, and print its address."""
    from nerlift.experiments.loggers.dashboard import save_dashboard

    print(save_dashboard(project, entity, group))
