"""An experiment's file: the rows and columns of a table, each a list of settings as `train` takes them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Any, cast

from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from nerlift.errors import NerliftError

SHIPPED = Path(str(files("nerlift.conf") / "experiment"))


@dataclass
class Column:
    name: str = ""
    # KEY=VALUE, or lists of them. Of values with commas between them, the best on dev is chosen.
    settings: list[Any] = field(default_factory=list)
    # The settings of the source model, for the methods that need one or its data.
    source: list[Any] = field(default_factory=list)


@dataclass
class Row(Column):
    # An earlier row, whose chosen settings this one starts from.
    like: str | None = None
    # The columns to fill. By default, all.
    only: list[str] | None = None
    # The published F1: a number, or one for each column's name.
    paper: Any = None


@dataclass
class Vectors:
    """Vectors to train first, which a setting names as `vectors:NAME`."""

    text: str = "???"
    # The arguments of `SkipGram`.
    options: dict[str, Any] = field(default_factory=dict)
    # Other vectors of the plan, and the strength of the pull towards them.
    towards: str | None = None
    pull: float = 10.0


@dataclass
class Plan(Column):
    """A cell's settings are the plan's, then its column's, then its row's. The last for a key counts."""

    title: str = "???"
    # What the command line may set. The rest of the file reads them as `${options.KEY}`.
    options: dict[str, Any] = field(default_factory=dict)
    # Named lists of settings, to be read as `${presets.NAME}`.
    presets: dict[str, Any] = field(default_factory=dict)
    # Settings are chosen on the first, and the others then run with those.
    seeds: list[int] = field(default_factory=lambda: [0, 1, 2])
    vectors: dict[str, Vectors] = field(default_factory=dict)
    # The first row is the baseline.
    rows: list[Row] = field(default_factory=list)
    columns: list[Column] = field(default_factory=lambda: [Column()])
    # KEY=VALUE,VALUE: the points of a figure, which each cell runs once its settings are chosen.
    axis: str | None = None


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def load_plan(name: str, arguments: Sequence[str] = ()) -> tuple[Plan, list[str]]:
    """Open a shipped experiment or a file. Return the arguments that are not its options, too."""
    path = SHIPPED / f"{name}.yaml" if name in shipped_names() else Path(name).expanduser().absolute()
    if path.suffix != ".yaml" or not path.is_file():
        raise NerliftError(
            f"There is no experiment {name!r}. Choose from {', '.join(shipped_names())}, or a .yaml file."
        )
    others = []
    try:
        with initialize_config_dir(str(path.parent), version_base="1.3"):
            config = compose(path.stem, [f"hydra.searchpath=['file://{SHIPPED}']"])
        config = OmegaConf.merge(OmegaConf.structured(Plan), config)  # type: ignore[assignment]
        for argument in arguments:
            key, _, value = argument.partition("=")
            if key == "seeds":
                config.seeds = value.strip("[]").split(",")
            elif key in config.options:
                config.options[key] = value
            else:
                others.append(argument)
        plan = cast(Plan, OmegaConf.to_object(config))
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        reason = " ".join(str(error).split("\n    full_key")[0].split()).rstrip(".")
        raise NerliftError(
            f"{path}{' with these options' * bool(arguments)} cannot be used: {reason}."
        ) from None
    plan.name = path.stem
    for part in (plan, *plan.columns, *plan.rows):
        part.settings, part.source = _flat(part.settings), _flat(part.source)
    _check(plan, path)
    return plan, others


def _flat(settings: Any) -> list[str]:
    """A setting whose value is a null option is left out."""
    if isinstance(settings, list):
        return [each for part in settings for each in _flat(part)]
    return [] if str(settings).endswith("=None") else [str(settings)]


def _check(plan: Plan, path: Path) -> None:
    def check_known(what: str, name: str, known: Iterable[str]) -> None:
        if name not in known:
            close = get_close_matches(name, [*known], n=1)
            advice = f"Did you mean {close[0]!r}?" if close else "Add it, or correct the name."
            raise NerliftError(f"{path} has no {what} {name!r}. {advice}")

    rows, columns = [row.name for row in plan.rows], [column.name for column in plan.columns]
    for what, names in (("rows", rows), ("columns", columns), ("seeds", plan.seeds)):
        if not names or len(set(names)) < len(names):
            raise NerliftError(f"The {what} of {path} are {names}. Give one or more, all different.")
    for place, row in enumerate(plan.rows):
        for name in row.only or ():
            check_known("column", name, columns)
        if row.like is not None:
            check_known(f"row before {row.name!r} called", row.like, rows[:place])
            model = plan.rows[rows.index(row.like)]
            row.source = [*model.source, *row.source]
            for name in row.only or columns:
                check_known(f"cell of {row.like!r} in column", name, model.only or columns)
    for place, vectors in enumerate(plan.vectors.values()):
        if vectors.towards is not None:
            check_known("earlier vectors", vectors.towards, [*plan.vectors][:place])
