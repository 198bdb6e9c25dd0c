"""Training on other sentences as a finished run did, from the settings in its folder."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import cast

import torch
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from nerlift.errors import NerliftError
from nerlift.experiments.config.defaults import with_defaults
from nerlift.experiments.config.settings import Settings, Typed
from nerlift.experiments.run import run_folder
from nerlift.experiments.run.building import open_source
from nerlift.experiments.run.inputs import Corpora
from nerlift.experiments.run.refitting import Refit
from nerlift.experiments.run.trainers import trainer_arguments
from nerlift.labelling.fitting import Fit
from nerlift.lexicon.hub import model_folder
from nerlift.recipe import DEFAULTS_BY_KIND
from nerlift.tagging.model import Model
from nerlift.text.entity_types import count_types
from nerlift.text.segmenting.pieces import training_sentences
from nerlift.text.sentence import Sentence

_INSTEAD = "Name a source model to adapt instead: as MODEL for `curve`, and as --source for `audit`."


def as_its_run_did(model: str) -> tuple[Fit, Model | None]:
    """Return a way to train with the settings of the run that made the model, and that run's source."""
    run = model_folder(model).resolve().parent
    settings = _settings_of(run)
    if settings.adds_sentences:
        raise NerliftError(
            f"{model} learnt from a teacher or from terms, which takes too long to repeat. {_INSTEAD}"
        )
    if settings.method.psi == "auto":
        settings = settings.with_recipe(psi=run_folder.read_metrics(run)["psi"])
    try:
        source = open_source(settings, Typed())
    except NerliftError as error:
        raise NerliftError(
            f"The source model of {run} cannot be opened. {error} "
            f"Work from the folder in which the run was started. {_INSTEAD}"
        ) from None

    def fit(train: Sequence[Sentence]) -> Model:
        train = training_sentences(train)
        if source:
            source.respell(count_types(train))
        arguments = trainer_arguments(settings, len(train))
        if arguments["max_epochs"] < 0 and (arguments.get("max_steps") or 0) <= 0:
            # The run went on until dev stopped it, and there is no dev set here.
            arguments["max_epochs"] = DEFAULTS_BY_KIND[str(settings.base)].default_epochs(len(train))
        return Refit(settings, lambda: source, Corpora(train, [], []), arguments, share=1.0)(train)

    return fit, source


def _settings_of(run: Path) -> Settings:
    path = run / run_folder.CONFIG
    try:
        stored = OmegaConf.masked_copy(
            cast(DictConfig, OmegaConf.load(path)), [each.name for each in fields(Settings)]
        )
        settings = cast(Settings, OmegaConf.to_object(with_defaults(stored)))
    except OSError, ValueError, YAMLError, OmegaConfBaseException:
        raise NerliftError(f"{path} does not say how the model was trained. {_INSTEAD}") from None
    settings.trainer["enable_progress_bar"] = False
    if not torch.cuda.is_available():
        settings.trainer |= {"accelerator": "cpu", "precision": "auto"}
    return settings
