"""Cutting and normalising text, by rules that are fitted to training data."""
