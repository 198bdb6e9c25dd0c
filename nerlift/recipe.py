"""How a model is trained. Each default is written here, and Hydra, the modules and the docs all read it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from math import ceil, inf, sqrt
from typing import Any, Literal, NamedTuple

from nerlift.errors import NerliftError

OPTIMISERS = ("adam", "rmsprop")
RECIPES = ("plain", "lift", "mult")
"""The attributes of `BaseDefaults` that a method can start from."""


class Allowed(NamedTuple):
    holds: Callable[[Any], bool]
    words: str


class About(NamedTuple):
    """A setting's key in Hydra, if it has one, and what reads it.

    `network` settings shape a new module, `source` ones do so only from a source model, and `run` ones are
    for the commands alone.
    """

    key: str | None
    stage: Literal["network", "source", "training", "run"]
    meaning: str
    allowed: Allowed | None


class SettingError(NerliftError):
    def __init__(self, name: str, value: object, wanted: str) -> None:
        super().__init__(f"{name} is {value!r}. It must be {wanted}.")
        self.name, self.value, self.wanted = name, value, wanted

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.value, self.wanted)


def _number(holds: Callable[[float], bool], words: str) -> Allowed:
    return Allowed(lambda value: isinstance(value, int | float) and holds(value), words)


_SHARE = _number(lambda value: 0 <= value <= 1, "from 0 to 1")
_BELOW_ONE = _number(lambda value: 0 <= value < 1, "from 0 to below 1")
_COUNT = _number(lambda value: value >= 1, "1 or more")
_NOT_NEGATIVE = _number(lambda value: value >= 0, "0 or more")


def _setting(default: Any, key: str | None, stage: Any, meaning: str, allowed: Allowed | None = None) -> Any:
    return field(default=default, metadata={"about": About(key, stage, meaning, allowed)})


@dataclass(frozen=True)
class Recipe:
    """Rates, psi, schedule, augmentation and adapters. As it stands, it trains a BiLSTM with no extras."""

    psi: Any = _setting(
        1.0,
        "method.psi",
        "training",
        "The base's share of the learning rate: a number, `auto`, or one for each layer, as in "
        "`method.psi.chars=0`. At 0 a layer is frozen.",
    )
    tuned_layers: Any = _setting(
        "all",
        "method.tuned_layers",
        "training",
        "How many of a transformer's top layers learn, or `all`",
        Allowed(
            lambda value: value == "all" or (isinstance(value, int) and value >= 0), "a whole number, or all"
        ),
    )
    depth_decay: float = _setting(
        1.0,
        "method.depth_decay",
        "training",
        "Each transformer layer's share of the rate of the layer above it",
        _number(lambda value: 0 < value <= 1, "above 0, up to 1"),
    )
    lam: float = _setting(
        0.0, "method.lam", "training", "In MULT, the probability that a sentence is the source's", _BELOW_ONE
    )
    keep_labels: bool = _setting(
        False, "method.keep_labels", "source", "Go on tagging the source's types that your data lacks"
    )
    sentence_adapter: Any = _setting(
        None,
        "method.sentence_adapter",
        "network",
        "A layer before the base: `null`, `bilstm` (with `scale`), `residual_bilstm` (`units`) or "
        "`residual_conv` (`units`, `reach`). Each also takes `dropout`.",
    )
    output_adapter: Any = _setting(
        None, "method.output_adapter", "network", "A layer after the base, with the same choices"
    )
    head_start: bool = _setting(
        False,
        "method.head_start",
        "source",
        "Start the new head from how the source's types co-occur with yours",
    )
    tied_tags: bool = _setting(
        False,
        "method.tied_tags",
        "network",
        "Tags share weights by their type, and by their place in an entity",
    )
    reset: Sequence[str] = _setting(
        (), "method.reset", "source", "Base layers that start from random weights, for ablations"
    )
    averaging: float = _setting(
        0.0,
        "method.averaging",
        "training",
        "The decay of a running average of the weights, which is what is scored and saved. 0 is none.",
        _BELOW_ONE,
    )
    mention_replacement: float = _setting(
        0.0,
        "method.mention_replacement",
        "training",
        "The share of sentences whose entities are swapped for others of the same types",
        _SHARE,
    )
    recasing: float = _setting(
        0.0,
        "method.recasing",
        "training",
        "The share of sentences put in small letters, in capitals or in title case",
        _SHARE,
    )
    partial: Any = _setting(
        False,
        "data.partial",
        "training",
        "What the training file leaves unmarked may be an entity too. In place of `true`, you can give the "
        "share of the mentions that are marked.",
        Allowed(
            lambda value: value is False or (isinstance(value, int | float) and 0.01 <= value <= 1),
            "true, false or a share from 0.01 to 1",
        ),
    )
    final_fit: Any = _setting(
        False,
        "method.final_fit",
        "run",
        "With no dev file, end by training again on the held-out sentences too. `auto` does so for up to "
        "2,000 sentences.",
        Allowed(lambda value: value in (True, False, "auto"), "true, false or auto"),
    )
    state_cache: bool = _setting(
        True,
        "method.state_cache",
        "training",
        "Keep the states of frozen layers, and do not compute them again",
    )
    optimiser: str = _setting(
        "adam",
        "optim.name",
        "training",
        "The optimiser. `optim=rmsprop` also sets a constant rate of 0.005 for a BiLSTM.",
        Allowed(lambda value: value in OPTIMISERS, " or ".join(OPTIMISERS)),
    )
    lr: float = _setting(
        0.004,
        "optim.lr",
        "training",
        "The full learning rate, which psi scales",
        _number(lambda value: 0 < value < inf, "above 0"),
    )
    decay: bool = _setting(
        True, "optim.decay", "training", "The rate falls in a line to zero at the last step"
    )
    warmup: float = _setting(
        0.0,
        "optim.warmup",
        "training",
        "The share of the steps over which the rate first rises from zero",
        _BELOW_ONE,
    )
    clip: float = _setting(
        5.0, "optim.clip", "training", "The largest norm of the gradient. 0 is no limit.", _NOT_NEGATIVE
    )
    patience: int = _setting(
        8,
        "optim.patience",
        "run",
        "Dev checks with no gain before training stops. They count once the model has found an entity.",
        _COUNT,
    )
    batch_size: int = _setting(32, "data.batch_size", "run", "Sentences in a step, in each process", _COUNT)
    dropout_scale: float = _setting(
        1.0,
        None,
        "training",
        "Multiplies the dropout rates in training, but not in the saved model",
        _NOT_NEGATIVE,
    )

    def __post_init__(self) -> None:
        for name, about in SETTINGS.items():
            if about.allowed and not about.allowed.holds(value := getattr(self, name)):
                raise SettingError(name, value, about.allowed.words)

    def updated(self, settings: Mapping[str, Any], *stages: str) -> Recipe:
        """Return it with these settings changed. One that belongs to another stage would have no effect."""
        known = [name for name, about in SETTINGS.items() if about.stage in stages]
        for name in settings:
            if name not in known:
                raise NerliftError(f"There is no setting {name!r} here. Choose from {', '.join(known)}.")
        return replace(self, **settings)

    def hyperparameters(self) -> dict[str, Any]:
        """Return the settings of training as plain values, which loggers and checkpoints can hold."""
        values = {name: getattr(self, name) for name, about in SETTINGS.items() if about.stage == "training"}
        return {name: _plain(value) for name, value in values.items()}


SETTINGS: dict[str, About] = {each.name: each.metadata["about"] for each in fields(Recipe)}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    return float(value) if isinstance(value, float) else value


@dataclass(frozen=True)
class WordAdapter:
    """How to fit Z, when the target's vectors are not the source's.

    Attributes:
        orthogonal: Keep lengths and angles. Otherwise Z is the paper's least-squares solution.
        confidence: Weigh each pivot by the Dice coefficient of its frequencies.
        top_k: Pivots are the words among this many most frequent in both domains.
        pairs: More pivots, as (target word, source word).
        source_counts: Word frequencies. By default those of the source's run, or else the target's.
        target_counts: Word frequencies. By default, those of the training sentences.
    """

    orthogonal: bool = True
    confidence: bool = False
    top_k: int = 5000
    pairs: Sequence[tuple[str, str]] = field(default=(), repr=False)
    source_counts: Mapping[str, int] | None = field(default=None, repr=False)
    target_counts: Mapping[str, int] | None = field(default=None, repr=False)


@dataclass(frozen=True)
class BaseDefaults:
    """What suits one family of bases.

    Attributes:
        plain: The recipe of the baselines, and of training from scratch.
        lift: The recipe of adapting.
        epochs: From the number of training sentences to the passes over them.
        dev_checks: About how often a run checks dev.
        psi_trials: The values that `psi="auto"` tries.
        head_start_sentences: The most that the source tags to start the new head.
        is_cheap: Whether a run on a small file takes only seconds, and so is worth cross-validating.
        is_stacked: Whether the base is a stack of like layers, whose psi falls with depth.
    """

    name: str
    plain: Recipe
    lift: Recipe
    epochs: Callable[[int], float]
    dev_checks: int
    psi_trials: tuple[float, ...]
    head_start_sentences: int
    is_cheap: bool
    is_stacked: bool

    @property
    def mult(self) -> Recipe:
        return replace(self.plain, lam=0.3)

    def default_epochs(self, sentences: int) -> int:
        """Round `epochs` to a multiple of the gap between dev checks."""
        whole = ceil(self.epochs(sentences))
        return whole - whole % max(1, whole // self.dev_checks)


_LIFT = Recipe(head_start=True, tied_tags=True)
_FOR_TRANSFORMERS: dict[str, Any] = {"warmup": 0.1, "batch_size": 16}

BILSTM = BaseDefaults(
    "bilstm",
    plain=Recipe(),
    lift=replace(
        _LIFT,
        psi=0.6,
        sentence_adapter="residual_bilstm",
        averaging=0.99,
        mention_replacement=0.5,
        recasing=0.15,
        final_fit="auto",
    ),
    epochs=lambda sentences: min(max(1100 / sqrt(sentences), 20_000 / sentences, 3), 300),
    dev_checks=20,
    psi_trials=(0.1, 0.32, 1.0),
    head_start_sentences=4000,
    is_cheap=True,
    is_stacked=False,
)
TRANSFORMER = BaseDefaults(
    "transformer",
    plain=Recipe(lr=0.00005, **_FOR_TRANSFORMERS),
    lift=replace(
        _LIFT,
        psi=0.15,
        tuned_layers=12,
        depth_decay=0.85,
        lr=0.001,
        mention_replacement=0.8,
        **_FOR_TRANSFORMERS,
    ),
    epochs=lambda sentences: min(max(200 / sqrt(sentences), 2), 40),
    dev_checks=2,
    psi_trials=(0.05, 0.15, 0.45),
    head_start_sentences=500,
    is_cheap=False,
    is_stacked=True,
)

DEFAULTS_BY_KIND = {
    "bilstm": BILSTM,
    "hampton": BILSTM,
    "transformer": TRANSFORMER,
    "auto_model": TRANSFORMER,
    # A user's module makes its own input vectors, so no adapter can stand before it.
    "custom": replace(BILSTM, lift=replace(BILSTM.lift, sentence_adapter=None)),
}
