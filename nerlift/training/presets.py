"""Defaults that depend on the kind of base. `conf/` writes the same as `${by_base:BILSTM,TRANSFORMER}`."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from nerlift.nn.base import Base
from nerlift.nn.transformer_base import TransformerBase

T = TypeVar("T")


@dataclass(frozen=True)
class ByBase(Generic[T]):
    bilstm: T
    transformer: T


def preset(value: Any, base: Base) -> Any:
    if not isinstance(value, ByBase):
        return value
    return value.transformer if isinstance(base, TransformerBase) else value.bilstm
