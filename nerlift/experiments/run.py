"""One run, from its settings to its model folder and scores."""

import logging
import warnings
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import torch
from pytorch_lightning import Trainer

from nerlift.corpus.entity_types import count_types
from nerlift.corpus.reading import training_sentences
from nerlift.errors import NerliftError
from nerlift.experiments import processes, run_folder
from nerlift.experiments.building import adapter_choices, build_module, open_source
from nerlift.experiments.distilling import open_teacher, side_by_side, with_raw_text
from nerlift.experiments.evaluation import before_adapting, evaluate
from nerlift.experiments.final_fit import fit_on_all, has_final_fit
from nerlift.experiments.gazetteers import use_gazetteer
from nerlift.experiments.identity import identity_of
from nerlift.experiments.inputs import read_corpora
from nerlift.experiments.resuming import RunCheckpoints
from nerlift.experiments.settings import Settings
from nerlift.experiments.tracking import Tracking
from nerlift.experiments.trainers import REFUSALS, build_trainer, check_trainer_settings, refused
from nerlift.tagging.folder import save_model
from nerlift.tagging.tagger import Tagger, load
from nerlift.training.checkpoints import read_checkpoint
from nerlift.training.modules import NerDataModule
from nerlift.training.steps import TaggerSteps

log = logging.getLogger(__name__)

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
    corpora = read_corpora(settings.data)
    types = count_types(corpora.train + corpora.dev + corpora.test)
    if source:
        source.respell(types)
    if teacher := open_teacher(settings, types):
        corpora = with_raw_text(settings, teacher, corpora)
    gazetteer = use_gazetteer(settings, corpora)
    corpora = replace(corpora, train=corpora.train + gazetteer.sentences)
    module = build_module(settings, source, corpora, gazetteer.features, teacher)
    data = NerDataModule(
        corpora.train, training_sentences(corpora.dev), None, settings.data.batch_size, seed=settings.seed
    )
    tracking = Tracking(settings, out)
    trainer = build_trainer(settings, checkpoints, len(corpora.train), module.network.base, tracking)
    begun = run_folder.begun(out, settings, identity) if is_first else nullcontext()
    with run_folder.writing(out), begun, tracking.session(trainer):
        _fit(trainer, module, data, checkpoints, settings.resume)
        if not is_first:
            return
        if checkpoints.best_f1 is None:
            log.warning("Training ended before the first check on dev, so the last weights are kept.")
        else:
            best = read_checkpoint(out / run_folder.BEST)
            module.load_state_dict(best.pop("state_dict"))
        device, folder, model = trainer.strategy.root_device, out / run_folder.MODEL, module.model
        model.networks().to(device)
        is_refitted = has_final_fit(settings, corpora) and checkpoints.best_f1 is not None
        if not folder.exists():  # A run can be killed between this and its scores.
            if is_refitted:
                model = fit_on_all(
                    settings,
                    source,
                    corpora,
                    gazetteer.features,
                    module,
                    _planned_epochs(trainer),
                    best["epoch"],
                )
            model.history.notes.update({"Method": settings.method.name, "Seed": settings.seed})
            save_model(model, folder)
        tagger = load(folder, device, **adapter_choices(settings))
        on_dev = Tagger(module.model) if is_refitted else tagger
        metrics = evaluate({"dev": on_dev, "test": tagger}, corpora, out / run_folder.PREDICTIONS)
        if source:
            metrics["psi"] = module.hparams["psi"]
        if source and source.labels:
            source.networks().to(device)
            metrics["source"] = before_adapting(Tagger(source), tagger, corpora)
        if teacher:
            metrics |= side_by_side(teacher, tagger, corpora)
        metrics |= {
            **gazetteer.metrics,
            "final_fit": is_refitted,
            "train_sentences": len(corpora.train),
            "steps": trainer.global_step,
            "seconds": round(checkpoints.seconds, 1),
        }
        tracking.report(metrics, on_dev, corpora)
        run_folder.write_metrics(out, metrics)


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
