"""From training sentences, and perhaps a source model, to a module that is ready to train."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from os import PathLike
from typing import Any

from nerlift.errors import NerliftError
from nerlift.formats.reading import Data, read_corpus
from nerlift.lexicon.gazetteer import Gazetteer
from nerlift.lexicon.vectors import WordVectors
from nerlift.nn.bases.base import Base, Vectors
from nerlift.nn.bases.custom import CustomChoice
from nerlift.nn.bases.kinds import new_base
from nerlift.nn.network import SLOTS, Network
from nerlift.recipe import SETTINGS, Recipe, WordAdapter
from nerlift.tagging.history import word_counts
from nerlift.tagging.kept_types import keep_types
from nerlift.tagging.model import Model
from nerlift.tagging.opening import load_model
from nerlift.text.segmenting.segmenter import Segmenter
from nerlift.text.sentence import Sentence
from nerlift.training.adapting.head_start import start_head
from nerlift.training.adapting.psi import psi_of_base
from nerlift.training.adapting.psi_search import AutoPsi
from nerlift.training.adapting.transfer import (
    adapted_network,
    labels_of,
    reset_layers,
    starting_part,
    swap_vectors,
)
from nerlift.training.sentences.augmentation import collect_mentions
from nerlift.training.sentences.marked_share import marked_share
from nerlift.training.sentences.teaching import STUDENT_DROPOUT, TeacherLabelled

Source = str | PathLike[str] | Model


def opened(source: Source, recipe: Recipe | None, options: dict[str, Any]) -> Model:
    """A source with modules of the user's own takes them from `options`, out of which `base` is removed."""
    own = {slot: options.get(slot, recipe and getattr(recipe, slot)) for slot in SLOTS}
    base = options.pop("base", None)
    return source if isinstance(source, Model) else load_model(source, base=base, **own)


def from_scratch[M](
    module_class: Callable[..., M],
    corpus: Data,
    vectors: Vectors | None,
    recipe: Recipe | str,
    options: Mapping[str, Any],
    base: str | CustomChoice = "bilstm",
    base_settings: Mapping[str, Any] | None = None,
    gazetteer: Gazetteer | None = None,
) -> M:
    """`recipe` may name one of the base's."""
    train, options = _read(corpus, options)
    labels, segmenter = labels_of(train), Segmenter().fitted(train)
    examples = [*map(segmenter.example, train)]
    known_text = [*examples, *map(segmenter.example, options.get("source_train", ()))]
    encoder = new_base(base, known_text, vectors, base_settings or {})
    recipe, arguments = _recipe(recipe, encoder, train, options, "network", "training")
    if recipe.head_start or recipe.reset or recipe.keep_labels or isinstance(recipe.psi, str | AutoPsi):
        raise NerliftError(
            "head_start, reset, keep_labels and psi=auto need a source model. Use from_source."
        )
    adapters = recipe.sentence_adapter, recipe.output_adapter
    network = Network(encoder, labels, *adapters, gazetteer, tied=recipe.tied_tags)
    return _module(module_class, Model(network, segmenter), recipe, train, examples, arguments)


def from_source[M](
    module_class: Callable[..., M],
    source: Model,
    corpus: Data,
    recipe: Recipe | str,
    options: Mapping[str, Any],
    vectors: WordVectors | None = None,
    word_adapter: WordAdapter | None = None,
    gazetteer: Gazetteer | None = None,
) -> M:
    train, options = _read(corpus, options)
    chosen, arguments = _recipe(recipe, source.network.base, train, options, "source", "network", "training")
    if chosen.keep_labels and not source.labels:
        raise NerliftError("The source is a bare encoder, with no types to keep. Leave out keep_labels.")

    def build(train: Sequence[Sentence], psi: Any) -> M:
        recipe, labels = replace(chosen, psi=psi), labels_of(train)
        start = deepcopy(starting_part(source, labels))
        start.network.requires_grad_(True).cpu()
        segmenter = start.segmenter.fitted(train)
        examples = [*map(segmenter.example, train)]
        if vectors is not None:
            swap_vectors(start, vectors, word_adapter, examples)
        base = start.network.base
        reset_layers(base, recipe.reset)
        for layer, factor in psi_of_base(recipe, base).items():
            if factor:
                base.extend(layer, examples)
        network, inherited = adapted_network(start.network, labels, recipe, gazetteer)
        if recipe.head_start and start.labels:
            start_head(network, start.network, examples)
        base.prepare_for_new_head()
        model = Model(network, segmenter, source.history)
        if recipe.keep_labels:
            keep_types(model, deepcopy(source), examples)
        return _module(module_class, model, recipe, train, examples, {**arguments, "inherited": inherited})

    psi = AutoPsi() if chosen.psi == "auto" else chosen.psi
    if isinstance(psi, AutoPsi):
        # An adapter that was given as an instance must not learn from the trials.
        psi = psi.choose(
            lambda part, tried: deepcopy(build(part, tried)), train, source.network.base.defaults
        )
    return build(train, psi)


def _read(corpus: Data, options: Mapping[str, Any]) -> tuple[list[Sentence], Mapping[str, Any]]:
    if "source_train" in options:
        options = {**options, "source_train": read_corpus(options["source_train"])}
    return read_corpus(corpus), options


def _recipe(
    recipe: Recipe | str, base: Base, train: Sequence[Sentence], options: Mapping[str, Any], *stages: str
) -> tuple[Recipe, dict[str, Any]]:
    """Return the recipe with the options that are its settings, and the other options."""
    start: Recipe = getattr(base.defaults, recipe) if isinstance(recipe, str) else recipe
    if start.dropout_scale == 1 and any(isinstance(sentence, TeacherLabelled) for sentence in train):
        start = replace(start, dropout_scale=STUDENT_DROPOUT)
    settings = {name: value for name, value in options.items() if name in SETTINGS}
    updated = start.updated(settings, *stages)
    if updated.lam and "source_train" not in options:
        raise NerliftError(
            "MULT (lam above 0) also trains on the source's sentences: give MultModule source_train=."
        )
    if not base.defaults.is_stacked and settings.keys() & {"tuned_layers", "depth_decay"}:
        raise NerliftError(
            "tuned_layers and depth_decay are for a transformer. Give psi for each layer instead."
        )
    return updated, {name: value for name, value in options.items() if name not in settings}


def _module[M](
    module_class: Callable[..., M],
    model: Model,
    recipe: Recipe,
    train: Sequence[Sentence],
    examples: Sequence[Sentence],
    arguments: Mapping[str, Any],
) -> M:
    counts = word_counts(examples)
    model.network.base.report_fit(counts)
    model.history = model.history.followed_by([*train, *arguments.get("source_train", ())], counts)
    model.notes["Training sentences"] = len(train)
    if recipe.partial is True:
        recipe = replace(recipe, partial=marked_share(examples))
    mentions = collect_mentions(examples) if recipe.mention_replacement else None
    return module_class(model, recipe=recipe, mentions=mentions, **arguments)
