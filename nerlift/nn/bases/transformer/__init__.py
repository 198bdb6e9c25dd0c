"""Pretrained transformers as bases."""
