"""A W&B workspace that compares nerlift's runs."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import wandb
import wandb_workspaces.reports.v2 as panels
import wandb_workspaces.workspaces as workspaces
from wandb.sdk.lib.service.service_connection import WandbApiFailedError

from nerlift.errors import NerliftError
from nerlift.experiments.loggers.wandb_session import has_key, reason, wandb_session

_CURVES = {
    "Dev F1": "dev/f1",
    "Loss": "train/loss",
    "The encoder's drift from its start": "drift/encoder",
    "Tokens a second": "train/tokens_per_second",
}


def save_dashboard(project: str, entity: str | None = None, group: str | None = None) -> str:
    """Add the workspace to the project as a new saved view, and return its address."""
    with TemporaryDirectory() as folder, wandb_session(Path(folder)):
        try:
            if not has_key():
                raise NerliftError(
                    "A dashboard needs a W&B key, and W&B online. Run `wandb login` or set WANDB_API_KEY, "
                    "and leave WANDB_MODE unset."
                )
            api = wandb.Api()
            owner = entity or api.settings["entity"] or api.default_entity
            if not owner:
                raise NerliftError("Your W&B account has no default team. Give --entity TEAM.")
            return _workspace(owner, project, group).save().url
        except (wandb.Error, WandbApiFailedError) as error:
            raise NerliftError(
                f"W&B did not save the dashboard in {project!r}: {reason(error)} "
                "Check the key, --project and --entity. A project exists once a run of it is uploaded."
            ) from None


def _workspace(entity: str, project: str, group: str | None) -> workspaces.Workspace:
    curves: list[Any] = [panels.LinePlot(title=title, x="step", y=[name]) for title, name in _CURVES.items()]
    curves.append(panels.LinePlot(title="Dev F1 against seconds", x="seconds", y=["dev/f1"]))
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name="nerlift",
        sections=[_scores("dev"), _scores("test"), workspaces.Section("Training", curves, is_open=True)],
        settings=workspaces.WorkspaceSettings(x_axis="step"),
        runset_settings=workspaces.RunsetSettings(
            filters=f"Metric('Group') == {group!r}" if group else "",
            order=[workspaces.Ordering(workspaces.Summary("dev/f1"), ascending=False)],
        ),
    )


def _scores(part: str) -> workspaces.Section:
    f1, title = panels.SummaryMetric(f"{part}/f1"), f"{part.capitalize()} F1"
    size = panels.SummaryMetric("train_sentences")
    plots: list[Any] = [
        panels.ScatterPlot(title=f"{title} against psi", x=panels.Config("method.psi"), y=f1),
        panels.ScatterPlot(title=f"{title} against training sentences", x=size, y=f1, log_x=True),
        panels.BarPlot(
            title=f"{title} by method",
            metrics=[f1.name],
            groupby=panels.Config("method.name"),
            groupby_aggfunc="mean",
            groupby_rangefunc="stddev",
        ),
    ]
    return workspaces.Section(title, plots, is_open=True)
