"""Defaults that depend on the kind of base. `conf/` writes the same as `${by_base:BILSTM,TRANSFORMER}`."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class ByBase(Generic[T]):
    bilstm: T
    transformer: T


def preset(value: Any, kind: str) -> Any:
    if not isinstance(value, ByBase):
        return value
    return value.transformer if kind == "transformer" else value.bilstm
