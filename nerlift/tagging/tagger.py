"""A trained model, ready to tag text."""

import os
from collections.abc import Iterable, Sequence
from copy import copy, deepcopy
from functools import cache
from os import PathLike
from typing import Any

import torch

from nerlift.errors import NerliftError
from nerlift.formats.raw_text import texts_to_tag
from nerlift.garbage import collector_paused
from nerlift.nn.adapters import AdapterChoice
from nerlift.nn.bases.custom import CustomChoice
from nerlift.tagging.model import Model
from nerlift.tagging.opening import load_model
from nerlift.tagging.prediction import Tagged, predict
from nerlift.text.sentence import Entity, Sentence


def load(
    path: str | PathLike[str],
    device: str | torch.device | None = None,
    *,
    base: CustomChoice | None = None,
    sentence_adapter: AdapterChoice = None,
    output_adapter: AdapterChoice = None,
) -> "Tagger":
    """Open a model folder or a hub id, on the CPU unless `device` says otherwise.

    A model with a base or an adapter of your own needs its class, or an instance, under the name of its slot.
    """
    model = load_model(path, base=base, sentence_adapter=sentence_adapter, output_adapter=output_adapter)
    if not model.labels:
        raise NerliftError(f"{path} is an encoder, not a tagger. Give it to `nerlift adapt` as source.model.")
    if device is not None:
        try:
            model.networks().to(device)
        except (RuntimeError, AssertionError, ImportError) as error:
            reason = str(error).splitlines()[0]
            raise NerliftError(f"The device {str(device)!r} cannot be used ({reason}). Try cpu.") from None
    return Tagger(model, copy_weights=False)


@cache
def _use_one_thread_after_a_fork() -> None:
    # A child that enters the parent's OpenMP pool waits for ever, for threads that it does not have.
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class Tagger:
    """Tagging changes nothing in it, so threads and forked processes can share one.

    Attributes:
        labels: The entity types.
        trained_on: The `fingerprints` of its training sentences. Empty away from the run that made it.
    """

    def __init__(self, model: Model, copy_weights: bool = True) -> None:
        """Without `copy_weights` it takes the model over, and freezes it."""
        model = deepcopy(model) if copy_weights else model
        model.networks().eval().requires_grad_(False)
        self.model, self.labels, self.trained_on = model, model.labels, model.history.trained_on
        _use_one_thread_after_a_fork()

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle goes to other machines, so it holds what a model folder does, and not the run's history.
        return _unpickled, (self.model.without_history(), self.labels)

    def __copy__(self) -> Tagger:
        (view := object.__new__(type(self))).__dict__.update(self.__dict__)
        return view

    @collector_paused()
    def tag(
        self, texts: Iterable[Any], min_score: float = 0.0, *, token_column: str | None = None
    ) -> list[list[Entity]]:
        """Return the entities of each text, which is a string, a list of tokens, a `Sentence` or a spaCy Doc.

        `texts` may also be a DataFrame, a Hugging Face Dataset or a list of dicts. Each row's text is then in
        the one column of prose, or in `token_column`.
        Offsets count code points in the string, or in the tokens joined by single spaces.
        """
        return [tagged.entities for tagged in self.predict(texts, min_score, token_column=token_column)]

    def predict(
        self, texts: Iterable[Any], min_score: float = 0.0, *, token_column: str | None = None
    ) -> list[Tagged]:
        """Return what `tag` does, with each text's tokens and the model's confidence in the whole."""
        return predict(self.model, texts_to_tag(texts, token_column), min_score, self.labels)

    def for_scoring(self, gold: Sequence[Sentence]) -> Tagger:
        """A model that keeps old types is scored on those that `gold` labels. Any other is scored on all."""
        view = copy(self)
        if self.model.kept:
            labelled = {span.label for record in gold for span in record.gold_spans}
            view.labels = tuple(label for label in self.labels if label in labelled)
        return view


def _unpickled(model: Model, labels: tuple[str, ...]) -> Tagger:
    tagger = Tagger(model, copy_weights=False)
    tagger.labels = labels
    return tagger
