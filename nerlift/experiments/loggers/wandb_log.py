"""One job as one run in Weights & Biases."""

import logging
import shlex
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import wandb

from nerlift.errors import NerliftError
from nerlift.experiments.config.settings import Settings
from nerlift.experiments.loggers.csv_log import CurveLogger
from nerlift.experiments.loggers.wandb_session import has_key, reason, wandb_session
from nerlift.lexicon.hub import model_folder
from nerlift.storage import atomic
from nerlift.tagging.tagger import Tagger
from nerlift.text.scoring.counts import count_confusions, count_spans
from nerlift.text.segmenting.pieces import training_sentences
from nerlift.text.sentence import Sentence

log = logging.getLogger(__name__)

_LONGEST_NAME = 128
# Messages quote the user's text, and so may a git diff. Nothing about the machine is gathered either.
_PRIVATE: dict[str, Any] = {
    "console": "off",
    "save_code": False,
    "disable_code": True,
    "disable_git": True,
    "host": "",
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
}


class WandbLog(CurveLogger):
    """Sends curves to the run that `session` holds open."""

    def __init__(self, settings: Settings, out: Path) -> None:
        super().__init__()
        self.settings, self.out = settings, out.resolve()
        self.logs = self.out / "logs"
        options, root = settings.logger, Path(settings.out)
        sweep = None if root.expanduser().resolve() == self.out else root.as_posix()[-_LONGEST_NAME:]
        # Left unset, these come from W&B's own environment variables.
        optional: dict[str, Any] = {
            "entity": options.entity,
            "run_group": options.group or sweep,
            "run_tags": options.tags,
        }
        try:
            self._wandb_settings = wandb.Settings(
                project=options.project,
                run_name=self.out.name[-_LONGEST_NAME:],
                run_job_type=settings.method.name,
                quiet=True,
                **_PRIVATE,
                **{name: value for name, value in optional.items() if value},
            )
        except (wandb.Error, ValueError) as error:
            raise NerliftError(f"W&B refuses the logger's settings: {reason(error)}") from None

    @contextmanager
    def session(self) -> Iterator[None]:
        with wandb_session(self.logs):
            self._run = self._start()
            exit_code = 1
            try:
                self._run.define_metric("*", step_metric="step")
                yield
                exit_code = 0
            finally:
                self._run.finish(exit_code)
                if attempts := sorted(self.logs.glob("wandb/offline-run-*")):
                    command = shlex.join(["wandb", "sync", *map(str, attempts)])
                    log.info("To upload the offline W&B run: %s", command)

    def _start(self) -> wandb.Run:
        id_file = self.logs / "wandb" / "run-id"
        if not (resumed := id_file.exists()):
            with atomic(id_file) as draft:
                draft.write_text(uuid.uuid4().hex[:12])
        arguments: dict[str, Any] = {
            "id": id_file.read_text(),
            "resume": "allow" if resumed else None,
            "config": asdict(self.settings),
            "settings": self._wandb_settings,
        }
        if wandb.setup().settings.mode in ("offline", "disabled"):
            return wandb.init(**arguments)
        if not self.settings.logger.offline:
            try:
                if has_key():
                    return wandb.init(**arguments)
                log.warning("There is no W&B key, so the run is kept offline. `wandb login` sets one.")
            except wandb.errors.CommError as error:
                log.warning("W&B did not take the run, so it is kept offline: %s", reason(error))
                wandb.teardown()
        return wandb.init(**arguments, mode="offline")

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        # Not W&B's own step, which may never go back as a resumed run's does.
        self._run.log({"step": step, **metrics})

    def report(self, metrics: Mapping[str, Any], tagger: Tagger, dev: Sequence[Sentence]) -> None:
        """Replace the last check's scores in the summary with those of the model that was kept."""
        options = self.settings.logger
        tables = {"confusions": _confusions(tagger, dev), "scores": _scores(metrics)}
        if options.examples:
            tables["examples"] = _examples(tagger, training_sentences(dev), options.examples)
        self._run.log(tables)
        self._run.summary.update(dict(_flat(metrics)))
        if options.log_model:
            self._run.log_artifact(model_folder(self.out), f"model-{self._run.id}", "model")


def _flat(metrics: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Name each number as its curve is named: `dev/f1`, `dev/PER/f1`."""
    for name, value in metrics.items():
        if name == "types":
            for label, scores in value.items():
                yield from _flat(scores, f"{prefix}{label}/")
        elif name == "interval":
            yield from zip((f"{prefix}f1_low", f"{prefix}f1_high"), value, strict=True)
        elif isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}/")
        else:
            yield prefix + name, value


def _scores(metrics: Mapping[str, Any]) -> wandb.Table:
    measures = ["precision", "recall", "f1", "support"]
    rows = [
        [part, label, *(scores[measure] for measure in measures)]
        for part in ("dev", "test")
        if part in metrics
        for label, scores in metrics[part]["types"].items()
    ]
    return wandb.Table(["part", "type", *measures], rows)


def _confusions(tagger: Tagger, dev: Sequence[Sentence]) -> wandb.Table:
    spans = [record.gold_spans for record in dev], [found.spans for found in tagger.predict(dev)]
    counts = count_confusions(*spans)
    counts.update({(label, label): row.correct for label, row in count_spans(*spans).items() if row.correct})
    return wandb.Table(["gold", "predicted", "count"], [[*pair, n] for pair, n in counts.most_common()])


def _examples(tagger: Tagger, sentences: Sequence[Sentence], count: int) -> wandb.Table:
    """Return the first `count` sentences, taking those with an error before the others."""
    found = [p.applied_to(s) for s, p in zip(sentences, tagger.predict(sentences), strict=True)]
    pairs = sorted(
        zip(sentences, found, strict=True),
        key=lambda pair: pair[0].character_spans == pair[1].character_spans,
    )
    rows = [
        [pair[0].text, *("; ".join(f"{e.text} ({e.label})" for e in side.entities) for side in pair)]
        for pair in pairs[:count]
    ]
    return wandb.Table(["text", "gold", "predicted"], rows)
