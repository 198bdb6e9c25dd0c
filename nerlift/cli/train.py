"""`nerlift train` and `nerlift adapt`, which hand their arguments to Hydra."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from nerlift.cli.logs import log_to_stderr

if TYPE_CHECKING:
    from nerlift.experiments.launch.jobs import Finished
    from nerlift.experiments.sweeps import Outcome

log = logging.getLogger(__name__)

PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}


def train(context: typer.Context) -> None:
    """Train a tagger from scratch: nerlift train data.train=FILE out=FOLDER."""
    _launch("train", context.args)


def adapt(context: typer.Context) -> None:
    """Adapt a tagger: nerlift adapt data.train=FILE out=FOLDER."""
    _launch("adapt", context.args)


def _launch(command: str, arguments: list[str]) -> None:
    if {"--help", "-h"} & {*arguments}:
        from nerlift.experiments.config.reference import help_page

        print(help_page(command), end="")
        return
    from nerlift.experiments.launch.app import main

    main(command, arguments, log_to_stderr, _show_run, _show_sweep)


def _show_run(finished: "Finished") -> None:
    from nerlift.cli.tables import headline, score_table, show

    if scores := {part: finished.metrics[part] for part in ("dev", "test") if part in finished.metrics}:
        tables: list[Any] = [score_table(scores[part], part.capitalize()) for part in scores]
        if "source" in finished.metrics:
            tables += _before_and_after(finished.metrics, [*scores][-1])
        if "teacher" in finished.metrics:
            tables += _teacher_and_student(finished.metrics, [*scores])
        if "estimate" in finished.metrics:
            tables += _estimate(finished.metrics)
            tables += [headline(scores["test"], "Test F1")] if "test" in scores else []
        show(*tables, f"The model is in {finished.folder / 'model'}")


def _estimate(metrics: dict[str, Any]) -> list[str]:
    from nerlift.cli.tables import headline

    if metrics.get("is_dev_partial"):
        return [
            "The dev sentences are only partly labelled, so their scores say little about new text.",
            "For an estimate of F1, label some sentences fully, and give them as data.dev.",
        ]
    if not (estimate := metrics["estimate"]):
        return [
            "The source model was trained on these dev sentences, so they say nothing of new text.",
            "For an estimate, label more, or give data.dev.",
        ]
    if estimate["folds"] > 1:
        method = f"That and the dev scores are from {estimate['folds']}-fold cross-validation."
    else:
        method = "That is the dev score of the last weights, since dev chose the best ones."
    refitted = " The saved model was then trained on all the sentences." * metrics["final_fit"]
    return [headline(estimate, "Expected F1 on new text"), method + refitted]


def _before_and_after(metrics: dict[str, Any], part: str) -> list[Any]:
    from nerlift.cli.tables import table

    source, after = metrics["source"], metrics[part]["types"]
    mapped = [
        [label, ", ".join(f"{old} {share:.0%}" for old, share in shares.items() if share >= 0.1)]
        for label, shares in source["label_map"].items()
    ]
    shown: list[Any] = [table("What the source model called each type", ["Type", "Source's types"], mapped)]
    if before := source.get(part, {}).get("types"):
        rows = [
            [label, *(f"{100 * scores.get(label, {}).get('f1', 0):.2f}" for scores in (before, after))]
            for label in before
        ]
        shown.append(table(f"Shared types, {part} F1", ["Type", "Before", "After"], rows))
    if source["dropped"]:
        dropped = source["dropped"]
        listed = ", ".join(dropped[:6]) + (f" and {len(dropped) - 6} more" if len(dropped) > 6 else "")
        shown.append(
            f"The source's types {listed} are gone. "
            "To keep them beside yours, adapt with method.keep_labels=true."
        )
    return shown


def _teacher_and_student(metrics: dict[str, Any], parts: list[str]) -> list[Any]:
    from nerlift.cli.tables import table

    rows = [
        [
            name,
            *(f"{100 * scores[part]['f1']:.2f}" for part in parts),
            f"{metrics[name]['tokens_per_second']:,}",
            f"{metrics[name]['megabytes']:,} MB",
        ]
        for name, scores in (("teacher", metrics["teacher"]), ("student", metrics))
    ]
    headings = ["Model", *(f"{part.capitalize()} F1" for part in parts), "Tokens a second", "Size"]
    shown: list[Any] = [table("Teacher and student", headings, rows)]
    if (seen := metrics["teacher"]["share_of_dev_trained_on"]) > 0.05:
        shown.append(f"The teacher was trained on {seen:.0%} of dev, so its dev F1 flatters it.")
    return shown


def _show_sweep(outcomes: list["Outcome"]) -> None:
    from nerlift.cli.tables import show, table

    settings = [outcome.settings for outcome in outcomes]
    keys = dict.fromkeys(key for given in settings for key in given)
    varied = [key for key in keys if len({given.get(key) for given in settings}) > 1]
    rows = [
        [
            number,
            *(given.get(key, "") for key in varied),
            *(f"{100 * outcome.f1[part]:.2f}" if part in outcome.f1 else "" for part in ("dev", "test")),
            outcome.status,
        ]
        for number, (outcome, given) in enumerate(zip(outcomes, settings, strict=True), 1)
    ]
    show(table("Sweep", ["Job", *varied, "Dev F1", "Test F1", "Status"], rows))
    if scored := [outcome for outcome in outcomes if outcome.f1]:
        best = max(scored, key=lambda outcome: outcome.f1["dev"])
        show(f"The best model on dev is in {Path(best.folder, 'model')}")
    for number, outcome in enumerate(outcomes, 1):
        if outcome.error:
            log.error("Job %s: %s", number, outcome.error)
