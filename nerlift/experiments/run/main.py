"""One run, from its settings to its model folder and scores."""

import logging
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Trainer

from nerlift.errors import NerliftError
from nerlift.experiments.config.settings import Settings, Typed
from nerlift.experiments.loggers.tracking import Tracking
from nerlift.experiments.run import devices, run_folder
from nerlift.experiments.run.building import adapter_choices, build_module, open_source
from nerlift.experiments.run.distilling import open_teacher, side_by_side, with_raw_text
from nerlift.experiments.run.estimate import HeldOutPredictions, cross_validate, wanted_folds
from nerlift.experiments.run.evaluation import before_adapting, evaluate, scored_parts
from nerlift.experiments.run.gazetteers import use_gazetteer
from nerlift.experiments.run.identity import identity_of
from nerlift.experiments.run.inputs import Corpora, raw_records, read_corpora
from nerlift.experiments.run.refitting import Refit, has_final_fit
from nerlift.experiments.run.resuming import RunCheckpoints
from nerlift.experiments.run.term_lists import with_terms
from nerlift.experiments.run.trainers import (
    REFUSALS,
    build_trainer,
    check_trainer_settings,
    refused,
    trainer_arguments,
)
from nerlift.garbage import release_memory
from nerlift.nn.bases.kinds import base_settings
from nerlift.progress import showing_progress
from nerlift.tagging.folder import save_model
from nerlift.tagging.model import Model
from nerlift.tagging.tagger import Tagger, load
from nerlift.text.entity_types import count_types
from nerlift.training.adapting.default_source import default_source
from nerlift.training.checkpoints import read_checkpoint
from nerlift.training.data import NerDataModule
from nerlift.training.modules import TaggerModule
from nerlift.training.trainers import quietly, without_advice

log = logging.getLogger(__name__)

_START_AGAIN = "To train from the start, delete the run's checkpoints folder, and give the same command."


def run(settings: Settings, out: Path, typed: Typed) -> None:
    """Train, and save and score the weights that are best on dev. Under DDP only the first process writes."""
    checkpoints, is_first = RunCheckpoints(out, settings.seed), devices.rank(settings.trainer) == 0
    logging.getLogger("lightning_fabric.utilities.distributed").setLevel(logging.WARNING)
    if not is_first:
        logging.getLogger("nerlift").setLevel(logging.ERROR)
    identity = identity_of(settings)
    check_trainer_settings(settings)
    torch.manual_seed(settings.seed)
    with showing_progress("Opening the models and the corpora"):
        source = open_source(settings, typed)
        trained_on = source.history.trained_on if source else frozenset()
        corpora = read_corpora(settings.data, wanted_folds(settings), trained_on)
        if settings.method.from_source and not source:
            settings.source.model = default_source(corpora.train or raw_records(settings.data))
            source = open_source(settings, typed)
        types = count_types(corpora.train + corpora.dev + corpora.test)
        teacher = open_teacher(settings, types)
    if source:
        source.respell(types)
    else:  # So that config.yaml and W&B have every size.
        settings.model = {**base_settings(settings.model["kind"]), **settings.model}
    if teacher:
        corpora = with_raw_text(settings, teacher, corpora)
    if settings.data.terms:
        corpora = with_terms(settings, source, corpora)
    checkpoints.keeps_last = corpora.is_dev_partial(settings.data)
    with showing_progress("Preparing the network"):
        gazetteer = use_gazetteer(settings, corpora)
        corpora = replace(corpora, train=corpora.train + gazetteer.sentences)
        module = build_module(settings, source, corpora, gazetteer.features, teacher)
        data = NerDataModule(corpora.train, corpora.dev, None, settings.data.batch_size, seed=settings.seed)
    source_again = _put_aside(source, settings, types)
    has_source, is_tagger, source = source is not None, bool(source and source.labels), None
    if settings.resume:
        _check_checkpoints(out)
    tracking = Tracking(settings, out, is_first)
    trainer = build_trainer(settings, module, len(corpora.train), checkpoints, tracking)
    begun = run_folder.begun(out, settings, identity) if is_first else nullcontext()
    with run_folder.writing(out), begun, tracking.session():
        _fit(trainer, module, data, checkpoints, settings.resume)
        if not is_first:
            return
        device = trainer.strategy.root_device
        _free_optimiser(trainer, module)
        model, metrics = _chosen_model(
            settings, out, source_again, corpora, module, trainer, checkpoints.best_f1 is not None
        )
        folder = out / run_folder.MODEL
        with showing_progress("Saving the model"):
            if not folder.exists():  # A run can be killed between this and its scores.
                model.notes.update({"Method": settings.method.name, "Seed": settings.seed})
                save_model(model, folder, with_history=True)
            tagger = load(folder, device, **adapter_choices(settings))
        parts = {part: gold for part, gold in scored_parts(corpora).items() if part not in metrics}
        scored = evaluate(tagger, parts, out / run_folder.PREDICTIONS)
        metrics["calibration_error"] |= scored.pop("calibration_error")
        metrics |= scored
        if has_source:
            metrics["psi"] = module.recipe.psi
        if is_tagger and (source := source_again()):
            source.networks().to(device)
            metrics["source"] = before_adapting(Tagger(source, copy_weights=False), tagger, corpora)
        if teacher:
            metrics |= side_by_side(teacher, tagger, corpora)
        metrics |= {
            **gazetteer.metrics,
            "train_sentences": len(corpora.train),
            "steps": trainer.global_step,
            "seconds": round(checkpoints.seconds, 1),
        }
        tracking.report(
            metrics, Tagger(module.model, copy_weights=False) if metrics["final_fit"] else tagger, corpora.dev
        )
        run_folder.write_metrics(out, metrics)


def _chosen_model(
    settings: Settings,
    out: Path,
    source: Callable[[], Model | None],
    corpora: Corpora,
    module: TaggerModule,
    trainer: Trainer,
    was_checked: bool,
) -> tuple[Model, dict[str, Any]]:
    """Return the model to save, and the estimate of its scores. `module` ends with its best weights."""
    module.model.networks().to(trainer.strategy.root_device)
    held_out = HeldOutPredictions()
    held_out.add(module.model, corpora.dev)
    model, is_refitted = module.model, was_checked and has_final_fit(settings, corpora)
    if was_checked:
        best = read_checkpoint(out / run_folder.BEST, _START_AGAIN)
        module.load_state_dict(best.pop("state_dict"))
        as_fitted = settings.with_recipe(psi=module.recipe.psi, partial=module.recipe.partial)
        refit = Refit.after(
            trainer,
            best["global_step"],
            as_fitted,
            source,
            corpora,
            trainer_arguments(settings, len(corpora.train)),
        )
        cross_validate(settings, corpora, refit, held_out)
        if held_out.folds > 1:
            model.network.head.calibrate(held_out.calibration())
        if is_refitted:
            log.info("Training again, on the held-out sentences too.")
            model = refit(corpora.labelled)
            model.network.head.calibration.copy_(module.model.network.head.calibration)
    else:
        log.warning("Training ended before the first check on dev, so the last weights are kept.")
    metrics: dict[str, Any] = {"calibration_error": {}, "final_fit": is_refitted}
    scores = held_out.scores(is_refitted)
    if settings.data.partial:
        metrics["marked_share"] = module.recipe.partial
    if corpora.is_dev_partial(settings.data):
        metrics["is_dev_partial"] = True
    is_fair = not (corpora.is_dev_seen or metrics.get("is_dev_partial"))
    metrics["estimate"] = {"folds": held_out.folds, **scores} if is_fair else None
    if corpora.folds:
        metrics["dev"], metrics["calibration_error"]["dev"] = scores, held_out.calibration_error()
    return model, metrics


def _put_aside(source: Model | None, settings: Settings, types: Iterable[str]) -> Callable[[], Model | None]:
    """A transformer is quick to open again, and too large to keep through the fit for nothing."""

    def reopened() -> Model | None:
        with quietly():
            if model := open_source(settings, Typed()):
                model.respell(types)
        return model

    return reopened if source and source.network.base.defaults.is_stacked else lambda: source


def _free_optimiser(trainer: Trainer, module: TaggerModule) -> None:
    module.zero_grad()
    for optimiser in trainer.optimizers:
        optimiser.state.clear()
    release_memory()


def _check_checkpoints(out: Path) -> None:
    """Refuse now what would otherwise fail only after the rest of the training."""
    last = read_checkpoint(out / run_folder.LAST, _START_AGAIN)
    if last["callbacks"][RunCheckpoints.__qualname__]["best_f1"] is not None:
        read_checkpoint(out / run_folder.BEST, _START_AGAIN)


def _fit(
    trainer: Trainer, module: TaggerModule, data: NerDataModule, checkpoints: RunCheckpoints, resume: bool
) -> None:
    last = checkpoints.out / run_folder.LAST if resume else None
    if last:
        log.info("Resuming from %s", last)
    with without_advice(), checkpoints.signals:
        try:
            trainer.fit(module, data, ckpt_path=last)
        except REFUSALS as error:
            if checkpoints.has_started or isinstance(error, NerliftError):
                raise
            raise refused(error) from None
    if trainer.world_size > 1:
        torch.distributed.destroy_process_group()
