"""Tables for the terminal. Cells are `Text`, so that brackets in users' labels are not read as markup."""

import io
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

SCORE_HEADINGS = ("Precision", "Recall", "F1", "Support")


def plain(value: object) -> Text:
    """Show a value as it is, with control characters spelled out."""
    return Text("".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(value)))


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """Names on the left, figures on the right."""
    result = Table(title=plain(title), title_justify="left", min_width=min(len(title), 80))
    for place, heading in enumerate(headings):
        result.add_column(plain(heading), justify="right" if place else "left", overflow="fold")
    for row in rows:
        result.add_row(*map(plain, row))
    return result


def score_cells(name: str, row: Mapping[str, Any]) -> list[str]:
    return [name, *(f"{100 * row[key]:.2f}" for key in ("precision", "recall", "f1")), f"{row['support']:,}"]


def score_table(scores: Mapping[str, Any], title: str) -> Table:
    rows = [score_cells(name, row) for name, row in scores["types"].items()]
    result = table(title, ["Type", *SCORE_HEADINGS], rows)
    result.add_section()
    result.add_row(*score_cells("all", scores), style="bold")
    return result


def headline(scores: Mapping[str, Any], name: str = "F1") -> str:
    low, high = (100 * end for end in scores["interval"])
    entities = f"{scores['support']:,} {'entity' if scores['support'] == 1 else 'entities'}"
    return f"{name}: {100 * scores['f1']:.1f} (95% interval {low:.1f} to {high:.1f}, from {entities})"


def show(*parts: str | Table) -> None:
    """Print lines and tables to standard output, even where it cannot encode a user's text."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    console = Console()
    for part in parts:
        console.print(plain(part) if isinstance(part, str) else part, soft_wrap=isinstance(part, str))
