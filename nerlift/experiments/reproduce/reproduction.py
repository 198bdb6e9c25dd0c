"""Running what an experiment's table needs. All experiments under one `out` share their finished jobs."""

import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from inspect import signature
from itertools import product
from pathlib import Path

from hydra import compose, initialize_config_module
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException
from xxhash import xxh3_64_hexdigest

from nerlift.errors import NerliftError
from nerlift.experiments.config.corpora import PREFIX, locate
from nerlift.experiments.config.defaults import with_defaults
from nerlift.experiments.config.overrides import for_hydra, literal
from nerlift.experiments.config.plans import Plan
from nerlift.experiments.config.settings import Settings
from nerlift.experiments.config.validation import check_arguments, explained, validated
from nerlift.experiments.launch import app
from nerlift.experiments.launch.jobs import run_job
from nerlift.experiments.reports.results import Cell, Results, Run, best_on_dev, flattened
from nerlift.lexicon.counts import read_counts
from nerlift.lexicon.vectors.cache import content_digest
from nerlift.lexicon.vectors.skip_gram import Pull, SkipGram, train_vectors

log = logging.getLogger(__name__)

VECTORS_PREFIX = "vectors:"
_ONLY_FOR_THE_TARGET = re.compile(r"data(\.(train|dev|test|fraction))?|(method|source|gazetteer)(\..*)?")

Overrides = dict[str, str]
Runner = Callable[[Overrides, Overrides], Run]
"""Takes a job's settings and its source model's."""


def reproduce(plan: Plan, out: Path, common: Overrides) -> Results:
    """Check every job, then run those that have not finished. `common` settings go to all of them."""
    jobs = Jobs(plan, out.expanduser().resolve())
    app.register_settings()
    try:
        _check_common(plan, common)
        with initialize_config_module(app.CONFIG_PATH.removeprefix("pkg://"), version_base="1.3"):
            [*_cells(plan, plan.seeds[:1], common, jobs.check)]
            cells = [*_cells(plan, plan.seeds, common, jobs.run)]
    except HydraException as error:
        raise app.hydra_error(error) from None
    except OmegaConfBaseException as error:
        raise explained(error) from None
    return Results(plan.title, cells, plan.axis and plan.axis.partition("=")[0])


def by_key(overrides: Iterable[str]) -> Overrides:
    return {override.lstrip("+").partition("=")[0]: override for override in overrides}


def _check_common(plan: Plan, common: Overrides) -> None:
    """A value for every job would make rows that differ only in their names."""
    parts = [*plan.rows, *plan.columns]
    varied = {"seed", *by_key([plan.axis or "", *(each for part in parts for each in part.settings)])}
    if any(part.source for part in parts):
        varied.add("source.model")
    options = ", ".join(
        ["seeds", *(key for key, value in plan.options.items() if not isinstance(value, dict))]
    )
    for key, override in common.items():
        if "=" not in override:
            raise NerliftError(f"{override!r} is not a setting. Write KEY=VALUE, and quote an odd value.")
        if key in varied:
            raise NerliftError(f"{plan.name} sets {key} job by job. Use one of its options: {options}.")
        if "." not in key and key not in {*asdict(Settings())}:
            raise NerliftError(f"{plan.name} has no option {key}. Choose from out, {options}.")
        if len(_combinations([override])) > 1:
            raise NerliftError(f"{override} has several values. Give one, or add rows to a copy of the file.")


def _combinations(overrides: Iterable[str]) -> list[Overrides]:
    choices = []
    for key, override in by_key(overrides).items():
        (parsed,) = OverridesParser.create().parse_overrides(for_hydra(["-m", override])[1:])
        swept = parsed.is_discrete_sweep()
        choices.append(
            [f"{key}={value}" for value in parsed.sweep_string_iterator()] if swept else [override]
        )
    return [by_key(combination) for combination in product(*choices)]


def _cells(plan: Plan, seeds: Sequence[int], common: Overrides, run: Runner) -> Iterator[Cell]:
    for_sources = [override for key, override in common.items() if not _ONLY_FOR_THE_TARGET.fullmatch(key)]

    def seeded(settings: Overrides, seed: int) -> Run:
        return run({**settings, **common, "seed": f"seed={seed}"}, source)

    for column in plan.columns:
        chosen: dict[str, Overrides] = {}
        for row in (row for row in plan.rows if column.name in (row.only or [column.name])):
            start = [*plan.settings, *column.settings] if row.like is None else chosen[row.like].values()
            candidates = _combinations([*start, *row.settings])
            source = by_key([*plan.source, *column.source, *row.source, *for_sources])
            tried = [[seeded(candidate, seeds[0])] for candidate in candidates] if candidates[1:] else []
            best = best_on_dev(tried) if tried else 0
            chosen[row.name] = candidates[best]
            paper = row.paper.get(column.name) if isinstance(row.paper, dict) else row.paper
            for point in _combinations([plan.axis] if plan.axis else []):
                runs = [seeded({**candidates[best], **point}, seed) for seed in seeds]
                others = [] if plan.axis else tried[:best] + tried[best + 1 :]
                yield Cell(row.name, column.name, runs, others, paper)


class Jobs:
    def __init__(self, plan: Plan, out: Path) -> None:
        self.plan, self.out = plan, out
        self._configs: dict[tuple[str, ...], DictConfig] = {}
        self._runs: dict[tuple[str, ...], Run] = {}

    def check(self, settings: Overrides, source: Overrides) -> Run:
        """Refuse what would fail hours from now, and return a stand-in for the result."""
        config = self._with_source(settings, source, lambda: self.check(source, {}))
        checked = validated(config)
        for key, value in flattened(asdict(checked)):
            for location in map(str, value if isinstance(value, tuple) else [value]):
                if location.startswith(PREFIX) or (value and key in ("data.train", "data.dev", "data.test")):
                    locate(location, key)
        for name in self._vector_names(settings).values():
            self._vector_path(name)
        return Run(self.out, {"seed": checked.seed}, {"dev": {"f1": 0.0}})

    def run(self, settings: Overrides, source: Overrides) -> Run:
        key = (*settings.values(), "", *source.values())
        if key not in self._runs:
            config = self._with_source(settings, source, lambda: self.run(source, {}))
            for setting, name in self._vector_names(settings).items():
                config.merge_with_dotlist([f"{setting}={json.dumps(literal(str(self._vectors(name))))}"])
            config.out = literal(str(self.out / "jobs"))
            named = [value for key, value in settings.items() if key in ("data", "method", "model", "seed")]
            self._runs[key] = Run.read(run_job(config, named).folder)
        return self._runs[key]

    def _with_source(
        self, settings: Overrides, source: Overrides, source_run: Callable[[], Run]
    ) -> DictConfig:
        config = self._compose(settings).copy()
        if config.method.from_source and not config.source.model:
            config.source.model = literal(str(source_run().folder / "model"))
        if with_defaults(config).method.lam and not config.source.data.train:
            config.source.data.train = self._compose(source).data.train
        return config

    def _compose(self, settings: Overrides) -> DictConfig:
        key = tuple(settings.values())
        if key not in self._configs:
            self._configs[key] = compose("train", for_hydra(key))
        return self._configs[key]

    def _vector_names(self, settings: Overrides) -> dict[str, str]:
        values = {key: text.partition("=")[2].strip("'") for key, text in settings.items()}
        return {
            key: value.removeprefix(VECTORS_PREFIX)
            for key, value in values.items()
            if value.startswith(VECTORS_PREFIX)
        }

    def _text(self, name: str) -> Path:
        return locate(self.plan.vectors[name].text, f"The text of the vectors {name!r}")

    def _vector_path(self, name: str) -> Path:
        """Name the file by all that decides its content."""
        if name not in self.plan.vectors:
            raise NerliftError(f"{self.plan.name} has no vectors {name!r}. Add them under `vectors`.")
        wanted = self.plan.vectors[name]
        check_arguments(f"vectors.{name}.options", wanted.options, signature(SkipGram).parameters)
        pull = wanted.towards and [self._vector_path(wanted.towards).name, wanted.pull]
        recipe = [content_digest(self._text(name)), asdict(SkipGram(**wanted.options)), pull]
        return self.out / "vectors" / f"{name}-{xxh3_64_hexdigest(json.dumps(recipe).encode())[:8]}.bin"

    def _vectors(self, name: str) -> Path:
        path, wanted = self._vector_path(name), self.plan.vectors[name]
        if not path.exists():
            pull = None
            if wanted.towards:
                pull = Pull(
                    self._vectors(wanted.towards), read_counts(self._text(wanted.towards)), wanted.pull
                )
            log.info("Training the vectors %s", path)
            train_vectors([self._text(name)], path, SkipGram(**wanted.options), pull)
        return path
