"""Each kind of base, by the name that settings and model folders give it."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from inspect import signature
from typing import Any

from nerlift.errors import NerliftError
from nerlift.lexicon.vectors import WordVectors
from nerlift.nn.bases.base import Base, Vectors
from nerlift.nn.bases.bilstm import BiLSTMBase
from nerlift.nn.bases.custom import CustomBase, CustomChoice
from nerlift.nn.bases.hampton import HamptonBase
from nerlift.nn.bases.transformer.auto_model import AutoModelBase
from nerlift.nn.bases.transformer.bert import BertBase
from nerlift.nn.bases.transformer.pretrained import pretrained_base
from nerlift.text.sentence import Sentence

_WORD_BASES: dict[str, Any] = {base.kind: base for base in (BiLSTMBase, HamptonBase)}
_STORED: dict[str, type[Base]] = {**_WORD_BASES, BertBase.kind: BertBase, AutoModelBase.kind: AutoModelBase}


def base_settings(kind: str) -> dict[str, Any]:
    """Return the settings that `new_base` takes for that kind, with their defaults."""
    makers = {**_WORD_BASES, "transformer": pretrained_base}
    if kind not in makers:
        raise NerliftError(f"There is no base of the kind {kind!r}. Choose from {', '.join(makers)}.")
    parameters = signature(makers[kind]).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def new_base(
    kind: str | CustomChoice, train: Sequence[Sentence], vectors: Vectors | None, settings: Mapping[str, Any]
) -> Base:
    known = base_settings(kind) if isinstance(kind, str) else {"dropout": None}
    if unknown := [name for name in settings if name not in known]:
        raise NerliftError(f"This base has no setting {unknown[0]!r}. Choose from {', '.join(known)}.")
    if isinstance(kind, str) and kind in _WORD_BASES:
        return _WORD_BASES[kind].for_corpus(train, vectors, **settings)
    if vectors is not None:
        raise NerliftError("This base has its own input vectors. Leave embeddings unset.")
    return pretrained_base(**settings) if isinstance(kind, str) else CustomBase(kind, **settings)


def restore_base(
    kind: str, description: Mapping[str, Any], vectors: WordVectors | None, own: Any = None
) -> Base:
    """Return a base that the weights of the one described will fit. `own` is the user's module."""
    if kind != CustomBase.kind:
        return _STORED[kind].restore(description, vectors)
    if own is None:
        raise NerliftError(
            f"This model has a base of the class {description['class']!r}, which is not part of nerlift. "
            "Open it in Python, and pass that class or an instance as base=."
        )
    return CustomBase(deepcopy(own), description["dropout"])
