"""One run, from its settings to its model folder and scores."""

import logging
import warnings
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Trainer

from nerlift.errors import NerliftError
from nerlift.experiments.config.settings import Settings
from nerlift.experiments.launch import processes
from nerlift.experiments.loggers.tracking import Tracking
from nerlift.experiments.run import run_folder
from nerlift.experiments.run.building import adapter_choices, build_module, open_source
from nerlift.experiments.run.distilling import open_teacher, side_by_side, with_raw_text
from nerlift.experiments.run.estimate import HeldOutPredictions, cross_validate, wanted_folds
from nerlift.experiments.run.evaluation import before_adapting, evaluate, scored_parts
from nerlift.experiments.run.gazetteers import use_gazetteer
from nerlift.experiments.run.identity import identity_of
from nerlift.experiments.run.inputs import Corpora, read_corpora
from nerlift.experiments.run.refitting import Refit, has_final_fit
from nerlift.experiments.run.resuming import RunCheckpoints
from nerlift.experiments.run.trainers import REFUSALS, build_trainer, check_trainer_settings, refused
from nerlift.tagging.folder import save_model
from nerlift.tagging.history import History
from nerlift.tagging.model import Model
from nerlift.tagging.tagger import Tagger, load
from nerlift.text.entity_types import count_types
from nerlift.text.splits.fingerprints import count_seen
from nerlift.training.checkpoints import KEY, read_checkpoint
from nerlift.training.modules import NerDataModule
from nerlift.training.steps import TaggerSteps

log = logging.getLogger(__name__)

_START_AGAIN = "To train from the start, delete the run's checkpoints folder, and give the same command."
_LIGHTNING_ADVICE = (
    r".*(does not have many workers|smaller than the logging interval|LeafSpec"
    r"|in eval mode|GPU available but not used|dataloader is not resumable)"
)


def run(settings: Settings, out: Path) -> None:
    """Train, and save and score the weights that are best on dev. Under DDP only the first process writes."""
    checkpoints, is_first = RunCheckpoints(out, settings.seed), processes.rank(settings.trainer) == 0
    logging.getLogger("lightning_fabric.utilities.distributed").setLevel(logging.WARNING)
    if not is_first:
        logging.getLogger("nerlift").setLevel(logging.ERROR)
    identity = identity_of(settings)
    check_trainer_settings(settings)
    torch.manual_seed(settings.seed)
    source = open_source(settings)
    corpora = read_corpora(
        settings.data, wanted_folds(settings), source.history.trained_on if source else frozenset()
    )
    types = count_types(corpora.train + corpora.dev + corpora.test)
    if source:
        source.respell(types)
    if teacher := open_teacher(settings, types):
        corpora = with_raw_text(settings, teacher, corpora)
    gazetteer = use_gazetteer(settings, corpora)
    corpora = replace(corpora, train=corpora.train + gazetteer.sentences)
    module = build_module(settings, source, corpora, gazetteer.features, teacher)
    data = NerDataModule(corpora.train, corpora.dev, None, settings.data.batch_size, seed=settings.seed)
    if settings.resume:
        _check_checkpoints(out, corpora)
    tracking = Tracking(settings, out)
    trainer = build_trainer(settings, checkpoints, len(corpora.train), module.network.base, tracking)
    begun = run_folder.begun(out, settings, identity) if is_first else nullcontext()
    with run_folder.writing(out), begun, tracking.session(trainer):
        _fit(trainer, module, data, checkpoints, settings.resume)
        if not is_first:
            return
        device = trainer.strategy.root_device
        model, metrics = _chosen_model(
            settings, out, source, corpora, module, trainer, checkpoints.best_f1 is not None
        )
        if not (
            folder := out / run_folder.MODEL
        ).exists():  # A run can be killed between this and its scores.
            model.notes.update({"Method": settings.method.name, "Seed": settings.seed})
            save_model(model, folder, with_history=True)
        tagger = load(folder, device, **adapter_choices(settings))
        parts = {part: gold for part, gold in scored_parts(corpora).items() if part not in metrics}
        scored = evaluate(tagger, parts, out / run_folder.PREDICTIONS)
        metrics["calibration_error"] |= scored.pop("calibration_error")
        metrics |= scored
        if source:
            metrics["psi"] = module.hparams["psi"]
        if source and source.labels:
            source.networks().to(device)
            metrics["source"] = before_adapting(Tagger(source), tagger, corpora)
        if teacher:
            metrics |= side_by_side(teacher, tagger, corpora)
        metrics |= {
            **gazetteer.metrics,
            "train_sentences": len(corpora.train),
            "steps": trainer.global_step,
            "seconds": round(checkpoints.seconds, 1),
        }
        tracking.report(metrics, Tagger(module.model) if metrics["final_fit"] else tagger, corpora)
        run_folder.write_metrics(out, metrics)


def _chosen_model(
    settings: Settings,
    out: Path,
    source: Model | None,
    corpora: Corpora,
    module: TaggerSteps,
    trainer: Trainer,
    was_checked: bool,
) -> tuple[Model, dict[str, Any]]:
    """Return the model to save, and the estimate of its scores. `module` ends with its best weights."""
    module.model.networks().to(trainer.strategy.root_device)
    held_out, calibration = HeldOutPredictions(), module.model.network.head.calibration
    held_out.add(module.model, corpora.dev)
    model, is_refitted = module.model, was_checked and has_final_fit(settings, corpora)
    if was_checked:
        best = read_checkpoint(out / run_folder.BEST, _START_AGAIN)
        module.load_state_dict(best.pop("state_dict"))
        same_psi = replace(settings, method=replace(settings.method, psi=module.hparams["psi"]))
        refit = Refit(same_psi, source, corpora, _planned_epochs(trainer), best["epoch"])
        cross_validate(settings, corpora, refit, held_out)
        if held_out.folds > 1:
            calibration.copy_(torch.tensor(held_out.calibration()))
        if is_refitted:
            log.info("Training again, on the held-out sentences too.")
            model = refit(corpora.labelled)
            model.network.head.calibration.copy_(calibration)
    else:
        log.warning("Training ended before the first check on dev, so the last weights are kept.")
    metrics: dict[str, Any] = {"calibration_error": {}, "final_fit": is_refitted}
    scores = held_out.scores()
    metrics["estimate"] = None if corpora.is_dev_seen else {"folds": held_out.folds, **scores}
    if corpora.folds:
        metrics["dev"], metrics["calibration_error"]["dev"] = scores, held_out.calibration_error()
    return model, metrics


def _check_checkpoints(out: Path, corpora: Corpora) -> None:
    """Refuse now what would otherwise fail only after the rest of the training."""
    last = read_checkpoint(out / run_folder.LAST, _START_AGAIN)
    if last["callbacks"][RunCheckpoints.__qualname__]["best_f1"] is not None:
        read_checkpoint(out / run_folder.BEST, _START_AGAIN)
    if corpora.folds and last[KEY]["model"]["format"] == 1:
        trained_on = History.restore(last[KEY]["model"]["parts"][-1]["history"]).trained_on
        if count_seen(corpora.dev, trained_on):
            raise NerliftError(
                f"The version that began the run in {out} held out other sentences. {_START_AGAIN}"
            )


def _planned_epochs(trainer: Trainer) -> int:
    """Those that patience cut off count too, since the rate falls over all of them."""
    is_planned = trainer.max_steps == -1 and (trainer.max_epochs or 0) > 0
    return (trainer.max_epochs or 0) if is_planned else max(trainer.current_epoch, 1)


def _fit(
    trainer: Trainer, module: TaggerSteps, data: NerDataModule, checkpoints: RunCheckpoints, resume: bool
) -> None:
    last = checkpoints.out / run_folder.LAST if resume else None
    if last:
        log.info("Resuming from %s", last)
    with warnings.catch_warnings(), checkpoints.signals:
        warnings.filterwarnings("ignore", _LIGHTNING_ADVICE)
        try:
            trainer.fit(module, data, ckpt_path=last)
        except REFUSALS as error:
            if checkpoints.has_started or isinstance(error, NerliftError):
                raise
            raise refused(error) from None
    if trainer.world_size > 1:
        torch.distributed.destroy_process_group()
