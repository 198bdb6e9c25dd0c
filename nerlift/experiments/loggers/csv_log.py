"""A run's curves as one CSV file, which a resumed run continues."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import Logger

from nerlift.storage import atomic


class CurveLogger(Logger):
    """A logger of numbers by step. A run's settings are recorded elsewhere."""

    name = "nerlift"
    version = None

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        pass


class CsvLog(CurveLogger):
    """Unlike Lightning's `CSVLogger`, it keeps an earlier attempt's rows, even if a kill cut the last."""

    def __init__(self, path: Path | None) -> None:
        super().__init__()
        self.path = path
        self._columns: dict[str, None] = {}

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        if self.path is None:
            return
        row = {"step": step, **metrics}
        if not row.keys() <= self._columns.keys():
            self._rewrite(self.path, row)
        with self.path.open("a", encoding="utf-8", newline="") as file:
            csv.DictWriter(file, self._columns).writerow(row)

    def _rewrite(self, path: Path, next_row: dict[str, Any]) -> None:
        content = path.read_bytes() if path.exists() else b""
        rows = [*csv.DictReader(io.StringIO(content[: content.rfind(b"\n") + 1].decode(), newline=""))]
        if not self._columns:
            # An earlier attempt's steps after its last checkpoint are about to be taken again.
            rows = [row for row in rows if int(row["step"]) < next_row["step"]]
        self._columns = dict.fromkeys([*(rows[0] if rows else ()), *next_row])
        with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, self._columns)
            writer.writeheader()
            writer.writerows(rows)
