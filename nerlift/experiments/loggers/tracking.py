"""Where a run's curves and results are recorded."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback
from pytorch_lightning.loggers import Logger

from nerlift.errors import NerliftError
from nerlift.experiments.config.settings import Settings
from nerlift.experiments.loggers.csv_log import CsvLog
from nerlift.tagging.tagger import Tagger
from nerlift.text.sentence import Sentence
from nerlift.training.monitor import Monitor


class Tracking:
    """Always `out/logs/metrics.csv`, and W&B on request. Nothing is written before `session`.

    Only the first process writes. Lightning's `rank_zero_only` takes any task of a Slurm step for another.
    """

    def __init__(self, settings: Settings, out: Path, is_first: bool) -> None:
        options = settings.logger
        if options.kind not in ("csv", "wandb"):
            raise NerliftError(f"logger.kind is {options.kind!r}. Give logger=csv or logger=wandb.")
        if options.examples < 0:
            raise NerliftError(f"logger.examples is {options.examples}. It must be 0 or more.")
        self._csv, self._wandb = CsvLog(out / "logs" / "metrics.csv" if is_first else None), None
        if options.kind == "wandb" and is_first:
            from nerlift.experiments.loggers.wandb_log import WandbLog  # A second of imports.

            self._wandb = WandbLog(settings, out)

    def loggers(self) -> list[Logger]:
        return [self._csv, self._wandb] if self._wandb else [self._csv]

    def callbacks(self) -> list[Callback]:
        return [Monitor()]

    def session(self) -> AbstractContextManager[None]:
        """Spans training and the final scoring, in every process."""
        return self._wandb.session() if self._wandb else nullcontext()

    def report(self, metrics: dict[str, Any], tagger: Tagger, dev: Sequence[Sentence]) -> None:
        """Record the final scores. Only the first process calls this."""
        if self._wandb:
            self._wandb.report(metrics, tagger.for_scoring(dev), dev)
