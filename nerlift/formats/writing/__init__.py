"""A module for each kind of output."""

from nerlift.formats.writing.conll import write_conll
from nerlift.formats.writing.jsonl import write_jsonl

__all__ = ["write_conll", "write_jsonl"]
