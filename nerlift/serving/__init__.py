"""Putting a model into service: as a package that needs no torch, or behind HTTP."""
