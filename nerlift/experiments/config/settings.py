"""Every setting of `train` and `adapt`, with its type and its default. The groups in `conf/` fill them in."""

from dataclasses import dataclass, field
from typing import Any

RANKS = "ranks"


@dataclass
class Data:
    # A path, `corpus:NAME/FILE`, or a list of them.
    train: Any = None
    dev: Any = None
    test: Any = None
    # Raw text, which `teacher` labels, and in which `gazetteer.use=[contexts]` looks for entries.
    unlabelled: Any = None
    # Sentences a step, in each process.
    batch_size: int = 32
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


@dataclass
class WordAdapter:
    """Z, fitted when the target's vectors are not the source's."""

    enabled: bool = False
    orthogonal: bool = True
    confidence: bool = False
    top_k: int = 5000
    # A file of word pairs: a target word, then a source word.
    pairs: str | None = None
    # Each domain's word frequencies: raw text, a file of counts, or `ranks` for the vector file's order.
    # By default, those of the source model's training sentences and of `data.train`.
    source_counts: str | None = None
    target_counts: str | None = None


@dataclass
class Method:
    name: str = "scratch"
    from_source: bool = False
    # A number, a mapping from layer name to number, or `auto`.
    psi: Any = 1.0
    # In a transformer, one psi is the top layer's. This many layers learn, or `all`, and each has this share
    # of the rate of the one above it.
    tuned_layers: Any = "all"
    depth_decay: float = 1.0
    # What `optim.lr` is for a transformer, unless that is set.
    transformer_lr: float = 0.00005
    # Go on tagging the source's types that the training data lacks.
    keep_labels: bool = False
    # The probability that a training sentence comes from the source's data.
    lam: float = 0.0
    word_adapter: WordAdapter = field(default_factory=WordAdapter)
    # null, a kind's name, `{kind: NAME, ...}`, or `{_target_: CLASS, ...}` for a class that takes the width.
    sentence_adapter: Any = None
    output_adapter: Any = None
    head_start: bool = False
    # The head's tags share weights by type and by place in an entity.
    tied_tags: bool = False
    # The decay of the running average of the weights. 0 is none.
    averaging: float = 0.0
    # The share of sentences whose entities are swapped for others of the same types.
    mention_replacement: float = 0.0
    # The share of sentences that are put in small letters, in capitals or in title case.
    recasing: float = 0.0
    # With few sentences and no dev file, end by training again on the held-out ones too.
    final_fit: bool = False
    # Base layers that start from random weights and not from the source's.
    reset: list[str] = field(default_factory=list)
    # The values that define the method, which no override may change.
    fixed: dict[str, Any] = field(default_factory=dict)


@dataclass
class Optim:
    name: str = "adam"
    lr: float = 0.004
    # Whether the rate falls in a line to zero at the last step.
    decay: bool = True
    # The share of the steps over which it first rises from zero.
    warmup: float = 0.0
    # The largest norm of the gradient.
    clip: float = 5.0
    # Checks of dev F1 with no gain before training stops.
    patience: int = 8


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
    # Which side of `by_base` the defaults took. It follows from `source.model` or `model`.
    has_transformer: bool = False
    seed: int = 0
    out: str = "???"
    # Go on with the run in `out` from its last checkpoint.
    resume: bool = False
