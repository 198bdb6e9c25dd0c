"""The settings of `train` and `adapt`, and the corpora that they can name."""
