"""Hydra's schema: every setting of `train` and `adapt`. Those of the recipe come from `Recipe`."""

from copy import deepcopy
from dataclasses import dataclass, field, fields, make_dataclass
from typing import Any, NamedTuple

from nerlift import recipe

RANKS = "ranks"
DEFAULT_ADAPTER = "default"


def _recipe_settings(section: str) -> Any:
    """Return a dataclass with the recipe's settings under `section`, left open for the base's defaults."""
    columns: list[Any] = []
    for each in fields(recipe.Recipe):
        prefix, _, name = (recipe.SETTINGS[each.name].key or "").partition(".")
        if prefix == section and name.endswith("adapter"):  # There, null means no adapter.
            columns.append((name, Any, field(default_factory=lambda: {"kind": DEFAULT_ADAPTER})))
        elif prefix == section:
            kind: Any = list[str] if isinstance(each.default, tuple) else each.type
            columns.append((name, kind if kind is Any else kind | None, None))
    return make_dataclass(f"{section.title()}Recipe", columns)


_DataRecipe: Any = _recipe_settings("data")
_MethodRecipe: Any = _recipe_settings("method")
_OptimRecipe: Any = _recipe_settings("optim")


class Typed(NamedTuple):
    """The keys that were given on the command line."""

    keys: tuple[str, ...] = ()
    in_sweep: bool = False


@dataclass
class Data(_DataRecipe):
    # A path, `corpus:NAME/FILE`, or a list of them.
    train: Any = None
    dev: Any = None
    test: Any = None
    # A file of `TYPE<TAB>term` lines, or a folder with a list for each type.
    terms: str | None = None
    # Raw text, which `teacher` or `terms` labels, and in which `gazetteer.use=[contexts]` looks for entries.
    unlabelled: Any = None
    # In a table of raw text with several columns of prose, the one to read.
    unlabelled_column: str | None = None
    # Read only this many of the training file's sentences, of which some may then be held out.
    sentences: int | None = None
    # The share of the training sentences to use.
    fraction: float = 1.0
    # With no dev file, the folds of cross-validation. By default 5 for a small file and a BiLSTM, else 1.
    folds: int | None = None
    # For an ambiguous file; see `ReadOptions`.
    format: str | None = None
    encoding: str | None = None
    token_column: str | None = None
    tag_column: str | None = None
    sentence_column: str | None = None
    tag_names: Any = None
    utf16_offsets: bool = False


@dataclass
class SourceData:
    train: Any = None


@dataclass
class Source:
    model: str | None = None
    data: SourceData = field(default_factory=SourceData)


@dataclass
class Embeddings:
    kind: str = "auto"
    path: str | None = None
    # Wider vectors are reduced to this by PCA.
    dim: int = 200


@dataclass
class Gazetteer:
    path: str | None = None
    # A list of `rows`, `features` and `contexts`.
    use: Any = "features"
    # For rows and contexts, the entity type of each list that is not named after one.
    types: dict[str, Any] = field(default_factory=dict)

    @property
    def uses(self) -> list[str]:
        return [self.use] if isinstance(self.use, str) else [*(self.use or ())]


@dataclass
class WordAdapter:
    """Z, fitted when the target's vectors are not the source's."""

    enabled: bool = False
    orthogonal: bool = recipe.WordAdapter.orthogonal
    confidence: bool = recipe.WordAdapter.confidence
    top_k: int = recipe.WordAdapter.top_k
    # A file of word pairs: a target word, then a source word.
    pairs: str | None = None
    # Each domain's word frequencies: raw text, a file of counts, or `ranks` for the vector file's order.
    # By default, those of the source model's training sentences and of `data.train`.
    source_counts: str | None = None
    target_counts: str | None = None


@dataclass
class Method(_MethodRecipe):
    name: str = "scratch"
    from_source: bool = False
    # Which of the base's recipes gives the settings that are left open: plain, lift or mult.
    recipe: str = "plain"
    # Other defaults for one family of bases, as in `{transformer: {psi: 0.05, lr: 0.001}}`.
    per_base: dict[str, Any] = field(default_factory=dict)
    # What `optim.lr` is for a transformer, unless that is set.
    transformer_lr: float | None = None
    word_adapter: WordAdapter = field(default_factory=WordAdapter)
    # The values that define the method, which no override may change.
    fixed: dict[str, Any] = field(default_factory=dict)


@dataclass
class Optim(_OptimRecipe):
    per_base: dict[str, Any] = field(default_factory=dict)


@dataclass
class Logger:
    kind: str = "csv"
    # The rest is for Weights & Biases.
    project: str = "nerlift"
    entity: str | None = None
    # By default, the sweep's folder.
    group: str | None = None
    tags: list[str] = field(default_factory=list)
    offline: bool = False
    # These hold your text, so they are sent only on request: this many dev sentences, and the model.
    examples: int = 0
    log_model: bool = False


@dataclass
class Settings:
    data: Data = field(default_factory=Data)
    source: Source = field(default_factory=Source)
    # A model that labels `data.unlabelled` for this one to learn from.
    teacher: str | None = None
    embeddings: Embeddings = field(default_factory=Embeddings)
    gazetteer: Gazetteer = field(default_factory=Gazetteer)
    # The base's `kind` and its constructor's arguments.
    model: dict[str, Any] = field(default_factory=dict)
    method: Method = field(default_factory=Method)
    optim: Optim = field(default_factory=Optim)
    # The arguments of Lightning's Trainer.
    trainer: dict[str, Any] = field(default_factory=dict)
    logger: Logger = field(default_factory=Logger)
    # The family whose defaults the run took. It follows from `source.model` or `model`.
    base: str | None = None
    seed: int = 0
    out: str = "???"
    # Go on with the run in `out` from its last checkpoint.
    resume: bool = False

    @property
    def adds_sentences(self) -> bool:
        """Whether a teacher or a list adds to the training file, which makes a run too long to repeat."""
        return bool(self.teacher or self.data.terms)

    def with_recipe(self, **changes: Any) -> Settings:
        changed = deepcopy(self)
        for name, value in changes.items():
            section, key = str(recipe.SETTINGS[name].key).split(".")
            setattr(getattr(changed, section), key, value)
        return changed

    def recipe(self) -> recipe.Recipe:
        keys = {name: about.key.split(".") for name, about in recipe.SETTINGS.items() if about.key}
        return recipe.Recipe(
            **{name: getattr(getattr(self, section), key) for name, (section, key) in keys.items()}
        )
