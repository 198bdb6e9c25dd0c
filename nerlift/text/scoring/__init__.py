"""Scores over spans, and how far they can be trusted."""
